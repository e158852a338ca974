package shop;

import com.sun.net.httpserver.HttpServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/**
 * Parks a thread in each way, and prints a port. Then it obeys lines: "release" lets the monitor's
 * waiters go, "collect" collects garbage until the next line, and the end of input ends it.
 */
public class Parked {
    static class Ledger {}

    static final Ledger ledger = new Ledger();
    static final ReentrantLock till = new ReentrantLock();
    static final CountDownLatch never = new CountDownLatch(1), release = new CountDownLatch(1);
    static final CountDownLatch held = new CountDownLatch(1);
    static volatile boolean collects;
    static volatile Object kept;

    interface Job {
        void run() throws Exception;
    }

    static Thread start(String name, Job job) {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void park(String name, Job job) throws Exception {
        Thread thread = start(name, job);
        while (thread.getState() == Thread.State.RUNNABLE)
            Thread.sleep(1);
    }

    static void keep() throws Exception {
        synchronized (ledger) {
            held.countDown();
            release.await();
        }
        never.await();
    }

    static void book() throws Exception {
        synchronized (ledger) {
            kept = ledger;
        }
        never.await();
    }

    static void bookAgain() throws Exception {
        book();
    }

    static void pay() {
        till.lock();
    }

    static void nap() throws Exception {
        Thread.sleep(Long.MAX_VALUE / 4);
    }

    static void inner(Job job) throws Exception {
        job.run();
    }

    static void middle(Job job) throws Exception {
        inner(job);
    }

    static void outer(Job job) throws Exception {
        middle(job);
    }

    /** With -Xbatch, outer is compiled by now. */
    static void compiled() throws Exception {
        for (int i = 0; i < 20000; i++)
            outer(i % 3 == 0 ? () -> {} : i % 3 == 1 ? () -> kept = null : () -> kept = ledger);
        outer(Parked::nap);
    }

    static void collect() {
        while (collects)
            System.gc();
    }

    static void bystander() throws Exception {
        while (collects)
            Thread.sleep(1);
    }

    static void answer() throws InterruptedException {
        Thread.sleep(20);
    }

    static int serve() throws Exception {
        var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            try (exchange) {
                answer();
                exchange.sendResponseHeaders(204, -1);
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        });
        server.start();
        return server.getAddress().getPort();
    }

    static void pinned(java.io.InputStream in) {
        try {
            in.read();
        } catch (java.io.IOException e) {
            throw new IllegalStateException(e);
        }
    }

    public static void main(String[] arguments) throws Exception {
        till.lock();
        start("keeper", Parked::keep);
        held.await();
        park("booker", Parked::book);
        park("other booker", Parked::bookAgain);
        park("payer", Parked::pay);
        park("a napper with a very long name", Parked::nap);
        park("compiled", Parked::compiled);
        Thread main = Thread.currentThread();
        park("joiner", main::join);
        Executors.newFixedThreadPool(1, job -> new Thread(job, "pool")).submit(() -> {}).get();
        if (Runtime.version().feature() >= 21) {
            var pipe = new java.io.FileInputStream(arguments[0]);
            Runnable job = () -> pinned(pipe);
            Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, job);
        }
        System.out.println(serve());
        var lines = new java.io.BufferedReader(new java.io.InputStreamReader(System.in));
        for (String line; (line = lines.readLine()) != null;) {
            collects = line.equals("collect");
            if (collects) {
                start("collector", Parked::collect);
                start("bystander", Parked::bystander);
            } else {
                release.countDown();
            }
        }
        Runtime.getRuntime().halt(0);
    }
}
