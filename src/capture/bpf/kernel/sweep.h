/* A visit to each thread, on the recorder's time: finds threads, totals and open waits. */
#pragma once
#include "capture/bpf/kernel/selection.h"
#include "capture/bpf/kernel/stack_event.h"

/*
 * A wait older than its threshold is certain to be drawn, so taking its stack early changes no
 * odds. At the last sweep no draw is to come, and every open wait is taken.
 */
INLINE bool announce_open_wait(void *context, struct task_struct *task, struct account *account,
			       bool is_last)
{
	struct stack_request request = { .since_ns = READ_ONCE(account->since_ns) };
	enum thread_state state = READ_ONCE(account->state);
	uint64_t token = wait_token(account, state), now = shared.sweep_ns;
	if (settings.floor || (state != STATE_BLOCKED && state != STATE_RUNNABLE))
		return false;
	uint64_t age_ns = now > request.since_ns ? now - request.since_ns : 0;

	if (is_last && state == STATE_RUNNABLE && account->blocked.duration_ns)
		request_time(&request, &account->blocked);
	if (account->announced != token && age_ns > (is_last ? 0 : threshold_ns(account, now))) {
		struct drawn_time time = current_wait(account, state, request.since_ns, age_ns);
		time.is_open = true;
		request_time(&request, &time);
	}
	forget_bounds(&request);
	if (!request.time_count)
		return false;
	if (emit_stack(context, task, OF_SLEEPER, account, &request))
		account->announced = token;
	else if (is_last && READ_ONCE(account->since_ns) == request.since_ns)
		lose_request(account, &request);
	return true;
}

INLINE bool has_news(struct task_struct *task, const struct account *account)
{
	const uint64_t *name = (const void *)task->comm;
	return account->since_ns != account->reported_since_ns || account->state != STATE_BLOCKED ||
	       name[0] != account->reported_name[0] || name[1] != account->reported_name[1];
}

/* Returns whether it put anything into the ring. */
INLINE bool sweep_thread(void *context, struct task_struct *task)
{
	bool is_last = shared.sweep == SWEEP_LAST;
	struct account *account = account_of(task);
	if (!account) {
		if (is_last || task->exit_state || !is_selected(task))
			return false;
		open_account(task, 0, 0);
		return true;
	}
	if (shared.sweep == SWEEP_ATTACH)
		return false;

	bool has_left = settings.selection == SELECT_CGROUP && !task->exit_state &&
			!is_in_cgroup(address_of(task));
	is_last |= has_left || account->state == STATE_GONE;
	forget_bounds(&is_last);
	bool announced = announce_open_wait(context, task, account, is_last);
	if (!report_tally(task, account)) {
		ask_for_sweep();
		if (is_last)
			__sync_fetch_and_add(&shared.lost_threads, 1);
	}
	bool is_quiet = !is_last && !announced && !has_news(task, account);
	if (!is_quiet || account->announced != wait_token(account, STATE_BLOCKED))
		ask_for_sweep();
	if (is_quiet)
		return false;
	if (report_thread(task, account, shared.sweep_ns, is_last) && has_left) {
		bpf_task_storage_delete(&accounts, task);
		if (settings.counting.events)
			bpf_task_storage_delete(&tallies, task);
	}
	return true;
}
