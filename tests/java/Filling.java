/** Allocates at most 50 MB a second, and keeps none of it. */
public class Filling {
    static volatile byte[] sink;

    public static void main(String[] arguments) throws InterruptedException {
        System.out.println("ready");
        for (;;) {
            sink = new byte[1000000];
            Thread.sleep(20);
        }
    }
}
