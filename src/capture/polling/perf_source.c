#include "capture/polling/perf_source.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/containers.h"
#include "capture/counters/sampling.h"
#include "capture/polling/arch.h"
#include "capture/polling/perf_records.h"
#include "capture/polling/polling.h"

#define MOST_STACK_BYTES (60 << 10) /* a record has a 16-bit size */
#define FEWEST_RING_PAGES 32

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
	const struct kernel_event *event = sampled_event(source->watch->options->counters);
	if (!event)
		return false;
	struct perf_event_attr *hits = &source->hit_attributes;
	*hits = sampling_attributes(source->watch->options);
	hits->sample_type |= SAMPLE_FIELDS;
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
	const struct kernel_event *event = sampled_event(source->watch->options->counters);
	if (source->hit_errnum)
		note_sampling_refusal(source->watch->sink, event, source->hit_errnum);
	else if (event && source->hit_attributes.exclude_kernel && !event->attr.exclude_kernel)
		watch_note(source->watch,
			   "The stacks of --sample-on leave out what happens in the kernel.");
}

struct error *perf_source_init(struct perf_source *source, struct watch *watch)
{
	*source = (struct perf_source){ .watch = watch };
	struct perf_event_attr *attributes = &source->attributes;
	*attributes = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		/* Inherited events keep their period, so it can be chosen only once. */
		.sample_period = offbeat_period_ns(NS_PER_S / watch->options->frequency_hz),
		.sample_type = SAMPLE_FIELDS,
		.sample_regs_user = perf_register_mask,
		.sample_stack_user = MIN(watch->options->stack_limit_bytes, MOST_STACK_BYTES) & ~7U,
		.exclude_callchain_user = 1,
		.inherit = 1,
		.task = 1,
		.disabled = 1,
	};
	mapping_records_request(attributes);
	AUTO_CLOSE int probe = perf_event_open(attributes, 0, -1);
	if (probe < 0) {
		attributes->exclude_kernel = attributes->exclude_callchain_kernel = 1;
		attributes->exclude_hv = 1;
		probe = perf_event_open(attributes, 0, -1);
		if (probe < 0)
			return explain_refusal(errno);
	}

	bool has_hits = prepare_hits(source);

	/* As large as the limit on locked memory allows. */
	size_t pages = MOST_RING_PAGES;
	while (pages * sysconf(_SC_PAGESIZE) * sysconf(_SC_NPROCESSORS_CONF) <
	       watch->options->buffer_bytes)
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
		source->watch->spare_fds--;
	}
	return true;
}

void perf_source_cover(struct perf_source *source, struct polled_thread *thread, bool from_exec)
{
	struct watch *watch = source->watch;
	if (thread->perf != PERF_NOT_TRIED)
		return;
	thread->perf = PERF_REFUSED;
	if (watch->spare_fds < arrlen(source->buffers) + arrlen(source->hit_buffers)) {
		watch_note(watch, "Some threads have no on-CPU stacks: each takes a file for each "
				  "CPU. Raise 'ulimit -Hn'.");
		return;
	}
	pid_t tid = thread->task.tid;
	if (!open_events(source, source->attributes, source->buffers, tid, from_exec))
		return;
	if (!open_events(source, source->hit_attributes, source->hit_buffers, tid, from_exec) &&
	    errno != ESRCH)
		watch_note(watch, "Some threads lack the stacks of --sample-on.");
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
			source->watch->spare_fds++;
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
	uint64_t complete_until_ns = monotonic_ns();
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

bool perf_source_is_behind(struct perf_source *source, pid_t pid)
{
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

void perf_source_settle(struct perf_source *source, struct polled_thread *thread)
{
	uint64_t period_ns = source->attributes.sample_period;
	/* Each CPU's timer may be up to a period short of its next tick, so a little is no sign. */
	if (thread->perf != PERF_COVERED || thread->is_gone ||
	    thread->seen.running_ns < thread->explained_ns + 4 * period_ns)
		return;
	uint64_t missing_ns = thread->seen.running_ns - thread->explained_ns;
	uint64_t lost = MIN(missing_ns / period_ns, source->lost_records);
	source->lost_records -= lost;
	thread->report.totals.lost_samples += lost;
	thread->report.totals.lost_ns[STATE_RUNNING] += lost * period_ns;
	thread->explained_ns += lost * period_ns;
	if (lost || !source->attributes.exclude_kernel || !thread->has_system_time)
		return;

	thread->explained_ns += missing_ns;
	struct capture_sample sample = {
		.thread_key = thread->report.id.key,
		.times = { { .start_ns = thread->seen_ns,
			     .threshold_ns = missing_ns,
			     .state = STATE_RUNNING } },
		.time_count = 1,
		.end = STACK_IN_KERNEL,
	};
	source->watch->sink->sample(source->watch->sink->context, &sample);
}
