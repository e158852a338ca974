/*
 * On-CPU stacks from perf events that threads pass on to those they start. The same events tell of
 * forks, execs, mappings and exits, however brief.
 */
#pragma once
#include "capture/mapping_records.h"
#include "capture/perf_event.h"
#include "capture/polling/threads/poller.h"

/* The size of each CPU's buffer, where the limit on locked memory allows it. */
#define MOST_RING_PAGES 512

struct perf_source {
	struct poller *poller;
	struct perf_event_attr attributes, hit_attributes;
	int hit_errnum; /* why the sampled event gives no stacks, or 0 */
	struct cpu_buffer {
		int cpu, fd;
		struct perf_ring ring;
	} * buffers, *hit_buffers; /* stb_ds arrays; the latter for --sample-on */
	int *fds;	      /* they stay open for the sake of the threads that inherited them */
	uint8_t *records;     /* taken from the buffers, and not yet due */
	size_t scanned_bytes; /* of those */
	pid_t *changed;	      /* stb_ds array: whose execs and mappings are among them */
	struct mapping_records mappings;
	uint64_t lost_records; /* that no thread has been charged with yet */
	uint64_t drained_ns;
};

/* Fails if this user may not have perf events. Deinit even after a failure. */
MUST_CHECK struct error *perf_source_init(struct perf_source *source, struct poller *poller);
void perf_source_deinit(struct perf_source *source);
/* Tells what --sample-on will lack. */
void perf_source_note_limits(const struct perf_source *source);

/* It takes a descriptor for each CPU, so this is for threads that are seen to run. */
void perf_source_cover(struct perf_source *source, struct polled_thread *thread, bool from_exec);
/* Frees the descriptors of threads that are gone, with all their heirs. */
void perf_source_close_finished(struct perf_source *source);
void perf_source_drain(struct perf_source *source);
/* Accounts for the thread's running time that gave no samples: lost, or in the kernel. */
void perf_source_settle(struct perf_source *source, struct polled_thread *thread);
