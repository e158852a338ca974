#include "render/exports/database.h"

#include <sqlite3.h>

#include "base/text.h"

#define THREAD_ID "thread_id INTEGER NOT NULL REFERENCES threads"
#define MARKS "scaled INTEGER, short INTEGER, estimated INTEGER"
#define COUNT_COLUMNS                                                                              \
	"counter_id INTEGER NOT NULL REFERENCES counters, " THREAD_ID ", start_ns INTEGER, "       \
	"duration_ns INTEGER, value REAL, " MARKS

static const struct {
	const char *name, *columns;
} tables[SQL_TABLE_COUNT] = {
	[SQL_RECORDING] = { "recording",
			    "title TEXT, engine TEXT, host TEXT, unix_ns INTEGER, from_ns INTEGER, "
			    "to_ns INTEGER, cpus INTEGER, frequency_hz INTEGER, complete INTEGER, "
			    "filtered INTEGER, has_timeline INTEGER, lost_samples INTEGER, "
			    "lost_threads INTEGER, missed_turns INTEGER, unchecked_ns INTEGER, "
			    "has_requests INTEGER" },
	[SQL_NOTES] = { "notes", "note TEXT" },
	[SQL_PROCESSES] = { "processes", "id INTEGER PRIMARY KEY, pid INTEGER, ppid INTEGER, "
					 "executable TEXT, command TEXT, host TEXT" },
	[SQL_THREADS] = { "threads",
			  "id INTEGER PRIMARY KEY, process_id INTEGER REFERENCES processes, "
			  "tid INTEGER, name TEXT, start_ns INTEGER, end_ns INTEGER, "
			  "running_ns INTEGER, runnable_ns INTEGER, blocked_ns INTEGER, "
			  "switches INTEGER, preemptions INTEGER" },
	[SQL_FUNCTIONS] = { "functions", "id INTEGER PRIMARY KEY, name TEXT, kernel INTEGER" },
	[SQL_STACKS] = { "stacks", "id INTEGER PRIMARY KEY, caller_id INTEGER REFERENCES stacks, "
				   "function_id INTEGER REFERENCES functions" },
	[SQL_TOTALS] = { "totals",
			 "id INTEGER PRIMARY KEY, " THREAD_ID ", state TEXT, kind TEXT, "
			 "object TEXT, operation TEXT, stack_id INTEGER REFERENCES stacks, "
			 "function TEXT, file TEXT, line INTEGER, ns INTEGER, "
			 "estimated_ns INTEGER, waits REAL" },
	[SQL_WAKERS] = { "wakers", "id INTEGER PRIMARY KEY, type TEXT, pid INTEGER, tid INTEGER, "
				   "name TEXT, stack_id INTEGER REFERENCES stacks" },
	[SQL_SAMPLES] = { "samples",
			  "id INTEGER PRIMARY KEY, total_id INTEGER REFERENCES totals, type TEXT, "
			  "start_ns INTEGER, duration_ns INTEGER, weight_ns INTEGER, "
			  "partial INTEGER, waker_id INTEGER REFERENCES wakers" },
	[SQL_SLICES] = { "slices", THREAD_ID
			 ", start_ns INTEGER, duration_ns INTEGER, state TEXT, "
			 "traced INTEGER, cpu INTEGER, waker_id INTEGER REFERENCES wakers, "
			 "sample_id INTEGER REFERENCES samples" },
	[SQL_COUNTERS] = { "counters",
			   "id INTEGER PRIMARY KEY, name TEXT, domain TEXT, reason TEXT, "
			   "total REAL, " MARKS },
	[SQL_COUNTS] = { "counts", COUNT_COLUMNS },
	[SQL_TURN_COUNTS] = { "turn_counts", COUNT_COLUMNS },
	[SQL_ADDRESSES] = { "addresses",
			    "id INTEGER PRIMARY KEY, address TEXT, outgoing INTEGER, answered "
			    "REAL, "
			    "unanswered REAL, out_of_turn REAL, ns INTEGER, median_ns INTEGER, "
			    "p99_ns INTEGER, estimated INTEGER" },
	[SQL_LATENCIES] = { "latencies", "address_id INTEGER REFERENCES addresses, low_ns INTEGER, "
					 "width_ns INTEGER, count REAL, ns INTEGER" },
	[SQL_REQUESTS] = { "requests",
			   "id INTEGER PRIMARY KEY, address_id INTEGER REFERENCES addresses, "
			   "start_ns INTEGER, duration_ns INTEGER, read_ns INTEGER, weight "
			   "INTEGER, "
			   "answered INTEGER, reader_id INTEGER REFERENCES threads, "
			   "sender_id INTEGER REFERENCES threads, parent_id INTEGER" },
	[SQL_REQUEST_CALLS] = { "request_calls",
				"request_id INTEGER REFERENCES requests, address TEXT, "
				"count INTEGER, ns INTEGER, inferred INTEGER" },
};

static const char views[] =
	"CREATE VIEW frames AS\n"
	"  WITH RECURSIVE walk(stack_id, depth, at) AS (\n"
	"    SELECT id, 0, id FROM stacks UNION ALL\n"
	"    SELECT stack_id, depth + 1, caller_id FROM walk JOIN stacks ON id = at\n"
	"    WHERE caller_id IS NOT NULL)\n"
	"  SELECT stack_id, depth, f.name AS function\n"
	"  FROM walk JOIN stacks s ON s.id = at JOIN functions f ON f.id = function_id;\n"

	"CREATE VIEW stack_texts AS\n"
	"  WITH RECURSIVE walk(stack_id, stack) AS (\n"
	"    SELECT s.id, name FROM stacks s JOIN functions f ON f.id = function_id\n"
	"    WHERE caller_id IS NULL UNION ALL\n"
	"    SELECT s.id, stack || ' > ' || name FROM walk JOIN stacks s ON caller_id = stack_id\n"
	"    JOIN functions f ON f.id = function_id)\n"
	"  SELECT * FROM walk;\n"

	"CREATE VIEW thread_times AS\n"
	"  SELECT pid, tid, name AS thread, running_ns / 1e9 AS running_s,\n"
	"    runnable_ns / 1e9 AS runnable_s, blocked_ns / 1e9 AS blocked_s, switches, host\n"
	"  FROM threads JOIN processes p ON p.id = process_id;\n"

	"CREATE VIEW function_times AS\n"
	"  SELECT f.function, total(ns) / 1e9 AS total_s,\n"
	"    total(ns * (state = 'running')) / 1e9 AS running_s,\n"
	"    total(ns * (state = 'runnable')) / 1e9 AS runnable_s,\n"
	"    total(ns * (state = 'blocked')) / 1e9 AS blocked_s\n"
	"  FROM (SELECT DISTINCT stack_id, function FROM frames) f JOIN totals USING (stack_id)\n"
	"  GROUP BY f.function;\n"

	"CREATE VIEW waits AS\n"
	"  SELECT s.id AS sample_id, t.tid, t.name AS thread, state, kind, object, operation,\n"
	"    function, s.start_ns / 1e9 AS start_s, duration_ns / 1e9 AS duration_s,\n"
	"    weight_ns / 1e9 AS weight_s, s.type, coalesce(w.name, w.type) AS waker, o.stack_id\n"
	"  FROM samples s JOIN totals o ON o.id = total_id JOIN threads t ON t.id = thread_id\n"
	"  LEFT JOIN wakers w ON w.id = waker_id WHERE state <> 'running';\n"

	"CREATE VIEW thread_counts AS\n"
	"  SELECT tid, t.name AS thread, c.name AS counter, sum(value) AS value,\n"
	"    max(counts.scaled) AS scaled, max(counts.short) AS short\n"
	"  FROM counts JOIN threads t ON t.id = thread_id JOIN counters c ON c.id = counter_id\n"
	"  GROUP BY thread_id, counter_id;\n";

static const char indexes[] = "CREATE INDEX stacks_by_caller ON stacks (caller_id);"
			      "CREATE INDEX totals_by_stack ON totals (stack_id);"
			      "CREATE INDEX slices_by_thread ON slices (thread_id, start_ns);";

static void run(struct database *database, const char *statements)
{
	database->status =
		database->status ?: sqlite3_exec(database->handle, statements, NULL, NULL, NULL);
}

void database_init(struct database *database)
{
	/* Unlike ":memory:", this is one block, which can be written out without a copy. */
	*database = (struct database){ 0 };
	database->status = sqlite3_open_v2("export", &database->handle,
					   SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, "memdb");
	database->status =
		database->status
			?: sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_SIZE_LIMIT,
						&(sqlite3_int64){ INT32_MAX });
	run(database, "PRAGMA journal_mode = OFF; PRAGMA temp_store = MEMORY;"
		      "PRAGMA user_version = 1; BEGIN");
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		AUTO_FREE char *create =
			xasprintf("CREATE TABLE %s (%s)", tables[i].name, tables[i].columns);
		run(database, create);
	}
	run(database, indexes);
	run(database, views);
}

void database_deinit(struct database *database)
{
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		sqlite3_finalize(database->inserts[i]);
	sqlite3_close(database->handle);
}

static int prepare_insert(struct database *database, enum sql_table table, size_t count)
{
	sqlite3_str *text = sqlite3_str_new(database->handle);
	sqlite3_str_appendf(text, "INSERT INTO %s VALUES (", tables[table].name);
	while (count--)
		sqlite3_str_appendall(text, count ? "?," : "?)");
	int status = sqlite3_str_errcode(text)
			     ?: sqlite3_prepare_v2(database->handle, sqlite3_str_value(text), -1,
						   &database->inserts[table], NULL);
	sqlite3_free(sqlite3_str_finish(text));
	return status;
}

static int bind_value(sqlite3_stmt *insert, int column, struct sql_value value)
{
	switch (value.type) {
	case SQL_INTEGER:
		return sqlite3_bind_int64(insert, column, value.integer);
	case SQL_REAL:
		return sqlite3_bind_double(insert, column, value.real);
	case SQL_TEXT:
		return sqlite3_bind_text(insert, column, text_printable(value.text), -1, free);
	default:
		return sqlite3_bind_null(insert, column);
	}
}

void database_insert(struct database *database, enum sql_table table,
		     const struct sql_value *values, size_t count)
{
	if (!database->status && !database->inserts[table])
		database->status = prepare_insert(database, table, count);
	sqlite3_stmt *insert = database->inserts[table];
	for (size_t i = 0; i < count && !database->status; i++)
		database->status = bind_value(insert, (int)i + 1, values[i]);
	if (database->status)
		return;
	sqlite3_step(insert);
	database->status = sqlite3_reset(insert); /* which gives the step's error */
}

struct error *database_write(struct database *database, FILE *out)
{
	run(database, "COMMIT");
	sqlite3_int64 size = 0;
	const unsigned char *bytes = database->status
					     ? NULL
					     : sqlite3_serialize(database->handle, "main", &size,
								 SQLITE_SERIALIZE_NOCOPY);
	if (!bytes)
		return error_new("cannot build the database: %s\nIt must fit in 2 GB of memory. "
				 "Select less with --from, --to or --thread.",
				 sqlite3_errstr(database->status ?: SQLITE_NOMEM));
	fwrite(bytes, 1, size, out);
	return NULL;
}
