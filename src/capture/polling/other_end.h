/* Searches the descriptors of the processes that we may read for the other end of a channel. */
#pragma once
#include <stdint.h>
#include <sys/types.h>

struct other_end {
	const char *link; /* as /proc spells it: "pipe:[7]" */
	mode_t access;	  /* S_IRUSR or S_IWUSR: how it must be open */
};

/*
 * The process with the pid nearest to `pid` that has it; else `pid` itself if that has; else 0.
 * Relatives have near pids, so the search can give up after about `most_cpu_ns`.
 */
pid_t find_other_end(pid_t pid, const struct other_end *end, uint64_t most_cpu_ns);
