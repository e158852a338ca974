/* Which threads are watched, and the opening of their accounts. */
#pragma once
#include "capture/bpf/kernel/counting.h"
#include "capture/bpf/kernel/files.h"

#define MAX_PID_NAMESPACE_DEPTH 33
#define MAX_ANCESTORS 128
#define MAX_CGROUP_DEPTH 64

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, uint32_t);
	__type(value, uint8_t);
} chosen_pids SEC(".maps");

INLINE struct upid *upid_at(struct pid *pid, uint64_t level)
{
	return (void *)pid + bpf_core_field_offset(pid->numbers) +
	       level * bpf_core_type_size(struct upid);
}

/* As the recorder sees it; 0 if it cannot. */
GLOBAL int visible_tid(uint64_t task_address)
{
	struct pid *pid = BPF_CORE_READ((struct task_struct *)task_address, thread_pid);
	uint32_t deepest = BPF_CORE_READ(pid, level);
	for (uint32_t level = 0; level < MAX_PID_NAMESPACE_DEPTH && level <= deepest; level++) {
		struct upid *upid = upid_at(pid, level);
		if (BPF_CORE_READ(upid, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

INLINE uint32_t visible_pid(struct task_struct *task)
{
	return visible_tid((uint64_t)BPF_CORE_READ(task, group_leader));
}

INLINE uint32_t own_tid(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *upid = upid_at(pid, BPF_CORE_READ(pid, level));
	return BPF_CORE_READ(upid, nr);
}

GLOBAL int descends_from_chosen(uint64_t task_address)
{
	struct task_struct *task = (struct task_struct *)task_address;
	for (int generation = 0; generation < MAX_ANCESTORS; generation++) {
		uint32_t pid = visible_pid(task);
		if (!pid || pid == settings.recorder_pid)
			return false;
		if (bpf_map_lookup_elem(&chosen_pids, &pid))
			return true;
		if (!settings.descendants)
			return false;
		task = BPF_CORE_READ(task, real_parent);
	}
	return false;
}

GLOBAL int is_in_cgroup(uint64_t task_address)
{
	struct cgroup *cgroup =
		BPF_CORE_READ((struct task_struct *)task_address, cgroups, dfl_cgrp);
	for (int depth = 0; depth < MAX_CGROUP_DEPTH && cgroup; depth++) {
		if (BPF_CORE_READ(cgroup, kn, id) == settings.cgroup_id)
			return true;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}

/* Whether a thread qualifies by itself, and not through being forked by one that is watched. */
INLINE bool is_selected(struct task_struct *task)
{
	switch (settings.selection) {
	case SELECT_PROCESSES:
		/* Later on, a chosen pid may belong to someone else. */
		return shared.sweep == SWEEP_ATTACH && descends_from_chosen(address_of(task));
	case SELECT_CGROUP:
		return is_in_cgroup(address_of(task));
	default:
		return settings.selection == SELECT_ALL;
	}
}

INLINE enum thread_state observed_state(struct task_struct *task)
{
	if (BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu))
		return STATE_RUNNING;
	return task->__state & ~(TASK_WAKING | TASK_NEW) ? STATE_BLOCKED : STATE_RUNNABLE;
}

/* `forked_from` is the parent's pid for a thread that is just being born, else 0. */
INLINE void open_account(struct task_struct *task, uint32_t forked_from,
			 const struct account *parent)
{
	uint32_t tid = visible_tid(address_of(task));
	if (!tid)
		return;
	struct account *account =
		bpf_task_storage_get(&accounts, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!account || !open_tally(task)) {
		__sync_fetch_and_add(&shared.lost_threads, 1);
		return;
	}
	uint64_t key = __sync_fetch_and_add(&shared.last_key, 1) + 1;
	if (__sync_val_compare_and_swap(&account->id.key, 0, key))
		return; /* a fork and a sweep met */

	account->id.start_ns = task->start_time;
	account->id.process_start_ns = BPF_CORE_READ(task, group_leader, start_time);
	account->id.pid = visible_pid(task);
	account->id.tid = tid;
	account->id.ns_pid = own_tid(BPF_CORE_READ(task, group_leader));
	account->id.ns_tid = own_tid(task);
	account->id.ppid = visible_pid(BPF_CORE_READ(task, real_parent));
	account->id.forked_from = forked_from;
	account->mm = (uint64_t)BPF_CORE_READ(task, mm);
	account->was_attached = !forked_from;
	account->waker_key = parent ? parent->id.key : 0;
	account->waker_type = parent ? WAKER_THREAD : WAKER_UNKNOWN;
	account->waited_file = file_of(
		task, BPF_CORE_READ((struct pt_regs *)bpf_task_pt_regs(task), FIRST_ARGUMENT));
	account->kernel_state = task->__state;
	account->state = observed_state(task);

	uint64_t now = bpf_ktime_get_ns();
	account->since_ns = now;
	barrier();
	account->begin_ns = now; /* from here on the hooks keep it */
	barrier();
	enum thread_state state = observed_state(task);
	if (READ_ONCE(account->since_ns) == now)
		account->state = state; /* it may have changed just before that */
	ask_for_sweep();
	report_thread(task, account, now, false);
}

INLINE void describe_thread(struct task_struct *task, const struct account *account,
			    struct observed_waker *out)
{
	out->type = account ? WAKER_THREAD : WAKER_OUTSIDER;
	out->thread_key = account ? account->id.key : 0;
	out->pid = visible_pid(task);
	bpf_core_read(out->name, sizeof out->name, &task->comm);
}
