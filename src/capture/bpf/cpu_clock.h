/* A timer on each CPU, which runs a BPF program. Events of a task's own miss short tasks. */
#pragma once
#include <stdint.h>

#include "base/error.h"

struct cpu_clock {
	int *fds; /* stb_ds array */
	uint64_t period_ns, next_change_ns;
	uint64_t *current_period_ns; /* where the program reads it */
};

/* Deinit even after a failure. */
MUST_CHECK struct error *cpu_clock_init(struct cpu_clock *clock, uint32_t frequency_hz,
					int program_fd, uint64_t *current_period_ns);
void cpu_clock_deinit(struct cpu_clock *clock);

/* Now and then picks a new period near the nominal one, so that no program stays in step. */
void cpu_clock_vary(struct cpu_clock *clock, uint64_t now_ns, uint32_t thinning);
