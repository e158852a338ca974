import java.io.FileOutputStream;
import java.util.*;
import java.util.concurrent.locks.ReentrantLock;

/** Mixed SECONDS: times its own methods. Mixed steady: writes a byte for each piece of work. */
public class Mixed {
    static final Object ledger = new Object();
    static final ReentrantLock till = new ReentrantLock();
    static volatile long sum;

    static void compute() {
        long seed = sum;
        for (int i = 0; i < 3_000_000; i++)
            seed = seed * 31 + (seed >> 7);
        sum = seed;
    }

    static void allocate() {
        Map<String, Integer> counts = new HashMap<>();
        for (int i = 0; i < 30_000; i++)
            counts.merge("item " + i % 5000, 1, Integer::sum);
        sum += counts.size();
    }

    static void sort() {
        List<Long> numbers = new ArrayList<>();
        for (long i = 0; i < 20_000; i++)
            numbers.add(i * 7919 % 10_007);
        Collections.sort(numbers);
        sum += numbers.get(0);
    }

    static void nap() {
        try {
            Thread.sleep(4);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void book() {
        synchronized (ledger) {
            sum++;
        }
    }

    static void pay() {
        till.lock();
        till.unlock();
    }

    static void hold() {
        for (;; nap()) {
            synchronized (ledger) {
                nap();
                nap();
            }
            till.lock();
            nap();
            till.unlock();
        }
    }

    static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
        } else {
            allocate();
            sort();
        }
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments[0].equals("steady"))
            for (var out = new FileOutputStream("/dev/null");; out.write(0))
                descend(50);
        Thread holder = new Thread(Mixed::hold, "holder");
        holder.setDaemon(true);
        holder.start();
        Map<String, Runnable> parts = Map.of("compute", Mixed::compute, "allocate", Mixed::allocate,
                "sort", Mixed::sort, "nap", Mixed::nap, "book", Mixed::book, "pay", Mixed::pay);
        Map<String, Long> spent = new TreeMap<>();
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        while (System.nanoTime() < end) {
            for (var part : parts.entrySet()) {
                long start = System.nanoTime();
                part.getValue().run();
                spent.merge(part.getKey(), System.nanoTime() - start, Long::sum);
            }
        }
        spent.forEach((name, ns) -> System.out.println("truth Mixed." + name + " " + ns / 1e9));
    }
}
