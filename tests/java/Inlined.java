/** Nearly all its time goes to the divisions of leaf(), which is inlined and has no safepoint. */
public class Inlined {
    static final long[] values = new long[1024];

    static void leaf(int index, long divisor) {
        values[index] = (values[index - 1] + 0x7123456789abcdefL) / divisor / (divisor + 2);
    }

    static void loop(long divisor) {
        for (int i = 1; i < values.length; i++)
            leaf(i, divisor);
    }

    public static void main(String[] arguments) {
        for (int turn = 0; turn < 30000; turn++)
            loop(3 + (turn & 7));
    }
}
