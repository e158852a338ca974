/* Opening perf events, and reading their buffers. */
#pragma once
#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* The system call, with close-on-exec. Times are on CLOCK_MONOTONIC. */
int perf_event_open(struct perf_event_attr *attributes, pid_t tid, int cpu);
/* For all processes. Appends a descriptor for each online CPU to an stb_ds array. */
MUST_CHECK struct error *perf_event_open_each_cpu(struct perf_event_attr *attributes, int **fds);

/* A random period near the nominal one, but clear of it: programs favour round rates. */
uint64_t offbeat_period_ns(uint64_t nominal_ns);

struct perf_ring {
	struct perf_event_mmap_page *control;
	size_t mapped_bytes;
};

/* `pages` is a power of two. Borrows the descriptor. Deinit even after a failure. */
MUST_CHECK struct error *perf_ring_init(struct perf_ring *ring, int fd, size_t pages);
void perf_ring_deinit(struct perf_ring *ring);
/* Moves the records that are there to the end of an stb_ds array. */
void perf_ring_take(struct perf_ring *ring, uint8_t **records);
