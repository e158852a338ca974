/** Spins in a method for long enough that it is compiled; with an argument, until "go" exists. */
public class Busy {
    static long churn(long seed) {
        for (int i = 0; i < 100000; i++)
            seed = seed * 31 + (seed >> 7);
        return seed;
    }

    public static void main(String[] arguments) {
        long seed = 1;
        System.out.println(ProcessHandle.current().pid());
        for (int i = 0; i < 4000 || (arguments.length > 0 && !new java.io.File("go").exists()); i++)
            seed = churn(seed + i);
        System.out.println(seed);
    }
}
