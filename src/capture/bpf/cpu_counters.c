#include "capture/bpf/cpu_counters.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/ioctl.h>

#include "base/containers.h"
#include "capture/counters/refusal.h"
#include "capture/counters/sampling.h"
#include "capture/perf_event.h"

/* Some builds of Linux 6.12 lack the helper. */
static bool programs_can_read_times(void)
{
	AUTO_CLOSE int map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, NULL, 4, 4, 1, NULL);
	const int size = sizeof(struct reading);
	const struct bpf_insn call[] = {
		{ BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, .imm = map },
		{ 0 },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_2, .imm = 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_3, BPF_REG_10, .imm = 0 },
		{ BPF_ALU64, BPF_REG_3, .imm = -size }, /* an addition */
		{ BPF_ALU64 | BPF_MOV, BPF_REG_4, .imm = size },
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_perf_event_read_value },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual MIT/GPL",
					       call, COUNT_OF(call), NULL);
	return program >= 0;
}

/* A pinned event that finds no room on the PMU opens, but reads as an empty file. */
static int open_on_cpu(struct perf_event_attr *attributes, int cpu)
{
	uint64_t value;
	int fd = perf_event_open(attributes, -1, cpu);
	if (fd < 0 || !attributes->pinned || read(fd, &value, sizeof value))
		return fd;
	close(fd);
	errno = ENOSPC;
	return -1;
}

/* By CPU, with -1 for one that is offline or of another sort. Returns an errno, or 0. */
static int open_on_each_cpu(struct perf_event_attr attributes, int **fds)
{
	int errnum = 0;
	bool has_any = false, has_failed = false;
	for (int cpu = 0; cpu < libbpf_num_possible_cpus() && !has_failed; cpu++) {
		int fd = open_on_cpu(&attributes, cpu);
		if (fd < 0 && (errno != ENODEV || !errnum))
			errnum = errno;
		has_any |= fd >= 0;
		has_failed = fd < 0 && errno != ENODEV && errno != ENOENT;
		arrput(*fds, fd);
	}
	if (has_any && !has_failed)
		return 0;
	array_each(fd, *fds)
		cleanup_close(fd);
	arrfree(*fds);
	return errnum;
}

static void open_event(struct cpu_counters *counters, struct kernel_event *event, uint32_t index)
{
	struct counting_settings *settings = &counters->settings;
	/* The kernel counts these two in mid-switch, where they would go to the wrong thread. */
	if (is_software_event(event, PERF_COUNT_SW_CONTEXT_SWITCHES) &&
	    !event->attr.exclude_kernel) {
		settings->switches |= 1U << index;
		return;
	}
	if (is_software_event(event, PERF_COUNT_SW_CPU_MIGRATIONS) && !event->attr.exclude_kernel) {
		settings->migrations |= 1U << index;
		return;
	}
	AUTO_ARRAY int *fds = NULL;
	struct perf_event_attr attributes = event->attr;
	attributes.pinned = !settings->has_times; /* multiplexing would go unnoticed */
	int errnum = open_on_each_cpu(attributes, &fds);
	if (errnum) {
		event->refusal = explain_refusal(event, errnum);
		return;
	}
	settings->read |= 1U << index;
	settings->may_multiplex |= event->attr.type != PERF_TYPE_SOFTWARE;
	for (uint32_t cpu = 0; cpu < arrlenu(fds); cpu++)
		if (fds[cpu] >= 0)
			arrput(counters->counters,
			       ((struct cpu_counter){ cpu * settings->events + index, fds[cpu] }));
}

static void open_sampler(struct cpu_counters *counters, const struct capture_options *options)
{
	struct perf_event_attr attributes = sampling_attributes(options);
	attributes.disabled = 1;
	counters->sampler_errnum = open_on_each_cpu(attributes, &counters->sampler_fds);
	counters->settings.has_hits = !counters->sampler_errnum;
	counters->settings.hits_are_of_tracepoint = attributes.type == PERF_TYPE_TRACEPOINT;
	counters->settings.hit_period = attributes.freq ? 0 : attributes.sample_period;
}

void cpu_counters_init(struct cpu_counters *counters, const struct capture_options *options)
{
	*counters = (struct cpu_counters){ 0 };
	struct counter_plan *plan = options->counters;
	if (!plan)
		return;
	struct counting_settings *settings = &counters->settings;
	settings->events = arrlenu(plan->events);
	settings->has_times = settings->events && programs_can_read_times();
	settings->by_turn = options->timeline == TIMELINE_FULL;
	for (uint32_t i = 0; i < settings->events; i++)
		open_event(counters, &plan->events[i], i);
	if (!(settings->read | settings->switches | settings->migrations))
		settings->events = 0;
	if (sampled_event(plan))
		open_sampler(counters, options);
}

void cpu_counters_deinit(struct cpu_counters *counters)
{
	array_each(counter, counters->counters)
		close(counter->fd);
	arrfree(counters->counters);
	array_each(fd, counters->sampler_fds)
		cleanup_close(fd);
	arrfree(counters->sampler_fds);
}

struct error *cpu_counters_connect(const struct cpu_counters *counters,
				   const struct programs *programs)
{
	array_each(counter, counters->counters)
		if (bpf_map_update_elem(programs->counted_events_fd, &counter->index, &counter->fd,
					BPF_ANY) < 0)
			return error_errno(errno, "cannot give a counter to the BPF programs");
	bool is_tracepoint = counters->settings.hits_are_of_tracepoint;
	int program = is_tracepoint ? programs->tracepoint_hit_fd : programs->hit_fd;
	array_each(fd, counters->sampler_fds) {
		if (*fd < 0)
			continue;
		if (ioctl(*fd, PERF_EVENT_IOC_SET_BPF, program) < 0 ||
		    ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
			return error_errno(errno, "cannot take stacks on that event");
		if (is_tracepoint)
			break; /* its program runs on every CPU */
	}
	return NULL;
}

void cpu_counters_flush(const struct cpu_counters *counters, const struct programs *programs)
{
	for (int cpu = 0; counters->settings.events && cpu < libbpf_num_possible_cpus(); cpu++) {
		LIBBPF_OPTS(bpf_test_run_opts, there, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);
		bpf_prog_test_run_opts(programs->flush_fd, &there); /* fails if it is offline */
	}
}

void cpu_counters_deliver(const struct cpu_counters *counters, uint64_t thread_key,
			  const struct stretch *stretch, bool is_turn,
			  const struct capture_sink *sink)
{
	struct observed_counts counts = {
		.thread_key = thread_key,
		.start_ns = stretch->start_ns,
		.duration_ns = MAX(stretch->end_ns, stretch->start_ns) - stretch->start_ns,
		.missed = stretch->missed,
		.is_turn = is_turn,
	};
	for (uint32_t event = 0; event < counters->settings.events; event++)
		counts_add_gain(&counts, event, stretch->gains[event]);
	sink->counts(sink->context, &counts);
}
