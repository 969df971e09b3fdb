import java.lang.management.ManagementFactory;

/** The peer's side of bench/workloads/core/timers.lua. Memory is the live heap alone. */
final class Timers {
  public static void main(String[] arguments) throws Exception {
    int count = (int) Bench.size("count");
    Peer peer = Peer.named(arguments[0]);
    for (int i = 0; i < 5; i++) {
      var handles = new Object[count / 10];
      add(peer, handles);
      cancel(peer, handles);
    }
    var handles = new Object[count];
    liveBytes(); // The first call loads classes.
    long before = liveBytes();
    double seconds = add(peer, handles);
    long bytes = liveBytes() - before;
    seconds += cancel(peer, handles);
    Bench.report("rate", count / seconds);
    Bench.report("bytes", (double) bytes / count);
  }

  private static double add(Peer peer, Object[] handles) throws Exception {
    var stopwatch = new Bench.Stopwatch();
    for (int i = 0; i < handles.length; i++) handles[i] = peer.after((3_600_000L + i) * 1_000_000);
    peer.settle();
    return stopwatch.seconds();
  }

  private static double cancel(Peer peer, Object[] handles) throws Exception {
    var stopwatch = new Bench.Stopwatch();
    for (Object handle : handles) peer.cancel(handle);
    peer.settle();
    return stopwatch.seconds();
  }

  private static long liveBytes() {
    System.gc();
    long sum = 0;
    for (var pool : ManagementFactory.getMemoryPoolMXBeans()) {
      if (pool.getCollectionUsage() != null) sum += pool.getCollectionUsage().getUsed();
    }
    return sum;
  }
}
