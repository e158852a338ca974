// Chain ROUNDS: works under a known number of compiled callers.
public class Chain {
    static volatile long sum;

    static void spin() {
        for (int i = 0; i < 1000; i++)
            sum += i;
    }

    static void inner() {
        for (int i = 0; i < 100; i++)
            spin();
    }

    static void outer() {
        inner();
    }

    public static void main(String[] args) {
        for (int rounds = Integer.parseInt(args[0]); rounds > 0; rounds--)
            outer();
    }
}
