/*
 * What a Go binary says of itself, from Go 1.18 on, and stripping leaves: its version, and the
 * table of functions that its runtime unwinds by. All of it is untrusted.
 */
#pragma once
#include "base/bytes.h"

#define GO_OLDEST_MINOR 19
#define GO_NEWEST_MINOR 26

struct go_build {
	unsigned minor;		   /* 0 for a development version, or one before 1.18 */
	struct byte_reader module; /* the path of the main module; perhaps empty */
};

/* From the section .go.buildinfo. False if that is something else. */
bool go_read_build(struct byte_reader section, struct go_build *build);

static inline bool go_is_known(const struct go_build *build)
{
	return build->minor >= GO_OLDEST_MINOR && build->minor <= GO_NEWEST_MINOR;
}

/* Addresses, as linked. */
struct go_module {
	uint64_t table, table_end, text, function_data;
};

/* Searches a section for runtime.firstmoduledata. It is in the first of these that there is. */
#define GO_MODULE_SECTION ".go.module"
#define GO_OLDER_MODULE_SECTION ".noptrdata"
bool go_find_module(struct byte_reader section, const struct go_build *build,
		    struct go_module *module);

struct go_table {
	struct byte_reader bytes;
	uint64_t text;			  /* the address that its functions count from */
	struct byte_reader function_data; /* empty if it was not found */
};

struct go_function {
	const char *name; /* it points into the table */
	uint64_t record, start, end;
	bool is_outermost;
	bool switches_stacks; /* go_pushed_bytes() is then not to be trusted */
};

/* Where the table's header says that the text starts; 0 if it does not. */
uint64_t go_stated_text(struct byte_reader bytes);
bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function);
bool go_function_named(const struct go_table *table, const char *name,
		       struct go_function *function);
/* Between sp and the return address. */
bool go_pushed_bytes(const struct go_table *table, const struct go_function *function,
		     uint64_t address, int32_t *bytes);

struct go_source {
	const char *function, *file; /* the file is NULL if it is not known */
	uint32_t line;
};

/* An array for the caller: the function, and then each that is inlined at the address. */
struct go_source *go_sources_at(const struct go_table *table, const struct go_function *function,
				uint64_t address);
