import java.io.File;
import java.nio.file.Files;

/** The peer's side of bench/workloads/core/idle.lua. The JVM's own threads are not counted. */
final class Idle {
  public static void main(String[] arguments) throws Exception {
    Peer.named(arguments[0]).after(Bench.nanos(3600));
    Bench.sleep(Bench.size("warm_up"));
    long before = sleeps();
    Bench.sleep(Bench.size("seconds"));
    Bench.report("wake_ups", (sleeps() - before) / Bench.size("seconds"));
  }

  private static long sleeps() throws Exception {
    long sum = 0;
    for (File thread : new File("/proc/self/task").listFiles()) {
      String status = Files.readString(thread.toPath().resolve("status"));
      if (!status.startsWith("Name:\t" + Peer.THREAD_NAME)) continue;
      sum += Long.parseLong(status.split("\nvoluntary_ctxt_switches:\t")[1].split("\n")[0]);
    }
    Bench.check(sum > 0);
    return sum;
  }
}
