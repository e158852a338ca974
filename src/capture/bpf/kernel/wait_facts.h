/* What a waiting thread was doing: its system call, and the file that it waited on. */
#pragma once
#include "capture/bpf/kernel/async_io.h"
#include "capture/bpf/kernel/budget.h"
#include "capture/bpf/kernel/calls.h"
#include "capture/foreign_calls.h"
#include "capture/path_calls.h"

/*
 * As the thread goes to sleep. The call holds on to this file until it returns, though another
 * thread closes the descriptor and reuses it.
 */
INLINE void note_waited_file(struct task_struct *task, struct account *account)
{
	uint64_t fd = ((struct pt_regs *)bpf_task_pt_regs(task))->FIRST_ARGUMENT;
	struct fdtable *table = task->files->fdt;
	account->waited_file = fd < table->max_fds ? read_kernel_word(table->fd + fd) : 0;
}

static long note_mapped_file(struct task_struct *task, struct vm_area_struct *area, uint64_t *file)
{
	*file = (uint64_t)BPF_CORE_READ(area, vm_file);
	return 0;
}

/* A futex wait puts the second in place of its own function as soon as it resumes. */
INLINE void locate_restarts(void)
{
	char poll[] = "do_restart_poll", futex[] = "do_no_restart_syscall";
	shared.poll_restart = kernel_address(poll, sizeof poll);
	shared.futex_restart = kernel_address(futex, sizeof futex);
}

/* After a stop, a call with a timeout goes on under another number, with the same arguments. */
INLINE int64_t restarted_call(struct task_struct *task)
{
	uint64_t restart = (uint64_t)BPF_CORE_READ(task, restart_block.fn);
	if (!shared.poll_restart || !shared.futex_restart)
		return __NR_restart_syscall;
	return restart == shared.poll_restart	 ? __NR_poll
	       : restart == shared.futex_restart ? __NR_futex
						 : __NR_nanosleep;
}

/* It leaves the file of the first argument in the search. */
GLOBAL int note_call(uint64_t task_address, uint64_t file, struct stack_event *event)
{
	struct task_struct *task = (struct task_struct *)task_address;
	if (!event)
		return 0;
	struct wait_facts *facts = &event->facts;
	facts->system_call = event->registers.system_call;
	copy_arguments(&event->registers, facts->arguments);
	if (runs_32_bit_code(&event->registers)) {
		copy_32_bit_arguments(&event->registers, facts->arguments);
		translate_foreign_call(facts);
		file = file_of(task, facts->arguments[0]);
	}
	if (facts->system_call == __NR_restart_syscall)
		facts->system_call = restarted_call(task);
	int64_t call = facts->system_call;
	event->search =
		(struct poll_search){ .first_file = file,
				      .is_select = call == __NR_select || call == __NR_pselect6 };
	return 0;
}

/* Notes where the path is, and the folder that it may start at. */
GLOBAL int note_path_call(uint64_t task_address, struct stack_event *event)
{
	struct task_struct *task = (struct task_struct *)task_address;
	if (!event)
		return false;
	struct wait_facts *facts = &event->facts;
	const struct path_call *call = find_path_call(facts->system_call);
	if (!call)
		return false;
	const uint64_t *path = facts->arguments + (call->path & 3);
	event->search.path_address = *path;
	if (call->has_folder && (int)path[-1] != AT_FDCWD) {
		describe_file(file_of(task, path[-1]), &facts->file, &event->path);
	} else {
		facts->file.type = FILE_STORED;
		describe_path((uint64_t)BPF_CORE_READ(task, fs) +
				      bpf_core_field_offset(struct fs_struct, pwd),
			      &event->path);
	}
	return true;
}

/* What cannot be read stays zeros. The text may end just before a page that is absent. */
INLINE void read_given_path(struct task_struct *other, struct stack_event *event)
{
	uint64_t address = event->search.path_address, size = PAGE_BYTES - address % PAGE_BYTES;
	char *text = event->facts.given_path;
	long failure = read_user(other, text, MAX_PATH_BYTES, address);
	barrier_var(size);
	if (failure && size < MAX_PATH_BYTES)
		failure = read_user(other, text, size, address);
	/* With no path, as in futimens(), the descriptor is itself the file. */
	if (failure && address)
		event->facts.file.type = FILE_UNKNOWN;
}

/* Without `has_memory`, the thread's user memory is out of reach. */
INLINE uint64_t find_waited_file(struct task_struct *task, bool of_other, bool has_memory,
				 const struct account *account, struct stack_event *event)
{
	struct poll_search *search = &event->search;
	const uint64_t *arguments = event->facts.arguments;
	int64_t call = event->facts.system_call;
	search->is_open = of_other;
	if (call == NO_SYSTEM_CALL) {
		uint64_t file = 0;
		/* A sleeper could exit under bpf_find_vma(). Its file is found when it wakes. */
		if (!of_other)
			bpf_find_vma(task, account->fault_address, note_mapped_file, &file, 0);
		return file;
	}
	if (call == __NR_epoll_wait || call == __NR_epoll_pwait || call == __NR_epoll_pwait2) {
		search_epoll(search->first_file, search);
	} else if (call == __NR_poll || call == __NR_ppoll || search->is_select) {
		if (has_memory)
			search_poll_list(task, of_other, arguments, search);
	} else if (call == __NR_io_getevents || call == __NR_io_pgetevents) {
		if (has_memory && !of_other)
			search_aio(task, arguments[0], search);
	} else if (call == __NR_io_uring_enter) {
		search->file = entered_ring(task, arguments, search->first_file);
	} else {
		return search->first_file;
	}
	search_uring(event); /* a poll may have chosen a ring, too */
	event->facts.poll_choice = search->choice;
	return search->file;
}

INLINE void gather_facts(struct task_struct *task, bool of_other, bool has_memory,
			 const struct account *account, struct stack_event *event)
{
	struct wait_facts *facts = &event->facts;
	note_call(address_of(task), account->waited_file, event);
	facts->kernel_state = account->kernel_state;
	note_awaited_replies(account->id.pid, account->id.tid, facts);
	if (event->absent == STACK_KERNEL_THREAD)
		return; /* a worker of io_uring has the registers of the call that started it */
	if (event->absent == STACK_IN_EXEC)
		describe_file((uint64_t)BPF_CORE_READ(task, mm, exe_file), &facts->file,
			      &event->path);
	else if (!note_path_call(address_of(task), event))
		describe_file(find_waited_file(task, of_other, has_memory, account, event),
			      &facts->file, &event->path);
	else if (has_memory)
		read_given_path(of_other ? task : 0, event);
	else
		facts->file.type = FILE_UNKNOWN;
}
