/* Who ends a wait, and who has the CPU that a thread waits for. */
#pragma once
#include "capture/bpf/kernel/stack_event.h"
#include "capture/bpf/kernel/timeline.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, uint64_t[MAX_KERNEL_DEPTH]);
} kernel_stacks SEC(".maps");

/* Also when the stack is too deep to tell, or the kernel's addresses are hidden. */
GLOBAL int may_pass_through_interrupt(uint64_t depth)
{
	const uint64_t *addresses = bpf_map_lookup_elem(&kernel_stacks, &(uint32_t){ 0 });
	if (!addresses || depth >= MAX_KERNEL_DEPTH || !shared.interrupt_entries[0].size)
		return true;
	for (uint32_t i = 0; i < MAX_KERNEL_DEPTH && i < depth; i++)
		for (int j = 0; j < 2; j++)
			if (addresses[i] - shared.interrupt_entries[j].address <
			    shared.interrupt_entries[j].size)
				return true;
	return !depth;
}

/*
 * Whether the current thread does the waking itself, and is not just where an interrupt landed.
 * An interrupt of the kernel moves to another stack, and one of user code is in no system call.
 * That leaves the stack to tell, since delivery over loopback moves too, and is the sender's doing.
 */
INLINE bool acts_for_itself(void *context, struct task_struct *current, uint64_t now)
{
	struct pt_regs *registers = (void *)bpf_task_pt_regs(current);
	uint64_t bottom = (uint64_t)current->stack;
	if (!current->pid)
		return false;
	if (address_of(context) - bottom < address_of(registers) - bottom &&
	    (is_in_system_call(registers) || (current->flags & PF_EXITING)))
		return true;
	if (timeline_is_on(now))
		spend_turns(now, shared.pace.unwinding_turns);
	uint64_t *addresses = bpf_map_lookup_elem(&kernel_stacks, &(uint32_t){ 0 });
	long size = addresses ? bpf_get_stack(context, addresses, MAX_KERNEL_DEPTH * 8, 0) : 0;
	return size > 0 && !may_pass_through_interrupt(size / 8);
}

/* Of an interrupt or an outsider, no user memory is read. */
INLINE void emit_other_waker(void *context, struct task_struct *current,
			     const struct account *woken)
{
	struct stack_event *event = ring_has_room_for_stack(sizeof *event)
					    ? bpf_ringbuf_reserve(&ring, sizeof *event, 0)
					    : 0;
	if (!event)
		return;
	event->event = (struct ring_event){ woken->since_ns, 0, RING_STACK };
	event->woken_key = woken->id.key;
	event->woken_wait = woken->totals.switches;
	event->absent = STACK_KERNEL_THREAD;
	event->other = (struct observed_waker){ .type = WAKER_INTERRUPT };
	if (woken->waker_type != WAKER_INTERRUPT)
		describe_thread(current, 0, &event->other);
	take_kernel_stack(context, current, OF_CURRENT, event);
	bpf_ringbuf_submit(event, ring_flags());
}

/* `wait` is the switch count that the woken thread has, or is about to have. */
INLINE void note_waker(void *context, struct account *woken, uint64_t wait, bool with_stack,
		       uint64_t now)
{
	struct task_struct *current = bpf_get_current_task_btf();
	bool is_thread = acts_for_itself(context, current, now);
	struct account *waker = is_thread ? account_of(current) : 0;
	woken->waker_key = waker ? waker->id.key : 0;
	woken->waker_type = waker ? WAKER_THREAD : is_thread ? WAKER_OUTSIDER : WAKER_INTERRUPT;
	woken->waker_wait = wait;
	if (!with_stack)
		return;
	if (!waker) {
		emit_other_waker(context, current, woken);
		return;
	}
	struct stack_request request = { .woken_key = woken->id.key, .woken_wait = wait };
	emit_stack(context, current, OF_CURRENT, waker, &request);
}

#define MAX_GROUP_DEPTH 16

/* The time that the thread's cgroups have been throttled, if one's period began since then. */
GLOBAL int note_throttling(uint64_t task_address, uint64_t since_ns, uint64_t *throttled_ns)
{
	struct task_struct *task = (struct task_struct *)task_address;
	if (!throttled_ns || !bpf_core_field_exists(((struct cfs_bandwidth *)0)->throttled_time))
		return false;
	struct task_group *group = BPF_CORE_READ(task, sched_task_group);
	uint64_t sum_ns = 0, refilled_ns = 0;
	for (int depth = 0; depth < MAX_GROUP_DEPTH && group; depth++) {
		uint64_t own_ns = BPF_CORE_READ(group, cfs_bandwidth.throttled_time);
		int64_t began_ns = BPF_CORE_READ(group, cfs_bandwidth.period_timer._softexpires) -
				   BPF_CORE_READ(group, cfs_bandwidth.period);
		sum_ns += own_ns;
		refilled_ns |= own_ns && began_ns >= (int64_t)since_ns;
		forget_bounds(&refilled_ns);
		group = BPF_CORE_READ(group, parent);
	}
	bool has_grown = sum_ns != *throttled_ns;
	*throttled_ns = sum_ns;
	return has_grown && refilled_ns;
}

/* For a runnable interval that has been drawn. `previous` is leaving the CPU to `task`. */
INLINE void note_cpu_holder(struct task_struct *task, struct account *account,
			    struct task_struct *previous, const struct account *holder)
{
	describe_thread(previous, holder, &account->cpu_holder);
	if (note_throttling(address_of(task), account->runnable.start_ns, &account->throttled_ns))
		account->cpu_holder.type = WAKER_THROTTLE;
	else if (!previous->pid)
		account->cpu_holder.type = WAKER_IDLE;
}
