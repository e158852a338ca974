/* What a runtime has said of its generated code: which function lay where, and from when. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The function was put in place at some moment between these two, on CLOCK_MONOTONIC. */
struct jit_time {
	uint64_t earliest_ns, latest_ns;
};

struct jit_function {
	uint64_t start, size;
	struct jit_time time;
	char *name;
	uint64_t serial; /* no other in the table has had it */
	bool was_found;
};

/* A zeroed table is empty. A full one forgets what has been replaced, then the oldest. */
struct jit_table {
	struct jit_function *functions; /* in the order in which they were added */
	struct {
		uint64_t key;
		uint32_t *value;
	} * by_page;
	size_t cost_bytes;
	uint64_t last_serial;
	bool keeps_more; /* as all of its history will be asked for */
	bool has_forgotten;
	uint64_t forgot_until_ns; /* by then, all that it forgot had been replaced */
	bool overflowed;	  /* something was left out, so nothing can be relied on */
};

void jit_table_deinit(struct jit_table *table);
void jit_table_add(struct jit_table *table, uint64_t start, uint64_t size, struct jit_time time,
		   const char *name, size_t name_bytes);

/* What was at the address at that time. NULL if nothing was, or if it may be either of two. */
const struct jit_function *jit_table_find(struct jit_table *table, uint64_t address,
					  uint64_t time_ns);
/* Whether it is sure that nothing had been put at the address by then. */
bool jit_table_is_silent(struct jit_table *table, uint64_t address, uint64_t time_ns);
/* An array for the caller, oldest first, of all that it knows to have been at the address. */
const struct jit_function **jit_table_history(struct jit_table *table, uint64_t address);
