import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** Locks contend|deadlock|timed: uses ReentrantLocks. The first prints its wait in nanoseconds. */
public class Locks {
    static final Lock left = new ReentrantLock(true), right = new ReentrantLock();
    static final AtomicLong waited = new AtomicLong();

    static void post() {
        long asked = System.nanoTime();
        left.lock();
        waited.addAndGet(System.nanoTime() - asked);
        Monitors.rest(10);
        left.unlock();
    }

    static void cross(Lock first, Lock second, boolean timed) {
        first.lock();
        Monitors.rest(300);
        System.out.println("ready");
        try {
            if (timed) second.tryLock(1, TimeUnit.HOURS);
            else second.lock();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    public static void main(String[] arguments) throws Exception {
        if (!arguments[0].equals("contend")) {
            new Thread(() -> cross(left, right, false)).start();
            cross(right, left, arguments[0].equals("timed"));
        }
        Monitors.rest(300);
        Thread[] clerks = new Thread[3];
        for (int i = 0; i < 3; i++) (clerks[i] = new Thread(() -> { for (int n = 0; n < 40; n++) post(); })).start();
        for (Thread clerk : clerks) clerk.join();
        System.out.println(waited);
    }
}
