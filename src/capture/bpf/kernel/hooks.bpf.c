/* The BPF programs: where the kernel calls us. */
#include "capture/bpf/kernel/request_hooks.h"
#include "capture/bpf/kernel/sweep.h"
#include "capture/bpf/kernel/timeline.h"
#include "capture/bpf/kernel/waker.h"

char program_license[] SEC("license") = "Dual MIT/GPL";

/* How long before its switch-out a wake-up can come and still be meant for that sleep. */
#define EARLY_WAKE_NS 1000000

INLINE void switch_out(struct task_struct *task, struct account *account, bool preempted,
		       uint64_t now)
{
	/* The tracepoint's own prev_state can be stale. */
	uint32_t kernel_state = preempted ? 0 : task->__state;
	account->totals.switches++;
	account->was_preempted = !kernel_state;
	account->last_blocked_ns = 0;
	if (kernel_state & TASK_DEAD) {
		change_state(account, STATE_RUNNING, STATE_GONE, now);
		leave_epoch(account);
		report_exit(task, account, now, report_last_tally(task, account));
	} else if (kernel_state) {
		account->kernel_state = kernel_state;
		if (!settings.floor)
			note_waited_file(task, account);
		change_state(account, STATE_RUNNING, STATE_BLOCKED, now);
	} else {
		account->totals.preemptions++;
		change_state(account, STATE_RUNNING, STATE_RUNNABLE, now);
	}
}

/* Returns whether the wait was drawn. */
INLINE bool end_block(struct account *account, uint64_t now)
{
	account->last_blocked_ns = change_state(account, STATE_BLOCKED, STATE_RUNNABLE, now);
	return draw_wait(account, STATE_BLOCKED, account->last_blocked_ns, &account->blocked);
}

INLINE void emit_drawn(void *context, struct task_struct *task, enum vantage vantage,
		       struct account *account)
{
	struct stack_request request = { 0 };
	if (account->blocked.duration_ns)
		request_time(&request, &account->blocked);
	if (account->runnable.duration_ns)
		request_time(&request, &account->runnable);
	account->blocked.duration_ns = account->runnable.duration_ns = 0;
	forget_bounds(&request);
	if (!emit_stack(context, task, vantage, account, &request))
		lose_request(account, &request);
}

/* Returns whether any part of the wait that it ends was drawn. */
INLINE bool begin_running(struct account *account, uint64_t now)
{
	/* With no wake-up since the switch-out, that either came just before it or went unseen. */
	if (account->state == STATE_BLOCKED &&
	    account->early_wake_ns + EARLY_WAKE_NS < account->since_ns)
		end_block(account, now);
	uint64_t length_ns = change_state(account, STATE_RUNNABLE, STATE_RUNNING, now);
	emit_turn(account, length_ns, !account->was_preempted);
	return draw_wait(account, STATE_RUNNABLE, length_ns, &account->runnable) ||
	       account->blocked.duration_ns;
}

INLINE void switch_in(void *context, struct task_struct *task, struct account *account,
		      struct task_struct *previous, const struct account *holder, uint64_t now)
{
	if (!begin_running(account, now))
		return;
	if (account->runnable.duration_ns)
		note_cpu_holder(task, account, previous, holder);
	if (settings.stacks_at_system_call_exit)
		emit_drawn(context, task, OF_INCOMING, account);
	else
		account->wants_stack = true;
}

SEC("tp_btf/sched_switch")
int on_switch(uint64_t *context)
{
	if (settings.floor == FLOOR_EMPTY)
		return 0;
	struct task_struct *previous = (void *)context[1], *next = (void *)context[2];
	uint64_t now = 0;
	struct account *leaving = account_of(previous), *coming = account_of(next);
	bool is_read = false;
	if (leaving) {
		now = bpf_ktime_get_ns();
		is_read = stop_counting(previous, leaving, now, true);
		switch_out(previous, leaving, (bool)context[0], now);
	}
	if (coming) {
		now = now ?: bpf_ktime_get_ns();
		start_counting(next, coming, now, is_read);
		switch_in(context, next, coming, previous, leaving, now);
	}
	return 0;
}

SEC("tp_btf/sched_waking")
int on_waking(uint64_t *context)
{
	if (settings.floor == FLOOR_EMPTY)
		return 0;
	struct account *account = account_of((void *)context[0]);
	if (!account)
		return 0;
	bool is_blocked = READ_ONCE(account->state) == STATE_BLOCKED;
	uint64_t now = bpf_ktime_get_ns(), is_drawn = false;
	if (is_blocked)
		is_drawn = end_block(account, now);
	else
		account->early_wake_ns = now;
	if (!is_drawn && !timeline_is_on(now))
		return 0;
	forget_bounds(&is_drawn);
	note_waker(context, account, account->totals.switches + !is_blocked, is_drawn, now);
	return 0;
}

SEC("tp_btf/page_fault_user")
int on_page_fault(const uint64_t *context)
{
	if (settings.floor)
		return 0;
	struct account *account = account_of(bpf_get_current_task_btf());
	if (account)
		account->fault_address = context[0];
	return 0;
}

/* Run once, by the engine. It is far quicker than reading /proc/kallsyms. */
SEC("syscall")
int find_kernel_functions(void *context __attribute__((unused)))
{
	locate_interrupt_entries(shared.interrupt_entries);
	locate_restarts();
	return 0;
}

/* A woken thread has not touched its user stack yet. One of the next three programs is loaded. */
INLINE int on_resume(void *context)
{
	if (settings.floor == FLOOR_EMPTY)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct account *account = account_of(task);
	if (!account)
		return 0;
	/* Some kernels do not show every switch to the tracepoint. */
	if (account->state != STATE_RUNNING) {
		account->cpu_holder.type = WAKER_UNKNOWN;
		account->wants_stack |= begin_running(account, bpf_ktime_get_ns());
		start_counting(task, account, account->since_ns, false);
	}
	if (account->wants_stack) {
		account->wants_stack = false;
		emit_drawn(context, task, OF_CURRENT, account);
	}
	return 0;
}

SEC("tp_btf/sched_exit_tp")
int on_schedule_exit(void *context)
{
	return on_resume(context);
}

SEC("kprobe")
int on_finish_switch(void *context)
{
	return on_resume(context);
}

SEC("tp_btf/sys_exit")
int on_system_call_exit(void *context)
{
	return on_resume(context);
}

SEC("perf_event")
int on_cpu_clock(struct cpu_sample *sample)
{
	if (settings.floor)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct account *account = account_of(task);
	if (!account)
		return 0;
	/* Ticks that fall while a hypervisor has the CPU come as one, where the thread stood. */
	uint64_t now = bpf_ktime_get_ns(), period_ns = shared.timer_period_ns;
	uint64_t ticks = larger(1, (now - larger(account->tick_ns, account->since_ns)) / period_ns);
	account->tick_ns = now;
	__sync_fetch_and_add(&shared.running_ns, period_ns * ticks);
	uint64_t cost = account->stack_cost + 1ULL;
	if (cost > 1 && bpf_get_prandom_u32() % cost)
		return 0;
	struct stack_request request = { .time_count = 1 };
	request.times[0].state = STATE_RUNNING;
	request.times[0].start_ns = now;
	request.times[0].threshold_ns = period_ns * ticks * cost;
	if (!emit_stack(sample, task, OF_CURRENT, account, &request))
		lose_request(account, &request);
	return 0;
}

INLINE void take_hit(void *context, uint64_t period)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct account *account = account_of(task);
	if (!account)
		return;
	uint64_t now = bpf_ktime_get_ns(), hits = hits_per_stack(account, now);
	if (bpf_get_prandom_u32() % hits)
		return;
	struct stack_request request = { .time_count = 1 };
	request.times[0].state = AS_HIT;
	request.times[0].start_ns = now;
	request.times[0].threshold_ns = hits * period;
	if (!emit_stack(context, task, OF_CURRENT, account, &request))
		shared.has_lost_hits = true;
}

SEC("perf_event")
int on_hit(struct cpu_sample *sample)
{
	take_hit(sample, settings.counting.hit_period ?: sample->period);
	return 0;
}

/* It runs at every hit, whatever the period. Returning 0 would hide the hit from all counters. */
SEC("tracepoint")
int on_tracepoint_hit(void *context)
{
	uint64_t chance = (uint64_t)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32();
	if (chance % settings.counting.hit_period == 0)
		take_hit(context, settings.counting.hit_period);
	return 1;
}

/* The engine runs it on each CPU, in an interrupt. */
SEC("raw_tp")
int flush_counters(void *context __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct account *account = account_of(task);
	if (account)
		count_so_far(task, account, bpf_ktime_get_ns());
	return 0;
}

/* sched_process_fork would miss the threads that the kernel adds to a process, as io_uring does. */
SEC("tp_btf/task_newtask")
int on_fork(uint64_t *context)
{
	struct task_struct *parent = bpf_get_current_task_btf(), *child = (void *)context[0];
	bool inherits = settings.selection != SELECT_CGROUP && account_of(parent) &&
			(settings.descendants || child->tgid == parent->tgid);
	if (shared.sweep != SWEEP_LAST && (inherits || is_selected(child)))
		open_account(child, visible_pid(parent), account_of(parent));
	return 0;
}

SEC("tp_btf/cgroup_attach_task")
int on_cgroup_move(uint64_t *context)
{
	struct task_struct *task = (void *)context[2];
	if (shared.sweep != SWEEP_LAST && !account_of(task) && is_selected(task))
		open_account(task, 0, 0);
	return 0;
}

INLINE void emit_exec(struct task_struct *task, const struct account *account)
{
	uint64_t start = BPF_CORE_READ(task, mm, arg_start);
	uint64_t size = settings.arguments ? BPF_CORE_READ(task, mm, arg_end) - start : 0;
	uint64_t kept = smaller(size, MAX_ARGUMENT_BYTES);
	struct extent pieces = whole_pieces(start, start + kept);

	if (!ring_has_room_for_stack(pieces.size))
		return;
	struct copying copying = { .offset = sizeof(struct exec_event) };
	bpf_ringbuf_reserve_dynptr(&ring, sizeof(struct exec_event) + pieces.size, 0,
				   &copying.record);
	struct exec_event *event = bpf_dynptr_data(&copying.record, 0, sizeof *event);
	if (!event) {
		bpf_ringbuf_discard_dynptr(&copying.record, BPF_RB_NO_WAKEUP);
		return;
	}
	*event = (struct exec_event){ .event = { bpf_ktime_get_ns(), account->id.key, RING_EXEC },
				      .pid = account->id.pid,
				      .offset = start - pieces.address,
				      .size = kept,
				      .cut = kept < size };
	copy_extent(&copying, false, pieces);
	bpf_ringbuf_submit_dynptr(&copying.record, ring_flags());
}

SEC("tp_btf/sched_process_exec")
int on_exec(uint64_t *context)
{
	struct task_struct *task = (void *)context[0];
	bool is_command = settings.selection == SELECT_COMMAND && !shared.last_key &&
			  visible_pid(task) == settings.command_pid;
	if (is_command)
		open_account(task, settings.recorder_pid, 0);
	struct account *account = account_of(task);
	if (account) {
		if (is_command)
			start_counting(task, account, account->since_ns, false);
		account->mm = (uint64_t)BPF_CORE_READ(task, mm);
		account->stack_cost = 0;
		if (account->id.tid != account->id.pid) {
			/* The kernel has ended the main thread, and put this one in its place. */
			uint64_t now = bpf_ktime_get_ns();
			if (stop_counting(task, account, now, false))
				start_counting(task, account, now, true);
			report_tally(task, account); /* while it has its old id */
			account->id.tid = account->id.pid;
			account->id.ns_tid = account->id.ns_pid;
			account->id.start_ns = account->id.process_start_ns;
			report_thread(task, account, now, false);
		}
		emit_exec(task, account);
	}
	return 0;
}

/* A byte for each thread that adds to the ring lets the recorder drain it between reads. */
SEC("iter.s/task")
int on_sweep(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	if (task && sweep_thread(context, task))
		bpf_seq_write(context->meta->seq, &(char){ 0 }, 1);
	return 0;
}
