#include "capture/bpf/cpu_clock.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/containers.h"
#include "capture/perf_event.h"

#define PERIODS_PER_CHANGE 24

struct error *cpu_clock_init(struct cpu_clock *clock, uint32_t frequency_hz, int program_fd,
			     uint64_t *current_period_ns)
{
	*clock = (struct cpu_clock){ .period_ns = NS_PER_S / frequency_hz,
				     .current_period_ns = current_period_ns };
	*current_period_ns = clock->period_ns;
	clock->next_change_ns = monotonic_ns() + PERIODS_PER_CHANGE * clock->period_ns;
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_CPU_CLOCK,
					      .sample_period = clock->period_ns,
					      .exclude_idle = 1,
					      .disabled = 1 };
	TRY(perf_event_open_each_cpu(&attributes, &clock->fds));
	array_each(fd, clock->fds)
		if (ioctl(*fd, PERF_EVENT_IOC_SET_BPF, program_fd) < 0 ||
		    ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
			return error_errno(errno, "cannot start the sampling timer");
	return NULL;
}

void cpu_clock_deinit(struct cpu_clock *clock)
{
	array_each(fd, clock->fds)
		close(*fd);
	arrfree(clock->fds);
}

void cpu_clock_vary(struct cpu_clock *clock, uint64_t now_ns, uint32_t thinning)
{
	if (now_ns < clock->next_change_ns)
		return;
	uint64_t mean_ns = clock->period_ns * thinning, period_ns = offbeat_period_ns(mean_ns);
	/* A change interrupts each CPU, so a large machine has fewer. */
	clock->next_change_ns =
		now_ns + MAX(PERIODS_PER_CHANGE * mean_ns, arrlenu(clock->fds) * NS_PER_MS);
	*clock->current_period_ns = period_ns;
	array_each(fd, clock->fds)
		ioctl(*fd, PERF_EVENT_IOC_PERIOD, &period_ns);
}
