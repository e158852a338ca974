#include "recorder/wait_kind.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/containers.h"
#include "capture/path_calls.h"

#define SYS_FUTEX_WAITV 449
#define SYS_FUTEX_WAIT 455

/* How far from the leaf a function can be, and still say what a futex is. */
#define FUTEX_FRAMES 10
/* And still say what the wait is for. */
#define MEANING_FRAMES 32

/* Beyond the kinds: calls whose arguments decide. */
enum {
	BY_FILE = KIND_COUNT,
	BY_FUTEX,
	BY_COUNT,
	BY_FCNTL,
	BY_CLONE
};

/* clang-format off */
static const uint8_t by_system_call[] = {
	[SYS_read] = BY_FILE, [SYS_readv] = BY_FILE, [SYS_pread64] = BY_FILE,
	[SYS_preadv] = BY_FILE, [SYS_preadv2] = BY_FILE, [SYS_write] = BY_FILE,
	[SYS_writev] = BY_FILE, [SYS_pwrite64] = BY_FILE, [SYS_pwritev] = BY_FILE,
	[SYS_pwritev2] = BY_FILE, [SYS_ioctl] = BY_FILE, [SYS_sendfile] = BY_FILE,

	[SYS_accept] = KIND_NETWORK, [SYS_accept4] = KIND_NETWORK, [SYS_connect] = KIND_NETWORK,
	[SYS_recvfrom] = KIND_NETWORK, [SYS_recvmsg] = KIND_NETWORK, [SYS_recvmmsg] = KIND_NETWORK,
	[SYS_sendto] = KIND_NETWORK, [SYS_sendmsg] = KIND_NETWORK, [SYS_sendmmsg] = KIND_NETWORK,

	[SYS_fsync] = KIND_DISK, [SYS_fdatasync] = KIND_DISK, [SYS_sync] = KIND_DISK,
	[SYS_syncfs] = KIND_DISK, [SYS_sync_file_range] = KIND_DISK, [SYS_msync] = KIND_DISK,
	[SYS_fallocate] = KIND_DISK, [SYS_ftruncate] = KIND_DISK,
	[SYS_copy_file_range] = KIND_DISK, [SYS_getdents64] = KIND_DISK,
	[SYS_io_getevents] = KIND_DISK, [SYS_io_pgetevents] = KIND_DISK,

	[SYS_futex] = BY_FUTEX, [SYS_FUTEX_WAITV] = BY_FUTEX, [SYS_FUTEX_WAIT] = BY_FUTEX,
	[SYS_restart_syscall] = BY_FUTEX, [SYS_flock] = KIND_LOCK, [SYS_fcntl] = BY_FCNTL,
	[SYS_semop] = KIND_CONDITION, [SYS_semtimedop] = KIND_CONDITION,

	[SYS_msgrcv] = KIND_PIPE, [SYS_msgsnd] = KIND_PIPE, [SYS_mq_timedreceive] = KIND_PIPE,
	[SYS_mq_timedsend] = KIND_PIPE, [SYS_tee] = KIND_PIPE, [SYS_vmsplice] = KIND_PIPE,

	[SYS_select] = BY_COUNT, [SYS_pselect6] = BY_COUNT, [SYS_poll] = KIND_POLL,
	[SYS_ppoll] = KIND_POLL, [SYS_epoll_wait] = KIND_POLL, [SYS_epoll_pwait] = KIND_POLL,
	[SYS_epoll_pwait2] = KIND_POLL, [SYS_io_uring_enter] = KIND_POLL,

	[SYS_nanosleep] = KIND_SLEEP, [SYS_clock_nanosleep] = KIND_SLEEP, [SYS_pause] = KIND_SLEEP,

	[SYS_wait4] = KIND_CHILD, [SYS_waitid] = KIND_CHILD, [SYS_vfork] = KIND_CHILD,
	[SYS_clone] = BY_CLONE, [SYS_clone3] = KIND_CHILD,
};

static const enum wait_kind by_file_type[] = {
	[FILE_UNKNOWN] = KIND_OTHER, [FILE_STORED] = KIND_DISK, [FILE_PIPE] = KIND_PIPE,
	[FILE_SOCKET] = KIND_NETWORK, [FILE_TERMINAL] = KIND_TERMINAL, [FILE_TIMER] = KIND_SLEEP,
	[FILE_EVENT] = KIND_CONDITION, [FILE_OTHER] = KIND_OTHER,
};
/* clang-format on */

static const struct frame_meaning *meaning_of(struct kind_finder *finder, frame_id id,
					      unsigned seeming)
{
	return find_frame_meaning(&finder->meanings, finder->dictionary, id, seeming);
}

static enum wait_kind futex_hint_in(struct kind_finder *finder, stack_id stack)
{
	const struct stack *stacks = finder->dictionary->stacks;
	for (int depth = 0; stack && depth < FUTEX_FRAMES; depth++, stack = stacks[stack].callers) {
		const struct frame_meaning *meaning = meaning_of(finder, stacks[stack].leaf, FUTEX);
		if (meaning)
			return meaning->meant;
	}
	return KIND_NONE;
}

/* What the wait means to the program. A script's innermost function has the last word. */
static unsigned kind_meant(struct kind_finder *finder, unsigned kind, stack_id stack,
			   const char **object)
{
	const struct stack *stacks = finder->dictionary->stacks;
	const struct frame *frames = finder->dictionary->frames;
	module_id library = frames[stacks[stack].leaf].module;
	bool is_called = true; /* all frames so far were the C library's */
	for (int depth = 0; stack && depth < MEANING_FRAMES;
	     depth++, stack = stacks[stack].callers) {
		const struct frame *frame = &frames[stacks[stack].leaf];
		const struct frame_meaning *meaning = meaning_of(finder, stacks[stack].leaf, kind);
		if (meaning_applies(meaning, is_called, *object)) {
			kind = meaning->meant;
			*object = meaning->object ?: *object;
		}
		if (frame->type == FRAME_INTERPRETED && !passes_wait_on(finder->dictionary, frame))
			break;
		is_called &= frame->module == library;
	}
	return kind;
}

/* A stripped glibc reaches its futex by tail calls to nameless functions: go by its habits. */
static enum wait_kind futex_kind_by_arguments(const struct wait_facts *facts)
{
	int operation = facts->arguments[1], command = operation & FUTEX_CMD_MASK;
	uint32_t expected = facts->arguments[2];
	if (facts->system_call != SYS_futex)
		return KIND_OTHER;
	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2)
		return KIND_LOCK;
	if (command != FUTEX_WAIT_BITSET)
		return KIND_OTHER;
	if (!expected)
		return KIND_CONDITION;
	/* pthread_join waits, not privately, for the kernel to clear a tid. */
	return operation == (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME) ? KIND_CHILD : KIND_OTHER;
}

static enum wait_kind seeming_kind(struct kind_finder *finder, const struct wait_facts *facts,
				   stack_id user_stack, stack_id kernel_stack)
{
	if (facts->kernel_state & (TASK_STOPPED | TASK_TRACED))
		return KIND_STOPPED;
	struct kernel_wait kernel = read_kernel_wait(&finder->kernel, facts, kernel_stack);
	if (kernel.kind)
		return kernel.kind;
	if (facts->poll_choice)
		return facts->poll_choice < ASYNC_READ ? KIND_POLL : KIND_DISK;
	if (find_path_call(facts->system_call))
		return kernel.may_be_storage ? KIND_DISK : KIND_OTHER;
	if (facts->system_call == NO_SYSTEM_CALL && !kernel_stack)
		return KIND_PAGE_FAULT; /* the one other way into the kernel that can block */
	if ((uint64_t)facts->system_call >= COUNT_OF(by_system_call))
		return KIND_OTHER;

	const uint64_t *arguments = facts->arguments;
	switch (by_system_call[facts->system_call]) {
	case BY_FILE:
		return by_file_type[facts->file.type];
	case BY_FUTEX:
		return futex_hint_in(finder, user_stack) ?: futex_kind_by_arguments(facts);
	case BY_COUNT:
		return (int)arguments[0] ? KIND_POLL : KIND_SLEEP;
	case BY_FCNTL:
		return (int)arguments[1] == F_SETLKW || (int)arguments[1] == F_OFD_SETLKW
			       ? KIND_LOCK
			       : KIND_OTHER;
	case BY_CLONE:
		return arguments[0] & CLONE_VFORK ? KIND_CHILD : KIND_OTHER;
	default:
		return by_system_call[facts->system_call] ?: KIND_OTHER;
	}
}

enum wait_kind find_wait_kind(struct kind_finder *finder, const struct wait_facts *facts,
			      stack_id user_stack, stack_id kernel_stack, const char **object)
{
	*object = NULL;
	enum wait_kind seeming = seeming_kind(finder, facts, user_stack, kernel_stack);
	enum wait_kind meant = kind_meant(finder, seeming, user_stack, object);
	/* A poll's own socket says as much, and which peer it was. */
	bool has_socket = facts->poll_choice && facts->file.type == FILE_SOCKET;
	return seeming == KIND_POLL && meant == KIND_NETWORK && has_socket ? KIND_POLL : meant;
}

enum wait_kind find_task_kind(struct kind_finder *finder, stack_id stack)
{
	const char *object = NULL;
	unsigned kind = kind_meant(finder, PARKED, stack, &object);
	return kind == PARKED ? KIND_OTHER : kind;
}

void kind_finder_deinit(struct kind_finder *finder)
{
	meaning_cache_deinit(&finder->meanings);
	kernel_frames_deinit(&finder->kernel);
}
