/** Does what HotSpot handles with SIGSEGV: null checks, a stack overflow and safepoints. */
public class Faults {
    static int counted;

    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    static synchronized void count() {
        counted++;
    }

    static void countMany() {
        for (int i = 0; i < 20000; i++) count();
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread other = new Thread(Faults::countMany);
        other.start();
        countMany();
        int nulls = 0, overflows = 0;
        for (int i = 0; i < 200000; i++) {
            String text = i % 100 == 0 ? null : Integer.toString(i);
            try {
                text.length();
            } catch (NullPointerException expected) {
                nulls++;
            }
        }
        try {
            descend(0);
        } catch (StackOverflowError expected) {
            overflows++;
        }
        System.gc();
        other.join();
        System.out.printf("%d null pointers, %d overflow, %d counted%n", nulls, overflows, counted);
        System.exit(3);
    }
}
