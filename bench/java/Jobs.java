import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** The JDK's side of bench/harness/jobs.lua, on a ThreadPoolExecutor. Nothing is copied. */
final class Jobs {
  public static void main(String[] arguments) throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(Bench.threads(), Peer.THREADS);
    int count = (int) Bench.size("count"), inFlight = (int) Bench.size("in_flight");
    for (var warmUp = new Bench.Stopwatch(); warmUp.seconds() < Bench.size("warm_up"); ) {
      run(pool, Math.max(count / 10, inFlight), inFlight);
    }
    var stopwatch = new Bench.Stopwatch();
    run(pool, count, inFlight);
    double seconds = stopwatch.seconds();
    Bench.report("cpu", stopwatch.cores());
    Bench.report("rate", count / seconds);
    Bench.report("each", seconds / count);
  }

  private static void run(ExecutorService pool, int count, int inFlight) throws Exception {
    var jobs = new Future<?>[inFlight];
    for (int n = 1; n <= count + inFlight; n++) {
      int slot = n % inFlight, input = n;
      if (n > inFlight) Bench.check((Integer) jobs[slot].get() == 2 * (n - inFlight));
      if (n <= count) jobs[slot] = pool.submit(() -> 2 * input);
    }
  }
}
