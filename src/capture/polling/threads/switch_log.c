#include "capture/polling/threads/switch_log.h"

#include "base/containers.h"

#define RING_PAGES 2
#define CROWDED_NS NS_PER_MS /* of waiting for a CPU in one interval */
/* With less running for each switch, the records would slow the thread noticeably. */
#define LEAST_RUN_NS (50 * NS_PER_US)
#define FEW_SWITCHES 16
#define RESERVED_FDS 256 /* for the stacks, which matter more */

void switch_log_close(struct switch_log *log, long *spare_fds)
{
	if (!log->ring.control)
		return;
	perf_ring_deinit(&log->ring);
	close(log->fd);
	++*spare_fds;
	*log = (struct switch_log){ 0 };
}

static void open_log(struct switch_log *log, pid_t tid, long *spare_fds)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY,
					      .sample_type = PERF_SAMPLE_TIME,
					      .sample_id_all = 1,
					      .context_switch = 1,
					      .exclude_kernel = 1 };
	AUTO_CLOSE int fd = perf_event_open(&attributes, tid, -1);
	AUTO_ERROR struct error *error = fd < 0 ? NULL : perf_ring_init(&log->ring, fd, RING_PAGES);
	log->is_refused = fd < 0 || error;
	if (log->is_refused)
		return;
	log->fd = take_fd(&fd);
	--*spare_fds;
}

/* Returns whether every wait that has ended since the last call is known from its start. */
static bool read_log(struct switch_log *log)
{
	AUTO_ARRAY uint8_t *records = NULL;
	perf_ring_take(&log->ring, &records);
	bool is_whole = log->is_whole;
	const struct perf_event_header *header;
	for (size_t at = 0; at < arrlenu(records); at += header->size) {
		header = (const void *)(records + at);
		uint64_t time_ns = *(const uint64_t *)(header + 1);
		log->is_whole = header->type == PERF_RECORD_SWITCH; /* and not a loss */
		is_whole &= log->is_whole;
		if (log->is_whole && log->preempted_since_ns)
			log->preempted_ns += less(time_ns, log->preempted_since_ns);
		bool is_preempted =
			log->is_whole && (header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
		log->preempted_since_ns = is_preempted ? time_ns : 0;
	}
	return is_whole;
}

void switch_log_explain(struct switch_log *log, pid_t tid, struct interval *interval,
			const struct switch_history *history, long *spare_fds)
{
	if (interval->slices > FEW_SWITCHES + interval->running_ns / LEAST_RUN_NS) {
		switch_log_close(log, spare_fds);
	} else if (!log->ring.control) {
		if (interval->runnable_ns > CROWDED_NS && !log->is_refused &&
		    *spare_fds > RESERVED_FDS)
			open_log(log, tid, spare_fds);
	} else if (read_log(log)) {
		/* A wait that ended after the totals were read is left for the next interval. */
		uint64_t preempted_ns = MIN(log->preempted_ns, interval->runnable_ns);
		log->preempted_ns -= preempted_ns;
		interval->woken_ns = interval->runnable_ns - preempted_ns;
		interval->preempted_ns = history->may_be_yielding ? 0 : preempted_ns;
	} else {
		log->preempted_ns = 0;
	}
}
