#include "capture/polling/threads/stack.h"

#include <errno.h>
#include <limits.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "base/clock.h"
#include "base/containers.h"
#include "capture/foreign_calls.h"
#include "capture/polling/objects/files.h"
#include "capture/polling/threads/registers.h"
#include "target/proc.h"

/* Further than this from any known top, it is a coroutine's stack or a signal's. */
#define PLAUSIBLE_STACK_BYTES (64 << 20)
/* How much of a signal stack is searched, and how near its top the kernel's first frame is. */
#define SIGNAL_STACK_BYTES (128U << 10)
#define SIGNAL_FRAME_BYTES (16 << 10)
#define CONTEXT_BYTES 512 /* with the registers and the signal mask */

void taken_stack_deinit(struct taken_stack *stack)
{
	arrfree(stack->bytes);
	free(TAKE(stack->notes));
}

/* glibc registers a list that lies in the thread's control block, just above its stack. */
static uint64_t nearest_top(pid_t tid, const struct stack_copy *copy, uint64_t sp)
{
	uint64_t list = 0;
	size_t size;
	syscall(SYS_get_robust_list, tid, &list, &size);
	return MIN(list > sp ? list : UINT64_MAX,
		   copy->initial_sp >= sp ? copy->initial_sp + 16 : UINT64_MAX);
}

/* Appends to stack->bytes. The segment has no pointer yet, as they may move. */
static struct stack_segment copy_above(pid_t tid, uint64_t sp, uint32_t stack_limit_bytes,
				       struct taken_stack *stack)
{
	uint64_t size = nearest_top(tid, &stack->copy, sp) - sp, start = sp - RED_ZONE_BYTES;
	uint64_t limit = size < PLAUSIBLE_STACK_BYTES ? stack_limit_bytes : stack_limit_bytes / 16;
	bool is_cut = size > limit;
	size = MIN(size, limit) + RED_ZONE_BYTES;
	size_t got = proc_read_memory(tid, start, arraddnptr(stack->bytes, size), size);
	arrsetlen(stack->bytes, arrlenu(stack->bytes) - size + got);
	stack->copy.cut_at_limit = is_cut && got == size;
	return (struct stack_segment){ start, got, NULL };
}

static uint64_t word_at(const uint8_t *bytes)
{
	uint64_t word;
	memcpy(&word, bytes, sizeof word);
	return word;
}

/*
 * On a signal stack, gives the ucontext_t that the kernel saved at its top; else NULL. That is
 * known by the bounds of the stack that it is on, which it holds.
 */
static const uint8_t *find_signal_context(const struct stack_copy *copy)
{
	const struct stack_segment *segment = &copy->segments[0];
	uint64_t sp = copy->registers[REGISTER_SP], size = MIN(segment->size, SIGNAL_STACK_BYTES);
	for (uint64_t at = roundup(sp, 16) - segment->address; at + CONTEXT_BYTES <= size;
	     at += 16) {
		const uint8_t *context = segment->bytes + at;
		uint64_t base = word_at(context + offsetof(ucontext_t, uc_stack.ss_sp));
		uint64_t room = word_at(context + offsetof(ucontext_t, uc_stack.ss_size));
		if (sp - base < room && room <= PLAUSIBLE_STACK_BYTES &&
		    base + room - (segment->address + at) <= SIGNAL_FRAME_BYTES &&
		    word_at(context + signal_context_sp) - base >= room)
			return context;
	}
	return NULL;
}

void copy_stack_memory(pid_t tid, uint32_t stack_limit_bytes, struct taken_stack *stack)
{
	struct stack_segment *segments = stack->copy.segments;
	array_clear(stack->bytes);
	segments[0] = copy_above(tid, stack->copy.registers[REGISTER_SP], stack_limit_bytes, stack);
	segments[0].bytes = stack->bytes;
	segments[1] = (struct stack_segment){ 0 };
	const uint8_t *context = find_signal_context(&stack->copy);
	if (context) {
		segments[1] = copy_above(tid, word_at(context + signal_context_sp),
					 stack_limit_bytes, stack);
		segments[0].bytes = stack->bytes;
		segments[1].bytes = stack->bytes + segments[0].size;
	}
	stack->copy.time_ns = monotonic_ns();
}

/* A handler runs with more signals blocked than its context has, which it leaves as it is. */
static bool is_still_in_handler(pid_t tid, const struct stack_copy *copy, const uint8_t *context)
{
	AUTO_FREE char *status = proc_read(tid, "status", 8192, NULL);
	const char *blocked = status ? strstr(status, "\nSigBlk:") : NULL;
	uint64_t address = copy->segments[0].address + (context - copy->segments[0].bytes);
	uint8_t now[CONTEXT_BYTES];
	return blocked &&
	       strtoull(blocked + strlen("\nSigBlk:"), NULL, 16) !=
		       word_at(context + offsetof(ucontext_t, uc_sigmask)) &&
	       task_read_memory(tid, address, now, sizeof now) && !memcmp(now, context, sizeof now);
}

void add_interrupted_stack(pid_t tid, uint32_t stack_limit_bytes, struct stack_copy *copy,
			   uint8_t **room)
{
	const uint8_t *context = find_signal_context(copy);
	if (!context)
		return;
	struct taken_stack whole = { .copy = *copy };
	whole.copy.segments[1] =
		copy_above(tid, word_at(context + signal_context_sp), stack_limit_bytes, &whole);
	whole.copy.segments[1].bytes = *room = whole.bytes;
	if (is_still_in_handler(tid, copy, context))
		*copy = whole.copy;
}

void touch_rest_of_stack(pid_t tid, const struct stack_copy *copy, uint64_t *last_end)
{
	uint8_t unused[60 << 10];
	uint64_t end = copy->segments[0].address + copy->segments[0].size;
	if (!copy->segments[0].size || copy->cut_at_limit || end % 4096 || end == *last_end)
		return;
	*last_end = end;
	uint64_t top = nearest_top(tid, copy, copy->registers[REGISTER_SP]);
	if (top > end && top - end < PLAUSIBLE_STACK_BYTES)
		proc_read_memory(tid, end, unused, MIN(top - end, sizeof unused));
}

/* The file has "0" if it is not known. A compiler's suffix follows a dot. */
static void read_wait_channel(pid_t tid, struct wait_facts *facts)
{
	AUTO_FREE char *name = proc_read(tid, "wchan", sizeof facts->wait_channel - 1, NULL);
	if (name && *name != '0')
		snprintf(facts->wait_channel, sizeof facts->wait_channel, "%.*s",
			 (int)strcspn(name, "."), name);
}

/* After a stop, a call with a timeout goes on under another number, with the same arguments. */
static int64_t restarted_call(const char *wait_channel)
{
	if (strstr(wait_channel, "poll"))
		return SYS_poll;
	if (strstr(wait_channel, "futex"))
		return SYS_futex;
	return *wait_channel ? SYS_nanosleep : SYS_restart_syscall;
}

static void note_call(struct task *task, const struct task_stat *stat,
		      const struct task_syscall *call, struct wait_facts *facts)
{
	facts->system_call = call->number;
	memcpy(facts->arguments, call->arguments, sizeof call->arguments);
	if (stat->initial_sp && stat->initial_sp <= UINT32_MAX)
		translate_foreign_call(facts);
	const struct path_call *path_call = call->pc ? find_path_call(facts->system_call) : NULL;
	if (stat->state == 'D' || path_call || facts->system_call == SYS_restart_syscall)
		read_wait_channel(task->tid, facts);
	if (facts->system_call == SYS_restart_syscall)
		facts->system_call = restarted_call(facts->wait_channel);
	if (path_call)
		describe_given_path(task->tid, path_call, facts);
	else if (facts->system_call >= 0 && facts->arguments[0] <= INT_MAX)
		describe_descriptor(task->tid, facts->arguments[0], &facts->file);
}

static void take_blocked(struct task *task, const struct task_stat *stat,
			 const struct task_syscall *call, uint32_t stack_limit_bytes,
			 struct taken_stack *stack)
{
	note_call(task, stat, call, &stack->facts);
	if (!call->pc) {
		stack->end = STACK_KERNEL_THREAD; /* a worker of io_uring or vhost */
		return;
	}
	registers_from_syscall(call, &stack->copy);
	copy_stack_memory(task->tid, stack_limit_bytes, stack);
	if (!stack->copy.segments[0].size &&
	    (stack->facts.system_call == SYS_execve || stack->facts.system_call == SYS_execveat)) {
		stack->end = STACK_IN_EXEC;
		stack->copy.known_registers = 0;
	}
}

void mark_moved_on(struct taken_stack *stack)
{
	stack->end = STACK_MOVED_ON;
	stack->copy.segments[0].size = stack->copy.segments[1].size = 0;
	/* The descriptor may have been closed, and its number used again. */
	stack->facts.file = (struct waited_file){ .type = stack->facts.file.type };
	*stack->facts.given_path = *stack->facts.wait_channel = '\0';
}

enum thread_state read_thread(struct task *task, const struct schedstat *before,
			      uint32_t stack_limit_bytes, struct task_stat *stat,
			      struct taken_stack *stack)
{
	*stack = (struct taken_stack){ .bytes = stack->bytes,
				       .notes = stack->notes,
				       .facts.system_call = UNKNOWN_SYSTEM_CALL };
	if (!task_read_stat(task, stat) || task_has_exited(stat))
		return STATE_GONE;
	if (stat->state == 'R')
		return STATE_RUNNING;
	stack->copy.initial_sp = stat->initial_sp;
	stack->facts.kernel_state = stat->state == 'T' || stat->state == 't' ? TASK_STOPPED : 0;

	struct task_syscall call;
	if (stat->is_kernel_thread || stat->is_exiting)
		stack->end = stat->is_exiting ? STACK_IN_EXIT : STACK_KERNEL_THREAD;
	else if (!task_read_syscall(task, &call))
		stack->end = errno == EPERM || errno == EACCES ? STACK_NO_ACCESS : STACK_MOVED_ON;
	else if (call.is_running)
		return STATE_RUNNING;
	else
		take_blocked(task, stat, &call, stack_limit_bytes, stack);

	/* Reading `syscall` again would not do: the thread may be back in the same call. */
	if (!stack->end && !task_has_not_run(task, before))
		mark_moved_on(stack);
	return STATE_BLOCKED;
}
