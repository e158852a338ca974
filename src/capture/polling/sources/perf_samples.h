/* Stacks from perf's cpu-clock: how to ask for them, how to read them, and taking just one. */
#pragma once
#include "capture/perf_event.h"
#include "capture/polling/threads/poller.h"

/* The event starts disabled. */
struct perf_event_attr cpu_clock_attributes(uint64_t period_ns, uint32_t stack_limit_bytes);
/* Leaves out the kernel if this user may not sample it. Returns an errno if that is no help. */
int fit_to_privileges(struct perf_event_attr *attributes);

struct perf_sample {
	struct stack_copy stack; /* points into the record */
	enum stack_end end;
	uint64_t weight;
};

pid_t perf_sample_tid(const struct perf_event_header *header);
/* `attributes` are those of its event, with the fields of cpu_clock_attributes(). */
bool read_perf_sample(const struct perf_event_header *header,
		      const struct perf_event_attr *attributes,
		      const struct polled_process *process, struct perf_sample *sample);

/* An event that takes one thread's stack as soon as that has run for a moment, and no more. */
struct single_sample {
	int fd;
	struct perf_ring ring;
};

/* False, with errno set, if it is refused or there is no room for it. There is then no deinit. */
bool single_sample_init(struct single_sample *single, struct perf_event_attr attributes, pid_t tid);
void single_sample_deinit(struct single_sample *single);
/* False if it has not come yet. */
bool single_sample_take(struct single_sample *single, const struct polled_process *process,
			struct taken_stack *stack);
