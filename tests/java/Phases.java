import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.zip.Deflater;

/** Phases MILLISECONDS: works in four ways by turns, and prints the share of CPU time of each. */
public class Phases {
    static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();
    static final String[] NAMES = {"arithmetic", "dispatch", "compress", "allocate"};
    static final long[] TURN_NS = {8000000, 6000000, 4000000, 2000000};
    static final long[] spentNs = new long[NAMES.length];
    static volatile Object sink;

    interface Step {
        long apply(long value);
    }

    static long mix(long value) {
        return value * 6364136223846793005L + (value >>> 29);
    }

    static void arithmetic() {
        long value = 1;
        for (int i = 0; i < 100000; i++)
            value = mix(value); // the hot line
        sink = value;
    }

    static final Step[] STEPS = {v -> v + 3, v -> v ^ v >>> 7, v -> v * 31, Phases::mix};

    static void dispatch() {
        long value = 1;
        for (int i = 0; i < 20000; i++)
            value = STEPS[i & 3].apply(value);
        sink = value;
    }

    static final byte[] TEXT = new byte[8192], PACKED = new byte[16384];
    static final Deflater DEFLATER = new Deflater();

    static void compress() {
        DEFLATER.reset();
        DEFLATER.setInput(TEXT);
        DEFLATER.finish();
        DEFLATER.deflate(PACKED);
    }

    static void allocate() {
        for (int i = 0; i < 200; i++)
            sink = TEXT.clone();
    }

    static void turn(int phase) {
        long start = CLOCK.getCurrentThreadCpuTime(), now;
        do {
            switch (phase) {
            case 0: arithmetic(); break;
            case 1: dispatch(); break;
            case 2: compress(); break;
            default: allocate();
            }
            now = CLOCK.getCurrentThreadCpuTime();
        } while (now - start < TURN_NS[phase]);
        spentNs[phase] += now - start;
    }

    static void work(long totalNs) {
        while (CLOCK.getCurrentThreadCpuTime() < totalNs)
            for (int phase = 0; phase < NAMES.length; phase++)
                turn(phase);
    }

    public static void main(String[] arguments) throws InterruptedException {
        for (int i = 0; i < TEXT.length; i++)
            TEXT[i] = (byte) ('a' + mix(mix(i)) % 13);
        long totalNs = Long.parseLong(arguments[0]) * 1000000;
        Thread worker = new Thread(() -> work(totalNs), "phases-worker-with-a-long-name-\u03c0");
        worker.start();
        System.out.println("ready");
        worker.join();
        long sumNs = 0;
        for (long each : spentNs)
            sumNs += each;
        for (int phase = 0; phase < NAMES.length; phase++)
            System.out.println(NAMES[phase] + " " + 100.0 * spentNs[phase] / sumNs);
    }
}
