import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.netty.util.HashedWheelTimer;
import io.netty.util.Timeout;
import io.netty.util.TimerTask;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.function.LongConsumer;

/** A scheduler on the JVM. A process uses only one kind, so the compiler inlines these calls. */
interface Peer {
  String THREAD_NAME = "peer";
  ThreadFactory THREADS =
      work -> {
        var thread = new Thread(work, THREAD_NAME);
        thread.setDaemon(true);
        return thread;
      };

  /** Adds a timer that does nothing, and returns its handle. */
  Object after(long nanos);

  void cancel(Object handle);

  /** Returns once the peer has dealt with every add and cancel so far. */
  void settle() throws InterruptedException;

  /** Runs `body` at a fixed rate, from the System.nanoTime `first`. */
  void rate(long first, long period, Runnable body);

  /** The same for a body that is told how many nanoseconds late it is. */
  void timedRate(long first, long period, LongConsumer body);

  void stop() throws InterruptedException;

  static Peer named(String name) {
    return name.equals("netty") ? new Netty() : new Jdk();
  }

  final class Jdk implements Peer {
    private final ScheduledThreadPoolExecutor pool =
        new ScheduledThreadPoolExecutor(Bench.threads(), THREADS);

    Jdk() {
      // Otherwise a cancelled timer stays in the queue until it is due.
      pool.setRemoveOnCancelPolicy(true);
    }

    public Object after(long nanos) {
      return pool.schedule(() -> {}, nanos, NANOSECONDS);
    }

    public void cancel(Object handle) {
      Bench.check(((Future<?>) handle).cancel(false));
    }

    public void settle() {}

    public void rate(long first, long period, Runnable body) {
      pool.scheduleAtFixedRate(body, first - System.nanoTime(), period, NANOSECONDS);
    }

    public void timedRate(long first, long period, LongConsumer body) {
      // The executor picks the exact due time, so only its future knows the lateness.
      var task =
          new Runnable() {
            volatile ScheduledFuture<?> future;

            public void run() {
              if (future != null) body.accept(-future.getDelay(NANOSECONDS));
            }
          };
      task.future = pool.scheduleAtFixedRate(task, first - System.nanoTime(), period, NANOSECONDS);
    }

    public void stop() throws InterruptedException {
      pool.shutdownNow();
      Bench.check(pool.awaitTermination(10, SECONDS));
    }
  }

  /** Netty's wheel at its finest tick. It has no periodic timers, so each run sets the next. */
  final class Netty implements Peer {
    private final HashedWheelTimer wheel = new HashedWheelTimer(THREADS, 1, MILLISECONDS);
    private volatile boolean stopping;

    public Object after(long nanos) {
      return wheel.newTimeout(timeout -> {}, nanos, NANOSECONDS);
    }

    public void cancel(Object handle) {
      Bench.check(((Timeout) handle).cancel());
    }

    public void settle() throws InterruptedException {
      var reached = new CountDownLatch(1);
      wheel.newTimeout(timeout -> reached.countDown(), 0, NANOSECONDS);
      reached.await();
    }

    public void rate(long first, long period, Runnable body) {
      timedRate(first, period, late -> body.run());
    }

    public void timedRate(long first, long period, LongConsumer body) {
      var task =
          new TimerTask() {
            long due = first;

            public void run(Timeout timeout) {
              long now = System.nanoTime();
              body.accept(now - due);
              due += period;
              if (!stopping) wheel.newTimeout(this, due - now, NANOSECONDS);
            }
          };
      wheel.newTimeout(task, first - System.nanoTime(), NANOSECONDS);
    }

    public void stop() throws InterruptedException {
      stopping = true;
      // A run that is setting its successor would fail on a stopped wheel.
      settle();
      wheel.stop();
    }
  }
}
