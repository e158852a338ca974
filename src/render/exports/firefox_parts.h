/*
 * What the parts of the Firefox Profiler's export share. It is version 60 of the processed format,
 * whose tables are objects with an array for each column.
 */
#pragma once
#include "analysis/profile/profile.h"
#include "render/exports/labels.h"
#include "render/text/figures.h"

/* An activity's category follows the grey one that the reader gives to mixed calls. */
#define CATEGORY_OF(activity) ((activity) + 1)

/* One column of a table. `row` counts the rows, for the arguments of the format. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is joined to other literals. */
#define PRINT_COLUMN(out, name, count, ...)                                                        \
	do {                                                                                       \
		fputs(",\n\"" name "\":[", out);                                                   \
		for (size_t row = 0; row < (count); row++) {                                       \
			fputs(row ? "," : "", out);                                                \
			fprintf(out, __VA_ARGS__);                                                 \
		}                                                                                  \
		fputc(']', out);                                                                   \
	} while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

/* `before` closes or opens whatever comes first. */
static inline void begin_table(FILE *out, const char *before, const char *name, size_t length)
{
	fprintf(out, "%s\"%s\":{\"length\":%zu", before, name, length);
}

/* The tables that all threads share: stb_ds maps, whose indices are the rows. */
struct firefox_tables {
	const struct profile *profile;
	struct label *strings;
	struct firefox_stack {
		struct firefox_call {
			uint32_t prefix; /* one more than its row, or 0 */
			uint32_t frame;
		} key;
	} * stacks;
	struct firefox_frame {
		struct firefox_place {
			frame_id frame;
			uint32_t gap, activity;
		} key;
		uint32_t function, line, inline_depth;
	} * frames;
	struct firefox_function {
		struct firefox_name {
			function_id function;
			uint32_t source, resource; /* one more than the row, or 0 */
		} key;
		uint32_t name;
	} * functions;
	struct firefox_text {
		uint32_t key;
	} * sources, *resources;
	uint32_t *of_shares; /* by the share's index: one more than its stack's row, or 0 */
};

void firefox_tables_init(struct firefox_tables *tables, const struct profile *profile);
void firefox_tables_deinit(struct firefox_tables *tables);
/* The row of a share's stack, which is added if need be. */
uint32_t firefox_stack(struct firefox_tables *tables, const struct share *share);
/* The value of "shared". It comes after whatever adds to the tables. */
void print_firefox_tables(FILE *out, const struct firefox_tables *tables);

/* Since the window's start. */
static inline double firefox_ms(const struct profile *profile, uint64_t time_ns)
{
	return ((double)time_ns - profile->window.from_ns) / 1e6;
}

/* As JSON. The reader tells processes apart by it. */
struct figure firefox_pid(const struct profile *profile, process_id id);
/* An element of "threads". */
void print_firefox_thread(FILE *out, struct firefox_tables *tables,
			  const struct thread_profile *thread, struct thread_samples samples);
