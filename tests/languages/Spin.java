import java.lang.management.ManagementFactory;

/** Spends a second of CPU time in inner(), under outer(). */
public class Spin {
    static int seed = 1;

    static void inner() {
        for (int i = 0; i < 100000; i++)
            seed = seed * seed + i;
    }

    static void outer() {
        long end = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() + 1000000000L;
        while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < end)
            inner();
    }

    public static void main(String[] arguments) {
        outer();
        System.out.println(ProcessHandle.current().pid());
    }
}
