import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Keeps the collector busy, and prints the CPU time of its own thread in nanoseconds. */
public class Garbage {
    public static void main(String[] arguments) {
        Object[][] kept = new Object[50000][];
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        for (int i = 0; i % 8192 != 0 || clock.getCurrentThreadCpuTime() < 400000000; i++)
            kept[(int) (i * 7919L % kept.length)] = new Object[2];
        System.out.println(clock.getCurrentThreadCpuTime());
    }
}
