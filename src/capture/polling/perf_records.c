#include "capture/polling/perf_records.h"

#include "base/containers.h"
#include "capture/counters/sampling.h"
#include "capture/polling/arch.h"
#include "capture/polling/polling.h"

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

uint64_t perf_record_time_ns(const struct perf_event_header *header)
{
	const uint64_t *words = (const uint64_t *)header;
	bool is_sample = header->type == PERF_RECORD_SAMPLE || header->type == RECORD_HIT;
	return words[is_sample ? 2 : header->size / sizeof *words - 1];
}

static struct polled_thread *live_thread(struct watch *watch, pid_t tid)
{
	struct polled_thread *thread = hmget(watch->threads, tid);
	return thread && !thread->is_gone ? thread : NULL;
}

static void read_stack_memory(struct byte_reader *record, struct stack_copy *stack)
{
	uint64_t room = read_u64(record), sp = stack->registers[REGISTER_SP];
	const uint8_t *bytes = read_bytes(record, room);
	uint64_t size = room ? read_u64(record) : 0;
	stack->cut_at_limit = size == room;
	if (stack->initial_sp >= sp && stack->initial_sp - sp < size) {
		size = MIN(size, stack->initial_sp - sp + 16); /* beyond lies the environment */
		stack->cut_at_limit = false;
	}
	stack->segments[0] = (struct stack_segment){ sp, size, bytes };
}

/* A thread is preempted where it runs, so this stack stands for that waiting too. */
static void add_running_sample(struct perf_source *source, struct polled_thread *thread,
			       struct capture_sample *sample)
{
	struct drawn_time time = { .start_ns = sample->stack.time_ns,
				   .threshold_ns = source->attributes.sample_period,
				   .state = STATE_RUNNING };
	sample->thread_key = thread->report.id.key;
	sample->times[sample->time_count++] = time;
	if (thread->owed_runnable_ns) {
		time.threshold_ns = thread->owed_runnable_ns;
		time.state = STATE_RUNNABLE;
		sample->times[sample->time_count++] = time;
	}
	thread->owed_runnable_ns = 0;
	thread->explained_ns += source->attributes.sample_period;
	source->watch->sink->sample(source->watch->sink->context, sample);
}

static void handle_sample(struct perf_source *source, const struct perf_event_header *header)
{
	struct byte_reader record = byte_reader_of(header + 1, header->size - sizeof *header);
	read_u32(&record);
	struct polled_thread *thread = live_thread(source->watch, read_u32(&record));
	if (!thread)
		return;
	const struct polled_process *process = thread->process;
	struct capture_sample sample = {
		.stack = { .time_ns = read_u64(&record),
			   .initial_sp = process->is_in_exec ? 0 : process->initial_sp }
	};
	const struct perf_event_attr *hits = &source->hit_attributes;
	uint64_t weight =
		header->type == RECORD_HIT && hits->freq ? read_u64(&record) : hits->sample_period;
	uint64_t depth = read_u64(&record);
	const uint64_t *addresses = (const void *)read_bytes(&record, depth * sizeof *addresses);
	if (depth > 1) { /* the first says that the kernel's follow */
		sample.stack.kernel_addresses = addresses + 1;
		sample.stack.kernel_depth = depth - 1;
	}
	bool in_kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	sample.end = registers_from_perf(&record, in_kernel, &sample.stack);
	read_stack_memory(&record, &sample.stack);
	if (!sample.end && in_kernel && !sample.stack.segments[0].size) {
		sample.end = process->is_in_exec ? STACK_IN_EXEC : STACK_IN_EXIT;
		sample.stack.known_registers = 0;
	}
	if (record.failed)
		return;
	const struct capture_sink *sink = source->watch->sink;
	if (header->type == RECORD_HIT)
		sink->hit(sink->context,
			  &(struct capture_hit){ thread->report.id.key, sample.stack.time_ns,
						 weight, sample.stack, sample.end });
	else
		add_running_sample(source, thread, &sample);
}

static void handle_fork(struct watch *watch, const struct task_record *record)
{
	const struct polled_thread *parent = live_thread(watch, record->parent_tid);
	struct polled_thread *child = hmget(watch->threads, record->tid);
	if (!child && parent &&
	    (watch->options->descendants || record->pid == record->parent_pid)) {
		struct newcomer newcomer = { .pid = record->pid, .tid = record->tid };
		read_newcomer(&newcomer);
		if (!newcomer.is_there) {
			newcomer.stat = (struct task_stat){ .ppid = record->parent_pid,
							    .start_ns = record->time_ns };
			memcpy(newcomer.stat.name, parent->report.name, sizeof newcomer.stat.name);
		}
		child = watch_add(watch, &newcomer, record->time_ns, record->parent_pid);
		child->process->is_reported_by_perf |= record->pid != record->parent_pid;
	}
	if (child)
		child->perf = PERF_COVERED;
}

static void handle_name(struct watch *watch, const struct comm_record *record)
{
	/* By its process: a thread that execs has the main one's id, which may not be watched yet.
	 */
	struct polled_process *process = hmget(watch->processes, record->pid);
	if (process && (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)) {
		/* It is the only thread now, so its events see all that the process maps. */
		process->is_in_exec = process->is_reported_by_perf = true;
		process->due_ns = 0;
	}
	struct polled_thread *thread = live_thread(watch, record->tid);
	if (!thread)
		return;
	snprintf(thread->report.name, sizeof thread->report.name, "%s", record->name);
	thread->has_news = true;
}

static void handle_exit(struct perf_source *source, const struct task_record *record)
{
	struct watch *watch = source->watch;
	struct polled_thread *thread = live_thread(watch, record->tid);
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
	end_polled(watch, thread, MAX(record->time_ns, thread->seen_ns));
}

void handle_perf_record(struct perf_source *source, const struct perf_event_header *header)
{
	struct watch *watch = source->watch;
	if (header->type == PERF_RECORD_SAMPLE || header->type == RECORD_HIT) {
		handle_sample(source, header);
		return;
	}
	if (header->type == PERF_RECORD_FORK)
		handle_fork(watch, (const void *)header);
	else if (header->type == PERF_RECORD_COMM)
		handle_name(watch, (const void *)header);
	else if (header->type == PERF_RECORD_EXIT)
		handle_exit(source, (const void *)header);
	else if (header->type == RECORD_HITS_LOST)
		watch_note(watch, LOST_HITS_NOTE);
	else if (header->type == PERF_RECORD_LOST)
		source->lost_records += ((const uint64_t *)header)[2];
	mapping_records_add(&source->mappings, header);
	mapping_records_deliver(&source->mappings, UINT64_MAX, watch->sink);
}
