import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;

/**
 * Churn ROUNDS [KEPT]: once ./go exists, allocates 4 MB a round, and keeps so many Orders of each.
 * Prints the bytes that its thread allocated meanwhile, and stays until ./go is removed,
 * unless -Dleave=true. With -Dcollect=true it asks for full collections. With -Dhalt=true it
 * skips the JVM's orderly end, whose new thread may cause a collection in the last millisecond.
 */
public class Churn {
    static final class Order { long id, price, amount, time; }
    static final List<Order> book = new ArrayList<>();
    static volatile Object sink;

    static void buffers() { for (int i = 0; i < 3000; i++) sink = new byte[1008]; }

    static void orders(int kept) {
        for (int i = 0; i < 21333; i++) {
            Order order = new Order();
            if (i < kept) book.add(order);
            sink = order;
        }
    }

    static long allocated() {
        return ((com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean())
            .getThreadAllocatedBytes(Thread.currentThread().getId());
    }

    public static void main(String[] arguments) throws Exception {
        allocated();
        System.out.println("ready");
        while (!Files.exists(Paths.get("go"))) Thread.sleep(20);
        long before = allocated();
        for (int round = Integer.parseInt(arguments[0]); round > 0; round--) {
            buffers();
            orders(arguments.length > 1 ? Integer.parseInt(arguments[1]) : 0);
            if (round % 5 == 0 && Boolean.getBoolean("collect")) System.gc();
            Thread.sleep(5);
        }
        System.out.println("allocated " + (allocated() - before));
        while (Files.exists(Paths.get("go")) && !Boolean.getBoolean("leave")) Thread.sleep(20);
        final boolean halts = Boolean.getBoolean("halt");
        Thread.sleep(200);
        if (halts) Runtime.getRuntime().halt(0);
    }
}
