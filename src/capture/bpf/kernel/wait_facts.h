/* What a waiting thread was doing: its system call, and the file that it waited on. */
#pragma once
#include "base/system_calls.h"
#include "capture/bpf/kernel/budget.h"
#include "capture/bpf/kernel/calls.h"
#include "capture/bpf/kernel/readiness.h"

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

/* Without `has_memory`, the thread's user memory is out of reach. */
INLINE uint64_t find_waited_file(struct task_struct *task, bool of_other, bool has_memory,
				 const struct account *account, struct stack_event *event)
{
	struct poll_search *search = &event->search;
	int64_t call = event->facts.system_call;
	*search = (struct poll_search){ .is_open = of_other,
					.is_select = call == __NR_select || call == __NR_pselect6 };
	if (call == NO_SYSTEM_CALL) {
		uint64_t file = 0;
		/* A sleeper could exit under bpf_find_vma(). Its file is found when it wakes. */
		if (!of_other)
			bpf_find_vma(task, account->fault_address, note_mapped_file, &file, 0);
		return file;
	}
	if (call == __NR_epoll_wait || call == __NR_epoll_pwait || call == __NR_epoll_pwait2)
		search_epoll(account->waited_file, search);
	else if (call != __NR_poll && call != __NR_ppoll && !search->is_select)
		return account->waited_file;
	else if (has_memory)
		search_poll_list(task, of_other, event->facts.arguments, search);
	event->facts.poll_choice = search->choice;
	return search->file;
}

INLINE void gather_facts(struct task_struct *task, bool of_other, bool has_memory,
			 const struct account *account, struct stack_event *event)
{
	const struct saved_registers *registers = &event->registers;
	struct wait_facts *facts = &event->facts;
	facts->system_call = registers->system_call;
	copy_arguments(registers, facts->arguments);
	facts->kernel_state = account->kernel_state;
	note_awaited_replies(account->id.pid, account->id.tid, facts);
	describe_file(find_waited_file(task, of_other, has_memory, account, event), &facts->file,
		      &event->path);
}
