import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;

/** The peer's side of bench/harness/lateness.lua. */
final class Lateness {
  private static final long[] samples = new long[1 << 21];
  private static final AtomicInteger recorded = new AtomicInteger();

  public static void main(String[] arguments) throws Exception {
    // One slow task would never get the code compiled, so a busy scheduler goes first.
    Peer busy = start(arguments[0], 1000, 0.01, 0);
    new Bench.Stopwatch().cores(); // The first use loads classes.
    Bench.sleep(Bench.size("warm_up"));
    busy.stop();
    recorded.set(0);

    double period = Bench.size("period"), lead = 0.1;
    Peer peer = start(arguments[0], (int) Bench.size("count"), period, lead);
    Bench.sleep(lead + period);
    var stopwatch = new Bench.Stopwatch();
    int first = recorded.get();
    Bench.sleep(Bench.size("seconds"));
    int last = recorded.get();
    double cores = stopwatch.cores();
    peer.stop();

    long[] sorted = Arrays.stream(samples, first, last).sorted().toArray();
    Bench.report("median", percentile(sorted, 0.5) * 1e-9);
    Bench.report("p99", percentile(sorted, 0.99) * 1e-9);
    Bench.report("early", Arrays.stream(sorted).filter(late -> late < 0).count());
    Bench.report("cpu", cores);
  }

  private static Peer start(String name, int count, double period, double lead) {
    Peer peer = Peer.named(name);
    long start = System.nanoTime();
    for (int i = 0; i < count; i++) {
      long first = start + Bench.nanos(lead + period * i / count);
      peer.timedRate(first, Bench.nanos(period), Lateness::record);
    }
    return peer;
  }

  private static void record(long late) {
    samples[recorded.getAndIncrement()] = late;
  }

  private static double percentile(long[] sorted, double fraction) {
    double place = (sorted.length - 1) * fraction;
    long low = sorted[(int) Math.floor(place)], high = sorted[(int) Math.ceil(place)];
    return low + (high - low) * (place % 1);
  }
}
