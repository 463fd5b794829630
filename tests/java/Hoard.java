import java.util.ArrayDeque;

/** Hoard KEPT: makes 40 million orders, and keeps the latest so many. Prints their sum. */
public class Hoard {
    public static void main(String[] arguments) {
        int kept = Integer.parseInt(arguments[0]);
        boolean collects = Boolean.getBoolean("collect");
        ArrayDeque<long[]> orders = new ArrayDeque<>();
        long sum = 0;
        for (int i = 0; i < 40_000_000; i++) {
            long[] order = {i, i % 7};
            if (i % 16 == 0) orders.add(order);
            if (orders.size() > kept) orders.remove();
            if (collects && i % 2_000_000 == 0) System.gc();
            sum += order[1];
        }
        System.out.println(sum);
    }
}
