import java.util.ArrayList;
import java.util.List;

/** Serves orders for ever. With -Dfixed=true it neither keeps its receipts nor prints in the lock. */
public class Shop {
    static final boolean FIXED = Boolean.getBoolean("fixed");
    static final class Ledger { long total; }
    static final class Receipt { final long[] lines = new long[500]; }
    static final Ledger ledger = new Ledger();
    static final List<Receipt> receipts = new ArrayList<>();

    static void print(Receipt receipt) throws InterruptedException {
        Thread.sleep(1 + receipt.lines[0]);
    }

    static void sell() throws InterruptedException {
        Receipt receipt = new Receipt();
        synchronized (ledger) {
            ledger.total++;
            if (!FIXED) {
                receipts.add(receipt);
                print(receipt);
            }
        }
        if (FIXED) print(receipt);
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 4; i++)
            new Thread(() -> {
                try {
                    while (true) sell();
                } catch (InterruptedException e) {
                    Thread.currentThread().interrupt();
                }
            }, "till-" + i).start();
    }
}
