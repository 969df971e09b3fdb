# The peer in cron's benchmark.

bench_DEBS += libquartz2-java
BENCH_JARS += quartz2
