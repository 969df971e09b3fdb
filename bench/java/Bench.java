import java.lang.management.ManagementFactory;
import java.util.Locale;

/** What the Java peers share: their sizes, a stopwatch, and the way that they report. */
final class Bench {
  private Bench() {}

  /** A field of the workload's size. */
  static double size(String name) {
    return Double.parseDouble(System.getProperty(name));
  }

  static int threads() {
    return Integer.getInteger("threads", 1);
  }

  static long nanos(double seconds) {
    return (long) (seconds * 1e9);
  }

  static void sleep(double seconds) throws InterruptedException {
    Thread.sleep((long) (seconds * 1000));
  }

  static void check(boolean condition) {
    if (!condition) throw new AssertionError("a wrong result");
  }

  static void report(String figure, double value) {
    System.out.printf(Locale.ROOT, "figure %s %.9g%n", figure, value);
  }

  /** Counts the CPU time of the program's threads, and not that of the compiler or collector. */
  static final class Stopwatch {
    private final long startCpu = cpuNanos();
    private final long start = System.nanoTime();

    double seconds() {
      return (System.nanoTime() - start) * 1e-9;
    }

    double cores() {
      return (cpuNanos() - startCpu) * 1e-9 / seconds();
    }

    private static long cpuNanos() {
      var threads = ManagementFactory.getThreadMXBean();
      long sum = 0;
      for (long id : threads.getAllThreadIds()) sum += Math.max(0, threads.getThreadCpuTime(id));
      return sum;
    }
  }
}
