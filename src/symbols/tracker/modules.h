/*
 * The files that processes have mapped, one module for each however many map it.
 *
 * A few unused modules are kept, since a build runs the same compiler again and again. Past a share
 * of the open-file limit, descriptors are closed, and their files are looked for again when needed.
 */
#pragma once
#include <sys/queue.h>

#include "base/error.h"
#include "runtimes/runtime.h"
#include "symbols/protocol.h"
#include "symbols/tracker/files.h"

/* The least recently used comes first. */
TAILQ_HEAD(module_queue, module);

struct module {
	uint64_t id; /* never 0, never reused */
	enum module_kind kind;
	unsigned references;
	TAILQ_ENTRY(module) unused_link, open_link;
	struct module_queue *open_queue; /* the one that it is in, while it is open */
	enum module_access access;
	unsigned sent_to; /* the generation of the last worker that got it, or 0 */

	int fd;
	struct stat status; /* at its first opening; zeros if there was none */
	/* Where it was last seen. The module owns mapping.path. */
	pid_t pid;
	struct root *root;
	struct mapping
		mapping; /* of a perf map, only the path, and the time when its program began */
	uid_t owner;	 /* that a perf map must have */
	char *build_id;	 /* of a recorded module, else NULL */

	bool is_from_memory; /* the file could not be opened, so `fd` is a copy of what was loaded
			      */

	/* Of a forked process's perf map: the perf map and jitdump that it was forked from, or
	 * NULL. */
	struct module *inherited[2];
	uint64_t forked_ns;
	unsigned generations; /* before it */

	bool is_examined; /* for a runtime */
	struct runtime_image image;
};

struct module_key {
	uint64_t device, inode;
};

struct module_table {
	struct {
		uint64_t key;
		struct module *value;
	} * by_id;
	struct {
		struct module_key key;
		struct module *value;
	} * by_file;
	struct root_table roots;
	struct module_queue unused, open_and_needed, open_but_spare;
	uint64_t last_id;
	size_t open_count, open_limit, unused_count;
	uint64_t copied_bytes; /* of binaries, out of processes */
	bool has_memory_owner;
	uid_t memory_owner;
	uint64_t *dropped_ids; /* of modules that a worker was sent; for the owner to drain */
};

void module_table_init(struct module_table *table);
/* Every reference must have been released. */
void module_table_deinit(struct module_table *table);

/* A new reference. A file that is gone or has changed gives a module with ACCESS_NONE. */
struct module *module_for_mapping(struct module_table *table, pid_t pid, struct root *root,
				  const struct mapping *mapping);
/* These give a new reference to a module of their own, which no other process shares. */
struct module *module_for_jitdump(struct module_table *table, pid_t pid, struct root *root,
				  const struct mapping *mapping);
struct module *module_for_perf_map(struct module_table *table, pid_t pid, struct root *root,
				   pid_t ns_pid, uint64_t began_ns);
struct module *module_for_recording(struct module_table *table, enum module_kind kind,
				    const char *path, const char *build_id);
/*
 * Likewise, but it may fail. The worker parses what anyone may have written, so it only ever gets
 * the memory of one user, who is the first to be asked for.
 */
MUST_CHECK struct error *module_for_memory(struct module_table *table, pid_t pid,
					   const struct runtime_plan *plan, struct module **result);
/* Lets a perf map fall back on what its parent's files, which may be NULL, listed by that time. */
void module_inherit(struct module_table *table, struct module *perf_map, struct module *parents_map,
		    struct module *parents_dump, uint64_t forked_ns);
/* Opens the map if it has appeared: a container's /tmp goes with its last process. */
void module_hold_perf_map(struct module_table *table, struct module *module);
/* If not, its file is closed: that may be a runtime's memory, which should go with its process. */
bool module_is_binary(struct module_table *table, struct module *module);
/* NULL if there is none. */
struct module *module_by_id(struct module_table *table, uint64_t id);
/* Both accept NULL. */
struct module *module_retain(struct module_table *table, struct module *module);
void module_release(struct module_table *table, struct module *module);

void module_mark_sent(struct module_table *table, struct module *module, unsigned generation);
/* A descriptor for the caller, or -1 if the file is no longer what was mapped. */
int module_open(const struct module *module);
