/*
 * The two formats in which runtimes list their generated code. Their files grow, so each parser
 * takes the next stretch, and returns how many bytes it is done with.
 */
#pragma once
#include "base/bytes.h"
#include "symbols/worker/jit_table.h"

/* Lines of "START SIZE NAME". They carry no time, so the caller says when they were written. */
size_t parse_perf_map(struct jit_table *table, struct byte_reader bytes, struct jit_time written);

/* Start with zeros. */
struct jitdump {
	bool has_header;
	bool unusable;	  /* damaged, or timed by another clock than ours */
	uint64_t last_ns; /* the time of the last record */
};

/* The file has `file_bytes` from here on. Machine code is skipped, so need not be in `bytes`. */
uint64_t parse_jitdump(struct jitdump *dump, struct jit_table *table, struct byte_reader bytes,
		       uint64_t file_bytes);
