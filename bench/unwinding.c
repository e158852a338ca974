/*
 * bench_unwinding PID...: copies the stacks of stopped processes, and unwinds the copies with dwell
 * and with libdwfl in turn. A line for each round: stacks, frames, and each side's ns per stack.
 */
#include <elfutils/libdwfl.h>
#include <err.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/frame_state.h"
#include "stopped_process.h"

enum {
	ROUNDS = 21,
	REPEATS = 100,
};

struct subject {
	pid_t pid;
	struct region *regions;
	Dwfl *dwfl;
	struct frame_state *current; /* what libdwfl's callbacks read from */
	struct stack_copy stack;
};

static pid_t next_thread(Dwfl *dwfl, void *current, void **thread)
{
	if (*thread)
		return 0;
	*thread = current;
	return dwfl_pid(dwfl);
}

static bool read_memory(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *current)
{
	(void)dwfl;
	return read_stack(current, address, word);
}

static bool set_registers(Dwfl_Thread *thread, void *current)
{
	const struct frame_state *state = current;
	return dwfl_thread_state_registers(thread, 0, REGISTER_COUNT, state->stack->registers);
}

static Dwfl *begin_dwfl(pid_t pid, struct frame_state *current)
{
	static const Dwfl_Callbacks files = { .find_elf = dwfl_linux_proc_find_elf,
					      .find_debuginfo = dwfl_build_id_find_debuginfo };
	static const Dwfl_Thread_Callbacks threads = { .next_thread = next_thread,
						       .memory_read = read_memory,
						       .set_initial_registers = set_registers };
	Dwfl *dwfl = dwfl_begin(&files);
	if (dwfl_linux_proc_report(dwfl, pid) || dwfl_report_end(dwfl, NULL, NULL) ||
	    !dwfl_attach_state(dwfl, NULL, pid, &threads, current))
		errx(EXIT_FAILURE, "libdwfl: %s", dwfl_errmsg(-1));
	return dwfl;
}

static int count_frame(Dwfl_Frame *frame, void *count)
{
	Dwarf_Addr pc;
	dwfl_frame_pc(frame, &pc, NULL);
	return ++*(size_t *)count < MAX_USER_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* Both return the number of frames. */
static size_t with_libdwfl(const struct subject *subject, struct frame **frames)
{
	(void)frames;
	size_t count = 0;
	subject->current->stack = &subject->stack;
	dwfl_getthread_frames(subject->dwfl, subject->pid, count_frame, &count);
	return count;
}

static size_t with_dwell(const struct subject *subject, struct frame **frames)
{
	unwind(subject->regions, &(struct jit_sources){ 0 }, &subject->stack, frames);
	return arrlenu(*frames);
}

static double ns_per_stack(typeof(with_dwell) *unwinder, const struct subject *subjects,
			   struct frame **frames)
{
	uint64_t start_ns = monotonic_ns();
	for (int i = 0; i < REPEATS; i++)
		array_each(subject, subjects)
			unwinder(subject, frames);
	return (double)(monotonic_ns() - start_ns) / REPEATS / (double)arrlen(subjects);
}

int main(int argc, char **argv)
{
	struct frame_state current = { 0 };
	struct subject *subjects = NULL;
	struct frame *frames = NULL;
	size_t frame_count = 0;
	for (int i = 1; i < argc; i++) {
		pid_t pid = (pid_t)strtol(argv[i], NULL, 10);
		struct subject subject = { .pid = pid,
					   .regions = regions_of(pid),
					   .dwfl = begin_dwfl(pid, &current),
					   .current = &current };
		AUTO_ARRAY struct stack_copy *stacks = stacks_of(pid);
		array_each(stack, stacks) {
			subject.stack = *stack;
			/* This warms both up. A stack counts only if they do the same work on it.
			 */
			size_t depth = with_dwell(&subject, &frames);
			if (depth != with_libdwfl(&subject, &frames))
				continue;
			frame_count += depth;
			arrput(subjects, subject);
		}
	}
	for (int round = 0; subjects && round < ROUNDS; round++) {
		double ours_ns = ns_per_stack(with_dwell, subjects, &frames);
		double theirs_ns = ns_per_stack(with_libdwfl, subjects, &frames);
		printf("%zu %zu %.1f %.1f\n", arrlenu(subjects), frame_count, ours_ns, theirs_ns);
	}
	fflush(stdout);
	_exit(subjects ? EXIT_SUCCESS : EXIT_FAILURE);
}
