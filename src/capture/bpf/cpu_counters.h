/* The perf events on each CPU that the BPF programs count with, and take stacks on. */
#pragma once
#include "capture/bpf/programs.h"

struct cpu_counters {
	struct counting_settings settings;
	struct cpu_counter {
		uint32_t index; /* in the programs' array */
		int fd;
	} * counters; /* stb_ds arrays */
	int *sampler_fds;
	int sampler_errnum; /* why the sampled event gives no stacks, or 0 */
};

/* Opens the plan's events, and fills in its refusals. */
void cpu_counters_init(struct cpu_counters *counters, const struct capture_options *options);
void cpu_counters_deinit(struct cpu_counters *counters);

MUST_CHECK struct error *cpu_counters_connect(const struct cpu_counters *counters,
					      const struct programs *programs);
/* Interrupts each CPU, to bring the tally of the thread that runs there up to date. */
void cpu_counters_flush(const struct cpu_counters *counters, const struct programs *programs);

void cpu_counters_deliver(const struct cpu_counters *counters, uint64_t thread_key,
			  const struct stretch *stretch, bool is_turn,
			  const struct capture_sink *sink);
