/* The SQLite database of an export: its schema, and how rows get in. docs/sqlite.md describes it.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/containers.h"

enum sql_table {
	SQL_RECORDING,
	SQL_NOTES,
	SQL_PROCESSES,
	SQL_THREADS,
	SQL_FUNCTIONS,
	SQL_STACKS,
	SQL_TOTALS,
	SQL_WAKERS,
	SQL_SAMPLES,
	SQL_SLICES,
	SQL_COUNTERS,
	SQL_COUNTS,
	SQL_TURN_COUNTS,
	SQL_ADDRESSES,
	SQL_LATENCIES,
	SQL_REQUESTS,
	SQL_REQUEST_CALLS,
	SQL_TABLE_COUNT,
};

struct database {
	struct sqlite3 *handle;
	struct sqlite3_stmt *inserts[SQL_TABLE_COUNT];
	int status; /* of the first step that failed; the rest then do nothing */
};

/* All zeros is NULL. */
struct sql_value {
	enum {
		SQL_NULL,
		SQL_INTEGER,
		SQL_REAL,
		SQL_TEXT
	} type;
	union {
		int64_t integer;
		double real;
		const char *text;
	};
};

static inline struct sql_value sql_integer(int64_t value)
{
	return (struct sql_value){ SQL_INTEGER, .integer = value };
}

static inline struct sql_value sql_real(double value)
{
	return (struct sql_value){ SQL_REAL, .real = value };
}

static inline struct sql_value sql_if(bool is_known, struct sql_value value)
{
	return is_known ? value : (struct sql_value){ 0 };
}

/* NULL for 0. */
static inline struct sql_value sql_id(int64_t id)
{
	return sql_if(id, sql_integer(id));
}

/* It is stored as text_printable() has it. NULL for no text, or an empty one. */
static inline struct sql_value sql_text(const char *untrusted)
{
	return sql_if(untrusted && *untrusted, (struct sql_value){ SQL_TEXT, .text = untrusted });
}

/* It lives in memory. Failures are reported by database_write(). */
void database_init(struct database *database);
void database_deinit(struct database *database);

void database_insert(struct database *database, enum sql_table table,
		     const struct sql_value *values, size_t count);
#define INSERT(database, table, ...)                                                               \
	({                                                                                         \
		const struct sql_value row_[] = { __VA_ARGS__ };                                   \
		database_insert(database, table, row_, COUNT_OF(row_));                            \
	})

MUST_CHECK struct error *database_write(struct database *database, FILE *out);
