import java.util.Date;
import java.util.TimeZone;
import org.quartz.CronExpression;

/** The peer's side of bench/workloads/cron/next.lua. */
final class QuartzNext {
  public static void main(String[] expressions) throws Exception {
    long first = (long) Bench.size("first"), stride = (long) Bench.size("stride");
    long last = first + stride * ((long) Bench.size("instants") - 1);
    var schedules = new CronExpression[expressions.length];
    for (int i = 0; i < expressions.length; i++) {
      schedules[i] = new CronExpression(expressions[i]);
      schedules[i].setTimeZone(TimeZone.getTimeZone(System.getProperty("zone")));
    }
    double rate = 0;
    for (String phase : new String[] {"warm_up", "seconds"}) {
      var stopwatch = new Bench.Stopwatch();
      long calls = 0;
      do {
        long total = 0;
        for (CronExpression schedule : schedules) {
          for (long instant = first; instant <= last; instant += stride, calls++) {
            total += schedule.getTimeAfter(new Date(instant * 1000)).getTime() / 1000 - instant;
          }
        }
        Bench.check(total == Long.getLong("total_wait"));
      } while (stopwatch.seconds() < Bench.size(phase));
      rate = calls / stopwatch.seconds();
    }
    Bench.report("rate", rate);
  }
}
