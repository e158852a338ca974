#include "capture/polling/threads/program.h"

#include "base/clock.h"
#include "base/containers.h"
#include "target/proc.h"

/* Reading a process's mappings may take one part in this many of the time. */
#define MAP_READING_SHARE 20

struct known_mapping {
	uint64_t key; /* its start */
	uint64_t end, file_offset, device, inode;
};

uint64_t read_code_pages(pid_t tid)
{
	enum {
		SIZE,
		DATA = 5,
		COUNT
	};
	AUTO_FREE char *text = proc_read(tid, "statm", 256, NULL);
	uint64_t pages[COUNT] = { 0 };
	char *at = text;
	for (int i = 0; text && i < COUNT; i++)
		pages[i] = strtoull(at, &at, 10);
	return pages[SIZE] - pages[DATA];
}

void forget_mappings(struct polled_process *process)
{
	hmfree(process->mappings);
}

struct map_reading {
	const struct capture_sink *sink;
	struct polled_process *process;
	struct known_mapping *now;
};

static void pass_on_if_new(void *context, const struct mapping *mapping)
{
	struct map_reading *reading = context;
	struct known_mapping known = { mapping->start, mapping->end, mapping->file_offset,
				       mapping->device, mapping->inode };
	const struct known_mapping *before = hmgetp_null(reading->process->mappings, known.key);
	if (!before || memcmp(before, &known, sizeof known) != 0)
		reading->sink->mapping(reading->sink->context, reading->process->pid, mapping);
	hmputs(reading->now, known);
}

static void read_mappings(struct poller *poller, struct polled_process *process, pid_t tid)
{
	uint64_t start_ns = monotonic_ns(), start_cpu_ns = own_cpu_ns();
	process->has_faulted = false;
	struct map_reading reading = { poller->sink, process, NULL };
	error_destroy(proc_each_mapping(tid, pass_on_if_new, &reading));
	forget_mappings(process);
	process->mappings = reading.now;
	/* Credit builds up to a second's worth, so that a program that starts is followed closely.
	 */
	process->next_map_reading_ns =
		MAX(process->next_map_reading_ns, start_ns - MIN(start_ns, NS_PER_S)) +
		MAP_READING_SHARE * (own_cpu_ns() - start_cpu_ns);
}

bool has_untold_code(struct poller *poller, const struct polled_process *process)
{
	return poller->is_source_behind && poller->is_source_behind(poller->source, process->pid);
}

static void end_exec(struct poller *poller, struct polled_thread *thread)
{
	struct polled_process *process = thread->process;
	if (!process->is_in_exec || has_untold_code(poller, process))
		return;
	size_t size;
	bool is_cut;
	AUTO_FREE char *arguments = proc_read_arguments(thread->task.tid, &size, &is_cut);
	process->is_in_exec = false;
	poller->sink->exec_ended(poller->sink->context, process->pid, arguments, size, is_cut);
}

void refresh_program(struct poller *poller, struct polled_thread *thread,
		     const struct task_stat *stat, enum refresh depth)
{
	struct polled_process *process = thread->process;
	pid_t tid = thread->task.tid;
	/* The kernel sets where the code starts when an exec has all but ended. */
	if (stat->code_start <= 1 || !stat->initial_sp)
		return;
	bool is_new =
		stat->code_start != process->code_start || stat->initial_sp != process->initial_sp;
	process->code_start = stat->code_start;
	process->initial_sp = stat->initial_sp;

	if (!process->is_reported_by_perf) {
		if (is_new) {
			process->is_in_exec = true;
			forget_mappings(process);
			poller->sink->exec_began(poller->sink->context, process->pid);
		}
		uint64_t code_pages = read_code_pages(tid);
		uint64_t faults = stat->faults.minor + stat->faults.major;
		process->has_faulted |= faults != thread->faults;
		thread->faults = faults;
		bool is_stale = code_pages != process->code_pages ||
				(depth == REFRESH_FOR_STACK && process->has_faulted);
		if (is_new || depth == REFRESH_FULLY ||
		    (is_stale && monotonic_ns() >= process->next_map_reading_ns)) {
			process->code_pages = code_pages;
			read_mappings(poller, process, tid);
		}
	}
	end_exec(poller, thread);
}
