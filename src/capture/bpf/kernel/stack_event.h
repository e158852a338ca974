/* Puts a thread's registers and both its stacks into the ring. */
#pragma once
#include "capture/bpf/kernel/runtime_notes.h"
#include "capture/bpf/kernel/selection.h"
#include "capture/bpf/kernel/stack_extent.h"
#include "capture/bpf/kernel/wait_facts.h"

/* A thread whose stack is several times this size is sampled that many times less often. */
#define STACK_BYTES_PER_SAMPLE (64 << 10)
/* A call on a runtime's own stack takes about as long to read as so many bytes of stack. */
#define STACK_BYTES_PER_NOTE 512

/* Whose stack, and so how it can be reached. */
enum vantage {
	OF_CURRENT,
	OF_SLEEPER,  /* another thread, from a program that may sleep */
	OF_INCOMING, /* the thread being switched to, whose memory is out of reach */
};

struct stack_request {
	struct drawn_time times[2];
	uint64_t time_count;
	uint64_t since_ns;		/* a sleeper's stack is void once this has changed */
	uint64_t woken_key, woken_wait; /* if this is the stack of a waker */
};

INLINE void request_time(struct stack_request *request, const struct drawn_time *time)
{
	if (request->time_count)
		request->times[1] = *time;
	else
		request->times[0] = *time;
	request->time_count++;
}

/* For a wait that was sampled while open, that stack will do. */
INLINE void lose_time(struct account *account, const struct drawn_time *time)
{
	if (time->threshold_ns || time->is_open) {
		lose_sample(account, time);
		return;
	}
	struct wait_ended_event *event =
		ring_has_room_for_stack(0) ? bpf_ringbuf_reserve(&ring, sizeof *event, 0) : 0;
	if (!event)
		return; /* the next report shows that it is over */
	event->event = (struct ring_event){ account->since_ns, account->id.key, RING_WAIT_ENDED };
	event->time = *time;
	bpf_ringbuf_submit(event, ring_flags());
}

INLINE void lose_request(struct account *account, const struct stack_request *request)
{
	for (uint32_t i = 0; i < 2; i++)
		if (i < request->time_count)
			lose_time(account, &request->times[i]);
}

INLINE enum stack_end why_no_user_stack(struct task_struct *task, const struct account *account,
					const struct saved_registers *registers)
{
	uint64_t mm = (uint64_t)BPF_CORE_READ(task, mm);
	if (task->flags & PF_KTHREAD)
		return STACK_KERNEL_THREAD;
	if (!mm)
		return STACK_IN_EXIT;
	if (mm != account->mm)
		return STACK_IN_EXEC;
	uint64_t ip = 0;
	bpf_probe_read_kernel(&ip, sizeof ip, &registers->ip);
	if (!ip)
		return STACK_KERNEL_THREAD; /* a worker of io_uring or vhost */
	return runs_32_bit_code(registers) ? STACK_FOREIGN_ABI : STACK_WHOLE;
}

INLINE void take_kernel_stack(void *context, struct task_struct *task, enum vantage vantage,
			      struct stack_event *event)
{
	uint64_t *addresses = event->kernel_addresses;
	long size =
		vantage == OF_CURRENT
			? bpf_get_stack(context, addresses, sizeof event->kernel_addresses, 0)
			: bpf_get_task_stack(task, addresses, sizeof event->kernel_addresses, 0);
	event->kernel_depth = size > 0 ? size / sizeof *addresses : 0;
}

/* Returns false if the ring had no room, or if a sleeper moved on meanwhile. */
INLINE bool emit_stack(void *context, struct task_struct *task, enum vantage vantage,
		       struct account *account, const struct stack_request *request)
{
	const struct saved_registers *registers =
		(void *)address_of((void *)bpf_task_pt_regs(task));
	enum stack_end absent = why_no_user_stack(task, account, registers);
	struct stack_extents found = { 0 };
	if (!absent && vantage != OF_INCOMING) {
		uint64_t sp = 0, goroutine = 0;
		bpf_probe_read_kernel(&sp, sizeof sp, &registers->sp);
		bpf_probe_read_kernel(&goroutine, sizeof goroutine, &registers->GOROUTINE);
		find_stack(task, vantage == OF_SLEEPER, sp, goroutine, &found);
		add_code(registers, &found);
	} else if (absent == STACK_FOREIGN_ABI && vantage != OF_INCOMING) {
		struct extent *top = &found.segments[0]; /* enough to leave the vDSO */
		bpf_probe_read_kernel(&top->address, sizeof top->address, &registers->sp);
		*top = whole_pieces(top->address, top->address + 16);
	}
	forget_bounds(&found);
	uint32_t size =
		sizeof(struct stack_event) + found.segments[0].size + found.segments[1].size;
	if (!account->introduced || !ring_has_room_for_stack(size))
		return false;

	uint64_t now = bpf_ktime_get_ns();
	if (vantage != OF_INCOMING) {
		uint32_t notes =
			absent ? 0 : emit_runtime_notes(task, vantage == OF_SLEEPER, account, now);
		account->stack_cost =
			(size + notes * STACK_BYTES_PER_NOTE) / STACK_BYTES_PER_SAMPLE;
	}
	struct copying copying = { .other = task, .offset = sizeof(struct stack_event) };
	bpf_ringbuf_reserve_dynptr(&ring, size, 0, &copying.record);
	struct stack_event *event = bpf_dynptr_data(&copying.record, 0, sizeof *event);
	if (!event) {
		bpf_ringbuf_discard_dynptr(&copying.record, BPF_RB_NO_WAKEUP);
		return false;
	}
	event->event = (struct ring_event){ now, account->id.key, RING_STACK };
	event->times[0] = request->times[0];
	event->times[1] = request->times[1];
	event->time_count = request->time_count;
	event->absent = absent;
	event->cut_at_limit = found.cut_at_limit;
	event->initial_sp = BPF_CORE_READ(task, mm, start_stack);
	event->segments[0] = found.segments[0];
	event->segments[1] = found.segments[1];
	bpf_probe_read_kernel(&event->registers, sizeof event->registers, registers);
	event->deferred = vantage == OF_INCOMING && !absent &&
			  (int64_t)event->registers.system_call != NO_SYSTEM_CALL;
	event->woken_key = request->woken_key;
	event->woken_wait = request->woken_wait;
	event->other = account->cpu_holder;
	if (request->woken_key)
		describe_thread(task, account, &event->other);
	/* A failed read fills with zeros, which nothing else here can do for so many bytes. */
	bpf_probe_read_kernel(&event->facts, sizeof event->facts, 0);
	event->path.size = 0;
	if (request->time_count && request->times[0].state == STATE_BLOCKED)
		gather_facts(task, vantage == OF_SLEEPER, vantage != OF_INCOMING, account, event);
	take_kernel_stack(context, task, vantage, event);

	if (vantage == OF_INCOMING) {
		account->wants_stack |= event->deferred;
	} else {
		copy_extent(&copying, vantage == OF_SLEEPER, found.segments[0]);
		copy_extent(&copying, vantage == OF_SLEEPER, found.segments[1]);
	}
	if (vantage == OF_SLEEPER && READ_ONCE(account->since_ns) != request->since_ns) {
		bpf_ringbuf_discard_dynptr(&copying.record, BPF_RB_NO_WAKEUP);
		return false;
	}
	bpf_ringbuf_submit_dynptr(&copying.record, ring_flags());
	return true;
}
