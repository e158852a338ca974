/*
 * Each process's executable mappings, as snapshots. One that is shared, or that a worker has seen,
 * never changes: whoever holds it sees the mappings of its moment.
 */
#pragma once
#include "symbols/tracker/modules.h"

struct snapshot_region {
	uint64_t start, end, file_offset;
	struct module *module; /* NULL for generated code */
};

struct snapshot {
	uint64_t id; /* never 0, never reused */
	unsigned references;
	unsigned sent_to;		 /* the generation of the last worker that got it, or 0 */
	unsigned offered_to;		 /* the generation of the last that began to get it, or 0 */
	size_t offered_regions;		 /* that one has the modules of so many */
	bool in_backlog;		 /* its size has been counted there once */
	struct snapshot_region *regions; /* sorted and disjoint */
	bool has_generated_code;
	struct module *perf_map, *jitdump, *memory; /* or NULL */
};

struct process_space {
	pid_t key;
	struct snapshot *snapshot; /* NULL while there are no mappings */
	struct root *root;
	bool root_is_current;
	pid_t ns_pid;	   /* 0 until it is identified */
	uint64_t began_ns; /* when its present program did, at the earliest */
};

struct spaces {
	struct module_table modules;
	struct process_space *processes;
	struct snapshot *recorded; /* the last that snapshot_of_recorded() gave */
	uint64_t last_id;
	uint64_t *dropped_ids; /* of snapshots that a worker was sent; for the owner to drain */
};

void spaces_init(struct spaces *spaces);
/* Every snapshot that was taken must have been released. */
void spaces_deinit(struct spaces *spaces);

/* Returns the module of a mapped binary, else NULL. */
struct module *spaces_map(struct spaces *spaces, pid_t pid, const struct mapping *mapping);
/* Lets the worker read the process, which has mapped that runtime. A fork does not inherit it. */
MUST_CHECK struct error *spaces_share_memory(struct spaces *spaces, pid_t pid,
					     const struct runtime_plan *plan);
void spaces_fork(struct spaces *spaces, pid_t parent, pid_t child);
void spaces_identify(struct spaces *spaces, pid_t pid, pid_t ns_pid, uint64_t start_ns);
void spaces_exec(struct spaces *spaces, pid_t pid);
void spaces_exit(struct spaces *spaces, pid_t pid);

/* A new reference, or NULL for a process with no mappings. */
struct snapshot *snapshot_take(struct spaces *spaces, pid_t pid);
/* A new reference to a snapshot of just that module. Consecutive calls for one share it. */
struct snapshot *snapshot_of_recorded(struct spaces *spaces, enum module_kind kind,
				      const char *path, const char *build_id);
/* Both accept NULL. */
bool snapshot_has_generated_code_at(const struct snapshot *snapshot, uint64_t address);
void snapshot_release(struct spaces *spaces, struct snapshot *snapshot);
