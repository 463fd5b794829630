/* For ever, one thread adds up, and two take turns to sleep inside a monitor. */
package org.shop;

public class Till {
    static volatile Object sink;

    static long addUp(int depth, long sum) {
        if (depth > 0)
            return addUp(depth - 1, sum) + 1;
        for (int i = 0; i < 100000; i++)
            sum = sum * 31 + (sum >>> 9); // the hot line
        return sum;
    }

    static synchronized void doze() {
        try {
            Thread.sleep(20);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void forEver(String name, Runnable turn) {
        new Thread(() -> {
            for (;;)
                turn.run();
        }, name).start();
    }

    public static void main(String[] arguments) throws InterruptedException {
        forEver("till-that-adds-up-the-prices", () -> sink = addUp(100, 1));
        forEver("till-that-dozes-at-its-desk-1", Till::doze);
        forEver("till-that-dozes-at-its-desk-2", Till::doze);
        Thread.sleep(200);
        System.out.println("ready");
    }
}
