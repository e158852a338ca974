#include "capture/polling/sources/perf.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/containers.h"
#include "capture/counters/sampling.h"
#include "capture/polling/sources/perf_samples.h"
#include "capture/polling/threads/discovery.h"
#include "capture/polling/threads/scripts.h"
#include "capture/polling/threads/states.h"

#define FEWEST_RING_PAGES 32

/* What the records of the event of --sample-on are turned into. */
enum {
	RECORD_HIT = 1 << 16,
	RECORD_HITS_LOST,
};

struct task_record {
	struct perf_event_header header;
	uint32_t pid, parent_pid, tid, parent_tid;
	uint64_t time_ns;
};

struct comm_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	char name[];
};

static uint64_t perf_record_time_ns(const struct perf_event_header *header)
{
	const uint64_t *words = (const uint64_t *)header;
	bool is_sample = header->type == PERF_RECORD_SAMPLE || header->type == RECORD_HIT;
	return words[is_sample ? 2 : header->size / sizeof *words - 1];
}

static struct polled_thread *live_thread(struct poller *poller, pid_t tid)
{
	struct polled_thread *thread = hmget(poller->threads, tid);
	return thread && !thread->is_gone ? thread : NULL;
}

static void handle_sample(struct perf_source *source, const struct perf_event_header *header)
{
	struct poller *poller = source->poller;
	struct polled_thread *thread = live_thread(poller, perf_sample_tid(header));
	if (!thread)
		return;
	const struct perf_event_attr *attributes =
		header->type == RECORD_HIT ? &source->hit_attributes : &source->attributes;
	struct perf_sample taken;
	if (!read_perf_sample(header, attributes, thread->process, &taken))
		return;
	AUTO_ARRAY uint8_t *interrupted = NULL;
	add_interrupted_stack(thread->task.tid, poller->options->stack_limit_bytes, &taken.stack,
			      &interrupted);
	touch_rest_of_stack(thread->task.tid, &taken.stack, &thread->copy_end);
	if (header->type == RECORD_HIT) {
		poller->sink->hit(poller->sink->context,
				  &(struct capture_hit){ thread->report.id.key, taken.stack.time_ns,
							 taken.weight, taken.stack, taken.end });
		return;
	}
	thread->explained_ns += taken.weight;
	if (thread->runs_script) {
		keep_native_stack(thread, &taken.stack);
		return;
	}
	sample_running(poller, thread, taken.weight,
		       &(struct capture_sample){ .stack = taken.stack, .end = taken.end });
}

static void handle_fork(struct poller *poller, const struct task_record *record)
{
	const struct polled_thread *parent = live_thread(poller, record->parent_tid);
	struct polled_thread *child = hmget(poller->threads, record->tid);
	if (!child && parent &&
	    (poller->options->descendants || record->pid == record->parent_pid)) {
		struct new_thread new_thread = { .pid = record->pid, .tid = record->tid };
		read_new_thread(&new_thread);
		if (!new_thread.is_there) {
			new_thread.stat = (struct task_stat){ .ppid = record->parent_pid,
							      .start_ns = record->time_ns };
			memcpy(new_thread.stat.name, parent->report.name,
			       sizeof new_thread.stat.name);
		}
		child = add_thread(poller, &new_thread, record->time_ns, record->parent_pid);
		child->process->is_reported_by_perf |= record->pid != record->parent_pid;
	}
	if (child)
		child->perf = PERF_COVERED;
}

static void handle_name(struct poller *poller, const struct comm_record *record)
{
	/* By its process: a thread that execs has the main one's id, which may not be polled yet.
	 */
	struct polled_process *process = hmget(poller->processes, record->pid);
	if (process && (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)) {
		/* It is the only thread now, so its events see all that the process maps. */
		process->is_in_exec = process->is_reported_by_perf = true;
		process->due_ns = 0;
	}
	struct polled_thread *thread = live_thread(poller, record->tid);
	if (!thread)
		return;
	snprintf(thread->report.name, sizeof thread->report.name, "%s", record->name);
	thread->has_news = true;
}

static void handle_exit(struct perf_source *source, const struct task_record *record)
{
	struct poller *poller = source->poller;
	struct polled_thread *thread = live_thread(poller, record->tid);
	struct task_stat stat;
	if (!thread)
		return;
	/* An exec that gains privileges ends the events, and not the thread. */
	if (task_read_stat(&thread->task, &stat) && !stat.is_exiting) {
		thread->perf = PERF_REFUSED;
		thread->process->is_reported_by_perf = false;
		return;
	}
	perf_source_settle(source, thread);
	end_polled(poller, thread, MAX(record->time_ns, thread->seen_ns));
}

/* They must come in order of time. */
static void handle_perf_record(struct perf_source *source, const struct perf_event_header *header)
{
	struct poller *poller = source->poller;
	if (header->type == PERF_RECORD_SAMPLE || header->type == RECORD_HIT) {
		handle_sample(source, header);
		return;
	}
	if (header->type == PERF_RECORD_FORK)
		handle_fork(poller, (const void *)header);
	else if (header->type == PERF_RECORD_COMM)
		handle_name(poller, (const void *)header);
	else if (header->type == PERF_RECORD_EXIT)
		handle_exit(source, (const void *)header);
	else if (header->type == RECORD_HITS_LOST)
		poller_note(poller, LOST_HITS_NOTE);
	else if (header->type == PERF_RECORD_LOST)
		source->lost_records += ((const uint64_t *)header)[2];
	mapping_records_add(&source->mappings, header);
	mapping_records_deliver(&source->mappings, UINT64_MAX, poller->sink);
}

static struct error *explain_refusal(int errnum)
{
	if (errnum != EACCES && errnum != EPERM)
		return error_errno(errnum, "perf events are not available");
	return error_new(
		"no permission to open perf events\n'dwell doctor' says what would allow it.");
}

/* A buffer belongs to an event. These never count, and outlive whatever the target does. */
static struct error *open_buffers(struct cpu_buffer **buffers, size_t pages)
{
	struct perf_event_attr holder = { .type = PERF_TYPE_SOFTWARE,
					  .config = PERF_COUNT_SW_DUMMY,
					  .disabled = 1,
					  .exclude_kernel = 1 };
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
		struct cpu_buffer buffer = { .cpu = cpu, .fd = perf_event_open(&holder, 0, cpu) };
		if (buffer.fd < 0 && errno == ENODEV)
			continue;
		if (buffer.fd < 0)
			return explain_refusal(errno);
		arrput(*buffers, buffer);
		TRY(perf_ring_init(&arrlast(*buffers).ring, buffer.fd, pages));
	}
	return NULL;
}

static void close_buffers(struct cpu_buffer **buffers)
{
	array_each(buffer, *buffers) {
		perf_ring_deinit(&buffer->ring);
		close(buffer->fd);
	}
	arrfree(*buffers);
}

/* Returns whether there will be hits. Their records look the same, but for a period. */
static bool prepare_hits(struct perf_source *source)
{
	const struct kernel_event *event = sampled_event(source->poller->options->counters);
	if (!event)
		return false;
	struct perf_event_attr *hits = &source->hit_attributes;
	*hits = sampling_attributes(source->poller->options);
	hits->sample_type |= source->attributes.sample_type;
	hits->sample_regs_user = source->attributes.sample_regs_user;
	hits->sample_stack_user = source->attributes.sample_stack_user;
	hits->exclude_callchain_user = hits->inherit = hits->disabled = hits->sample_id_all = 1;
	if (source->attributes.exclude_kernel && !happens_in_kernel(event))
		hits->exclude_kernel = hits->exclude_callchain_kernel = hits->exclude_hv = 1;
	AUTO_CLOSE int probe = perf_event_open(hits, 0, -1);
	source->hit_errnum = probe < 0 ? errno : 0;
	return probe >= 0;
}

void perf_source_note_limits(const struct perf_source *source)
{
	const struct kernel_event *event = sampled_event(source->poller->options->counters);
	if (source->hit_errnum)
		note_sampling_refusal(source->poller->sink, event, source->hit_errnum);
	else if (event && source->hit_attributes.exclude_kernel && !event->attr.exclude_kernel)
		poller_note(source->poller,
			    "The stacks of --sample-on leave out what happens in the kernel.");
}

/* Whether the process has run another program, or mapped code, that no drain has told of yet. */
static bool is_behind(void *context, pid_t pid)
{
	struct perf_source *source = context;
	array_each(buffer, source->buffers)
		perf_ring_take(&buffer->ring, &source->records);
	while (source->scanned_bytes < arrlenu(source->records)) {
		const struct perf_event_header *header =
			(const void *)(source->records + source->scanned_bytes);
		if (changes_code(header))
			arrput(source->changed, *(const pid_t *)(header + 1));
		source->scanned_bytes += header->size;
	}
	array_each(changed, source->changed)
		if (*changed == pid)
			return true;
	return false;
}

struct error *perf_source_init(struct perf_source *source, struct poller *poller)
{
	*source = (struct perf_source){ .poller = poller };
	struct perf_event_attr *attributes = &source->attributes;
	/* Inherited events keep their period, so it can be chosen only once. */
	*attributes =
		cpu_clock_attributes(offbeat_period_ns(NS_PER_S / poller->options->frequency_hz),
				     poller->options->stack_limit_bytes);
	attributes->inherit = attributes->task = 1;
	mapping_records_request(attributes);
	int errnum = fit_to_privileges(attributes);
	if (errnum)
		return explain_refusal(errnum);
	poller->samples_running = true;
	poller->source = source;
	poller->is_source_behind = is_behind;

	bool has_hits = prepare_hits(source);

	/* As large as the limit on locked memory allows. */
	size_t pages = MOST_RING_PAGES;
	while (pages * sysconf(_SC_PAGESIZE) * sysconf(_SC_NPROCESSORS_CONF) <
	       poller->options->buffer_bytes)
		pages *= 2;
	for (;; pages /= 2) {
		struct error *error = open_buffers(&source->buffers, pages);
		if (!error && has_hits)
			error = open_buffers(&source->hit_buffers, pages);
		if (!error || pages == FEWEST_RING_PAGES)
			return error;
		error_destroy(error);
		close_buffers(&source->buffers);
		close_buffers(&source->hit_buffers);
	}
}

void perf_source_deinit(struct perf_source *source)
{
	array_each(fd, source->fds)
		close(*fd);
	arrfree(source->fds);
	close_buffers(&source->buffers);
	close_buffers(&source->hit_buffers);
	arrfree(source->records);
	arrfree(source->changed);
	mapping_records_deinit(&source->mappings);
}

static bool open_events(struct perf_source *source, struct perf_event_attr attributes,
			const struct cpu_buffer *buffers, pid_t tid, bool from_exec)
{
	attributes.disabled = attributes.enable_on_exec = from_exec;
	array_each(buffer, buffers) {
		int fd = perf_event_open(&attributes, tid, buffer->cpu);
		if (fd < 0)
			return false;
		ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->fd);
		arrput(source->fds, fd);
		source->poller->spare_fds--;
	}
	return true;
}

void perf_source_cover(struct perf_source *source, struct polled_thread *thread, bool from_exec)
{
	struct poller *poller = source->poller;
	if (thread->perf != PERF_NOT_TRIED)
		return;
	thread->perf = PERF_REFUSED;
	if (poller->spare_fds < arrlen(source->buffers) + arrlen(source->hit_buffers)) {
		poller_note(poller,
			    "Some threads have no on-CPU stacks: each takes a file for each "
			    "CPU. Raise 'ulimit -Hn'.");
		return;
	}
	pid_t tid = thread->task.tid;
	if (!open_events(source, source->attributes, source->buffers, tid, from_exec))
		return;
	if (!open_events(source, source->hit_attributes, source->hit_buffers, tid, from_exec) &&
	    errno != ESRCH)
		poller_note(poller, "Some threads lack the stacks of --sample-on.");
	thread->perf = PERF_COVERED;
	thread->explained_ns = thread->seen.running_ns;
	thread->process->is_reported_by_perf |= from_exec;
}

void perf_source_close_finished(struct perf_source *source)
{
	for (ptrdiff_t i = arrlen(source->fds); i--;) {
		struct pollfd event = { .fd = source->fds[i] };
		if (poll(&event, 1, 0) == 1 && (event.revents & POLLHUP)) {
			close(event.fd);
			arrdelswap(source->fds, i);
			source->poller->spare_fds++;
		}
	}
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(perf_record_time_ns(*(const struct perf_event_header *const *)a),
		       perf_record_time_ns(*(const struct perf_event_header *const *)b));
}

/* Gives the records types of our own, which say where they came from. */
static void take_hits(struct perf_source *source)
{
	size_t at = arrlenu(source->records);
	array_each(buffer, source->hit_buffers)
		perf_ring_take(&buffer->ring, &source->records);
	while (at < arrlenu(source->records)) {
		struct perf_event_header *header = (void *)(source->records + at);
		if (header->type == PERF_RECORD_SAMPLE)
			header->type = RECORD_HIT;
		else if (header->type == PERF_RECORD_LOST || header->type == PERF_RECORD_THROTTLE)
			header->type = RECORD_HITS_LOST;
		at += header->size;
	}
}

void perf_source_drain(struct perf_source *source)
{
	/* What came after this may follow from a record in a buffer that was read already. */
	uint64_t complete_until_ns = source->drained_ns = monotonic_ns();
	array_each(buffer, source->buffers)
		perf_ring_take(&buffer->ring, &source->records);
	take_hits(source);
	AUTO_ARRAY const struct perf_event_header **headers = NULL;
	for (size_t at = 0; at < arrlenu(source->records); at += arrlast(headers)->size)
		arrput(headers, (const void *)(source->records + at));
	array_sort(headers, by_time);

	AUTO_ARRAY uint8_t *later = NULL;
	array_each(header, headers) {
		if (perf_record_time_ns(*header) > complete_until_ns)
			put_bytes(&later, *header, (*header)->size);
		else
			handle_perf_record(source, *header);
	}
	array_clear(source->records);
	put_bytes(&source->records, later, arrlenu(later));
	source->scanned_bytes = 0;
	array_clear(source->changed);
}

void perf_source_settle(struct perf_source *source, struct polled_thread *thread)
{
	uint64_t period_ns = source->attributes.sample_period;
	if (thread->runs_script)
		thread->explained_ns = thread->seen.running_ns;
	/* Its samples since the last drain are still to come. */
	uint64_t covered_ns =
		thread->explained_ns + (thread->seen_ns - MIN(thread->seen_ns, source->drained_ns));
	/* Each CPU's timer may be up to a period short of its next tick, so a little is no sign. */
	if (thread->perf != PERF_COVERED || thread->is_gone ||
	    thread->seen.running_ns < covered_ns + 4 * period_ns)
		return;
	uint64_t missing_ns = thread->seen.running_ns - covered_ns;
	uint64_t lost = MIN(missing_ns / period_ns, source->lost_records);
	source->lost_records -= lost;
	thread->report.totals.lost_samples += lost;
	thread->report.totals.lost_ns[STATE_RUNNING] += lost * period_ns;
	thread->explained_ns += lost * period_ns;
	if (lost || !source->attributes.exclude_kernel || !thread->has_system_time)
		return;

	thread->explained_ns += missing_ns;
	sample_running(source->poller, thread, missing_ns,
		       &(struct capture_sample){ .stack.time_ns = thread->seen_ns - missing_ns / 2,
						 .end = STACK_IN_KERNEL });
}
