#include "capture/perf_event.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/bytes.h"
#include "base/containers.h"

int perf_event_open(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
	attributes->size = sizeof *attributes;
	attributes->use_clockid = 1;
	attributes->clockid = CLOCK_MONOTONIC;
	return syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

struct error *perf_event_open_each_cpu(struct perf_event_attr *attributes, int **fds)
{
	long online = sysconf(_SC_NPROCESSORS_ONLN), possible = sysconf(_SC_NPROCESSORS_CONF);
	for (int cpu = 0; cpu < MAX(online, possible); cpu++) {
		int fd = perf_event_open(attributes, -1, cpu);
		if (fd >= 0)
			arrput(*fds, fd);
		else if (errno != ENODEV) /* which means offline */
			return error_errno(errno, "cannot open a perf event on CPU %d", cpu);
	}
	return NULL;
}

uint64_t offbeat_period_ns(uint64_t nominal_ns)
{
	enum {
		LEAST_PPM = 40000,
		MOST_PPM = 200000
	};
	double change = (LEAST_PPM + arc4random_uniform(MOST_PPM - LEAST_PPM)) / 1e6;
	return nominal_ns * (arc4random_uniform(2) ? 1 - change : 1 + change);
}

struct error *perf_ring_init(struct perf_ring *ring, int fd, size_t pages)
{
	*ring = (struct perf_ring){ .mapped_bytes = (pages + 1) * sysconf(_SC_PAGESIZE) };
	void *memory = mmap(NULL, ring->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return error_errno(errno, "cannot map a perf event's buffer");
	ring->control = memory;
	return NULL;
}

void perf_ring_deinit(struct perf_ring *ring)
{
	if (ring->control)
		munmap(ring->control, ring->mapped_bytes);
	ring->control = NULL;
}

void perf_ring_take(struct perf_ring *ring, uint8_t **records)
{
	struct perf_event_mmap_page *control = ring->control;
	const uint8_t *data = (uint8_t *)control + control->data_offset;
	uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
	uint64_t size = head - control->data_tail, start = control->data_tail % control->data_size;
	if (!size)
		return;
	uint64_t before_wrap = MIN(size, control->data_size - start);
	put_bytes(records, data + start, before_wrap);
	put_bytes(records, data, size - before_wrap);
	__atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
}
