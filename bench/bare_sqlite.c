/* Usage: bare_sqlite PATH COUNT BATCH
 * The least that a durable queue can ask of SQLite: it inserts, claims and completes jobs, each
 * step a transaction for a batch, with prepared statements and the store's own WAL and sync
 * settings. */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const char SCHEMA[] =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY, name TEXT, input TEXT, status TEXT, due REAL,"
    "  attempt INTEGER, finished REAL);"
    "CREATE INDEX waiting ON jobs (due) WHERE status = 'queued'";
static const char INSERT[] =
    "INSERT INTO jobs VALUES (NULL, 'bench', '{\"n\":' || ?1 || '}', 'queued', julianday(), 0, "
    "NULL)";
static const char CLAIM[] =
    "UPDATE jobs SET status = 'running', attempt = attempt + 1 WHERE id IN (SELECT id FROM jobs"
    "  WHERE status = 'queued' AND due <= julianday() ORDER BY due LIMIT ?1) RETURNING id, input";
static const char COMPLETE[] =
    "UPDATE jobs SET status = 'done', finished = julianday() WHERE id = ?1";

static sqlite3 *db;

static void check(int succeeded) {
  if (succeeded) return;
  fprintf(stderr, "bare_sqlite: %s\n", sqlite3_errmsg(db));
  _Exit(EXIT_FAILURE);
}

static void execute(const char *sql) {
  check(sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK);
}

static sqlite3_stmt *prepare(const char *sql) {
  sqlite3_stmt *statement;
  check(sqlite3_prepare_v2(db, sql, -1, &statement, NULL) == SQLITE_OK);
  return statement;
}

static void change_one_row(sqlite3_stmt *statement, long parameter) {
  sqlite3_bind_int64(statement, 1, parameter);
  check(sqlite3_step(statement) == SQLITE_DONE && sqlite3_changes(db) == 1);
  sqlite3_reset(statement);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
  if (argc != 4) return EXIT_FAILURE;
  long count = strtol(argv[2], NULL, 10), batch = strtol(argv[3], NULL, 10);
  long *ids = calloc((size_t)batch, sizeof *ids);
  check(ids && sqlite3_open(argv[1], &db) == SQLITE_OK);
  execute(SCHEMA);
  sqlite3_stmt *insert = prepare(INSERT), *claim = prepare(CLAIM), *complete = prepare(COMPLETE);
  sqlite3_bind_int64(claim, 1, batch);

  double started = now();
  for (long first = 1; first <= count; first += batch) {
    execute("BEGIN");
    for (long i = 0; i < batch; i++) change_one_row(insert, first + i);
    execute("COMMIT");

    for (long i = 0; i < batch; i++) {
      check(sqlite3_step(claim) == SQLITE_ROW);
      ids[i] = sqlite3_column_int64(claim, 0);
    }
    check(sqlite3_step(claim) == SQLITE_DONE);
    sqlite3_reset(claim);

    execute("BEGIN");
    for (long i = 0; i < batch; i++) change_one_row(complete, ids[i]);
    execute("COMMIT");
  }
  printf("figure rate %f\n", (double)count / (now() - started));
  free(ids);
  return EXIT_SUCCESS;
}
