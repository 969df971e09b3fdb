import java.util.concurrent.atomic.LongAdder;

/** The peer's side of bench/workloads/core/runs.lua. */
final class Runs {
  public static void main(String[] arguments) throws Exception {
    Peer peer = Peer.named(arguments[0]);
    var runs = new LongAdder();
    long first = System.nanoTime() + Bench.nanos(0.05);
    for (int i = (int) Bench.size("count"); i > 0; i--) peer.rate(first, 1_000_000, runs::increment);
    Bench.sleep(Bench.size("warm_up"));
    var stopwatch = new Bench.Stopwatch();
    long before = runs.sum();
    Bench.sleep(Bench.size("seconds"));
    double rate = (runs.sum() - before) / stopwatch.seconds();
    Bench.report("cpu", stopwatch.cores());
    Bench.report("rate", rate);
  }
}
