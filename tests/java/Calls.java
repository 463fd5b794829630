/**
 * Calls in every way that has code of its own, for ever, on a thread named "stepped". A method's name
 * says how it is to run: see STEPPED_FLAGS in steps.bash, which also lists who calls whom.
 */
public class Calls implements Runnable {
    interface Shape {
        long area(long size);
    }

    abstract static class Base implements Shape {
        abstract long side(long size);
    }

    static class Square extends Base {
        public long area(long size) { return size * size; }
        long side(long size) { return size; }
    }

    static class Strip extends Base {
        public long area(long size) { return size * 2; }
        long side(long size) { return size + 1; }
    }

    static class Point extends Base {
        public long area(long size) { return 0; }
        long side(long size) { return 1; }
    }

    static final Base[] SHAPES = {new Square(), new Strip(), new Point()};
    static final long[] from = new long[24], to = new long[24];
    static volatile long sink, turns;

    static long compiledLeaf(long value) {
        return value * 31;
    }

    static long interpretedLeaf(long a, long b, long c, long d, long e, long f, long g, long h, long i) {
        long local = a + i;
        return local + compiledLeaf(e);
    }

    static long inlined(long value) {
        return compiledLeaf(value) + interpretedLeaf(value, 2, 3, 4, 5, 6, 7, 8, 9);
    }

    static synchronized long compiledMany(long a, long b, long c, long d, long e, long f, long g, long h, long i) {
        System.arraycopy(from, 0, to, 0, 16 + (int) (a & 7));
        return inlined(a + i) + Runtime.getRuntime().maxMemory();
    }

    static synchronized long interpretedMiddle(long value) {
        return compiledMany(value, 2, 3, 4, 5, 6, 7, 8, 9) + interpretedLeaf(1, 2, 3, 4, 5, 6, 7, 8, 9);
    }

    static long compiledOuter(int turn) {
        Base shape = SHAPES[turn % SHAPES.length];
        return shape.side(turn) + ((Shape) shape).area(turn) + interpretedMiddle(turn);
    }

    public void run() {
        for (;; turns++)
            sink = compiledOuter((int) turns & 0xffff);
    }

    public static void main(String[] arguments) throws InterruptedException {
        new Thread(new Calls(), "stepped").start();
        while (turns < 5000)
            Thread.sleep(10);
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
