/* A perf map or a jitdump, which is read as it appears and grows. */
#pragma once
#include "symbols/worker/host.h"
#include "symbols/worker/jit_formats.h"

struct jit_file {
	uint64_t id;
	char *path;
	enum module_kind kind;
	const struct binary_host *host; /* NULL if the file may not be read */
	struct jit_table table;
	/* Of a forked process's perf map: its parent's files, or NULL. They must outlive it. */
	struct jit_file *parents_map, *parents_dump;
	uint64_t forked_ns;

	/* The rest is private. */
	int fd;
	uint64_t done_bytes, looked_ns;
	bool ends_in_record;
	uint8_t tail[256]; /* what comes before done_bytes in a map, to tell a rewritten one */
	struct jitdump dump;
};

struct jit_file *jit_file_create(const struct binary_host *host, uint64_t id, const char *path,
				 enum module_kind kind);
void jit_file_destroy(struct jit_file *file);

/* The function that was at the address at that time, or NULL. It lasts until the next call. */
const struct jit_function *jit_file_find(struct jit_file *file, uint64_t address, uint64_t time_ns);

/* What may name the generated code in a stack. Any of them may be NULL. */
struct jit_sources {
	struct jit_file *perf_map, *jitdump;
	uint64_t time_ns;
	struct runtime_session *session;
};

/* As jit_file_find(). `file` is the one that lists it, or else may do so later, or NULL. */
const struct jit_function *jit_sources_find(const struct jit_sources *sources, uint64_t address,
					    struct jit_file **file);

struct jit_period {
	uint64_t since_ns;
	const char *name; /* NULL if it is not known */
};

/* An array for the caller: what was at the address over time, by a file that is now finished. */
struct jit_period *jit_file_periods(struct jit_file *file, uint64_t address);
