/* The account that each watched thread carries, and the ring that reports on it. */
#pragma once
#include "capture/bpf/kernel/types.h"

struct account {
	/* What every switch touches comes first, in as few cache lines as it can. */
	uint64_t begin_ns;
	uint64_t since_ns; /* in `state` */
	uint32_t state;
	uint32_t kernel_state;
	bool introduced; /* its first report is in the ring */
	bool closed;	 /* and its last */
	bool was_attached, was_preempted, wants_stack;
	uint64_t dice, epoch;
	uint64_t announced;	/* wait_token() of the wait that was sampled while open */
	uint64_t early_wake_ns; /* the last wake-up that found it still on its CPU */
	struct totals totals;

	/* Of the wait that it is in, or that has just ended. */
	uint64_t waited_file, last_blocked_ns;
	/* Drawn, and waiting for the thread to run so that its stack can be read. */
	struct drawn_time blocked, runnable;
	uint64_t waker_key, waker_wait; /* the latter says which wait the waker belongs to */
	uint32_t waker_type;

	uint32_t stack_cost; /* how many samples its last stack was worth, less one */
	uint64_t running_before_epoch_ns, recent_running_ns;
	struct thread_identity id;
	uint64_t fault_address;
	struct observed_waker cpu_holder;
	uint64_t throttled_ns; /* of its cgroups, at its last drawn wait for a CPU */
	uint64_t tick_ns;      /* when the sampling timer last found it running */
	uint64_t mm;	       /* differs from the task's in the midst of an exec */
	uint64_t reported_since_ns, reported_name[2];
	struct serving serving;
};

const volatile struct settings settings SEC(".rodata.settings") = { 0 };
struct shared shared;

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct account);
} accounts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

/* The last reports of threads that exited while the ring was full, by their keys. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 17);
	__type(key, uint64_t);
	__type(value, struct thread_report);
} late_reports SEC(".maps");

/* A BPF program's stack has no room for one. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct thread_report);
} spare_report SEC(".maps");

/* A plain load, where the kernel allows one: the helper takes 2% of the quickest switch. */
INLINE uint64_t read_kernel_word(const void *address)
{
	if (settings.has_casts) {
		const struct timespec64 *any_word =
			bpf_rdonly_cast(address, bpf_core_type_id_kernel(struct timespec64));
		return any_word->tv_sec;
	}
	uint64_t word = 0;
	bpf_probe_read_kernel(&word, sizeof word, address);
	return word;
}

INLINE struct account *account_of(struct task_struct *task)
{
	struct account *account = bpf_task_storage_get(&accounts, task, 0, 0);
	return account && account->begin_ns && !account->closed ? account : 0;
}

INLINE void ask_for_sweep(void)
{
	if (!READ_ONCE(shared.needs_sweep))
		shared.needs_sweep = true;
}

/* Ends the state `from` at `now`, and returns how long it lasted. */
INLINE uint64_t change_state(struct account *account, enum thread_state from, enum thread_state to,
			     uint64_t now)
{
	uint64_t length_ns = now > account->since_ns ? now - account->since_ns : 0;
	account->totals.state_ns[from] += length_ns;
	account->since_ns += length_ns;
	barrier(); /* a waker on another CPU acts on the state */
	account->state = to;
	return length_ns;
}

/* Tells apart the waits of one thread, and the two halves of each. Never 0. */
INLINE uint64_t wait_token(const struct account *account, enum thread_state state)
{
	return account->totals.switches * STATE_COUNT + state;
}

/* Waking the recorder for each event would cost more than the event. */
INLINE uint64_t ring_flags(void)
{
	if (shared.has_woken_recorder ||
	    bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) <= settings.ring_bytes / 8)
		return BPF_RB_NO_WAKEUP;
	shared.has_woken_recorder = true;
	return BPF_RB_FORCE_WAKEUP;
}

/* The last quarter is kept for events that totals depend on. */
INLINE bool ring_has_room_for_stack(uint64_t size)
{
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) + size <= settings.ring_bytes / 4 * 3;
}

/* Copies the totals, though another CPU may be adding to them, and brings them up to `now`. */
INLINE uint64_t read_totals(const struct account *account, uint64_t now,
			    struct thread_report *report)
{
	uint64_t *state_ns = report->totals.state_ns, since_ns = 0;
	for (int attempt = 0; attempt < 4; attempt++) {
		barrier();
		report->totals = account->totals;
		since_ns = account->begin_ns + state_ns[0] + state_ns[1] + state_ns[2];
		report->state = READ_ONCE(account->state);
		if (since_ns == READ_ONCE(account->since_ns))
			break;
	}
	uint64_t open_ns = now > since_ns ? now - since_ns : 0;
	for (uint32_t state = 0; state < STATE_COUNT; state++)
		state_ns[state] += report->state == state ? open_ns : 0;
	return since_ns;
}

INLINE void fill_report(struct task_struct *task, struct account *account, uint64_t now,
			bool is_last, struct thread_report *report)
{
	report->id = account->id;
	report->begin_ns = account->begin_ns;
	report->is_first = !account->introduced;
	report->is_last = is_last;
	account->reported_since_ns = read_totals(account, now, report);
	bpf_core_read(account->reported_name, sizeof account->reported_name, &task->comm);
	__builtin_memcpy(report->name, account->reported_name, sizeof report->name);
	account->introduced = true;
	account->closed = is_last;
}

/* If the ring is full, the next sweep tries again. */
INLINE bool report_thread(struct task_struct *task, struct account *account, uint64_t now,
			  bool is_last)
{
	struct thread_event *event = bpf_ringbuf_reserve(&ring, sizeof *event, 0);
	if (!event) {
		account->id.forked_from = 0; /* by then it may be a copy no longer */
		return false;
	}
	event->event = (struct ring_event){ now, account->id.key, RING_THREAD };
	fill_report(task, account, now, is_last, &event->report);
	bpf_ringbuf_submit(event, ring_flags());
	return true;
}

/* No sweep will find this thread again. */
INLINE void report_exit(struct task_struct *task, struct account *account, uint64_t now,
			bool may_use_ring)
{
	if (may_use_ring && report_thread(task, account, now, true))
		return;
	struct thread_report *report = bpf_map_lookup_elem(&spare_report, &(uint32_t){ 0 });
	if (!report)
		return;
	fill_report(task, account, now, true, report);
	if (bpf_map_update_elem(&late_reports, &report->id.key, report, BPF_ANY) == 0)
		shared.has_late_reports = true;
	else
		__sync_fetch_and_add(&shared.lost_threads, 1);
}
