import java.io.InputStream;
import java.util.Arrays;

/**
 * Reload TURNS: loads, runs and unloads classes, so that their methods and compiled code take each
 * other's addresses. Only runA() calls Copy_A, and only runB() calls Copy_B.
 */
public class Reload extends ClassLoader {
    public static long lifeNs;

    public static class Copy_A implements Runnable {
        long value;

        void spin() {
            for (int i = 0; i < 1000; i++)
                value = value * 31 + i;
        }

        public void run() {
            for (long end = System.nanoTime() + lifeNs; System.nanoTime() < end;)
                spin();
        }
    }

    static Runnable load(char letter) throws Exception {
        byte[] bytes = new byte[8192];
        try (InputStream file = Reload.class.getResourceAsStream("Reload$Copy_A.class")) {
            bytes = Arrays.copyOf(bytes, file.read(bytes));
        }
        bytes = new String(bytes, "ISO-8859-1").replace("Copy_A", "Copy_" + letter).getBytes("ISO-8859-1");
        return (Runnable) new Reload().defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
    }

    static void runA() throws Exception {
        load('A').run();
    }

    static void runB() throws Exception {
        load('B').run();
    }

    public static void main(String[] arguments) throws Exception {
        for (int turn = Integer.parseInt(arguments[0]); turn > 0; turn--) {
            lifeNs = turn % 10 == 0 ? 200000000 : 10000000;
            if (turn % 3 == 0)
                runA();
            else
                runB();
            System.gc();
        }
    }
}
