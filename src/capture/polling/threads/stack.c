#include "capture/polling/threads/stack.h"

#include <errno.h>
#include <limits.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "base/containers.h"
#include "capture/polling/objects/files.h"
#include "capture/polling/threads/registers.h"

/* Further than this from any known top, it is a coroutine's stack or a signal's. */
#define PLAUSIBLE_STACK_BYTES (64 << 20)

void taken_stack_deinit(struct taken_stack *stack)
{
	arrfree(stack->bytes);
	free(TAKE(stack->notes));
}

/* glibc registers a list that lies in the thread's control block, just above its stack. */
static uint64_t nearest_top(pid_t tid, const struct stack_copy *copy)
{
	uint64_t sp = copy->registers[REGISTER_SP], list = 0;
	size_t size;
	syscall(SYS_get_robust_list, tid, &list, &size);
	return MIN(list > sp ? list : UINT64_MAX,
		   copy->initial_sp >= sp ? copy->initial_sp + 16 : UINT64_MAX);
}

void copy_stack_memory(pid_t tid, uint32_t stack_limit_bytes, struct taken_stack *stack)
{
	struct stack_copy *copy = &stack->copy;
	uint64_t sp = copy->registers[REGISTER_SP], size = nearest_top(tid, copy) - sp;
	uint64_t limit = size < PLAUSIBLE_STACK_BYTES ? stack_limit_bytes : stack_limit_bytes / 16;
	bool is_cut = size > limit;
	size = MIN(size, limit) + RED_ZONE_BYTES;
	arrsetlen(stack->bytes, size);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec remote = { (void *)(sp - RED_ZONE_BYTES), size },
		     local = { stack->bytes, size };
	ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0); /* up to the first hole */
	copy->segments[0] =
		(struct stack_segment){ sp - RED_ZONE_BYTES, MAX(got, 0), stack->bytes };
	copy->cut_at_limit = is_cut && got == (ssize_t)size;
	copy->time_ns = monotonic_ns();
}

static void take_blocked(struct task *task, const struct task_syscall *call,
			 uint32_t stack_limit_bytes, struct taken_stack *stack)
{
	stack->facts.system_call = call->number;
	memcpy(stack->facts.arguments, call->arguments, sizeof call->arguments);
	if (call->number >= 0 && call->arguments[0] <= INT_MAX)
		describe_descriptor(task->tid, call->arguments[0], &stack->facts.file);
	if (!call->pc) {
		stack->end = STACK_KERNEL_THREAD; /* a worker of io_uring or vhost */
		return;
	}
	registers_from_syscall(call, &stack->copy);
	copy_stack_memory(task->tid, stack_limit_bytes, stack);
	if (!stack->copy.segments[0].size &&
	    (call->number == SYS_execve || call->number == SYS_execveat)) {
		stack->end = STACK_IN_EXEC;
		stack->copy.known_registers = 0;
	}
}

void mark_moved_on(struct taken_stack *stack)
{
	stack->end = STACK_MOVED_ON;
	stack->copy.segments[0].size = 0;
	/* The descriptor may have been closed, and its number used again. */
	stack->facts.file = (struct waited_file){ .type = stack->facts.file.type };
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
		take_blocked(task, &call, stack_limit_bytes, stack);

	/* Reading `syscall` again would not do: the thread may be back in the same call. */
	if (!stack->end && !task_has_not_run(task, before))
		mark_moved_on(stack);
	return STATE_BLOCKED;
}
