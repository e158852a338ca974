/*
 * Each CPU's counters run all the time. What they gain while a watched thread has the CPU goes into
 * that thread's tally. With no events to count, the verifier drops all of this.
 */
#pragma once
#include "capture/bpf/kernel/budget.h"

/* A turn that is reported by itself is cut at a checkpoint only once it is this long. */
#define LONG_TURN_NS (NS_PER_S / 2)
/* About a thousand stacks a second on each CPU, before thinning. */
#define HIT_WINDOW_SHIFT 27
#define HITS_PER_WINDOW 128

/* What has not been reported yet. A sweep empties it while the thread's CPU may be adding to it. */
struct tally {
	struct stretch stretch; /* with no start while it is empty */
	uint32_t last_cpu;	/* plus one */
	bool is_counting;
};

struct cpu_counters {
	uint64_t owner_key, since_ns; /* who has had the CPU since the readings were taken */
	struct reading readings[MAX_KERNEL_EVENTS];
	struct stretch gained; /* between the last two of them */
	uint32_t unread;       /* a bit for each event whose last reading failed */
	bool has_migrated;
	uint64_t hit_window, hits, hits_before;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct tally);
} tallies SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct cpu_counters);
} cpu_counters SEC(".maps");

/* By CPU, and then by event. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(int));
} counted_events SEC(".maps");

/* They go with late_reports. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, uint64_t);
	__type(value, struct stretch);
} late_counts SEC(".maps");

INLINE struct cpu_counters *this_cpu_counters(void)
{
	return bpf_map_lookup_elem(&cpu_counters, &(uint32_t){ 0 });
}

INLINE struct tally *tally_of(struct task_struct *task)
{
	return bpf_task_storage_get(&tallies, task, 0, 0);
}

/* Returns false for want of memory. */
INLINE bool open_tally(struct task_struct *task)
{
	return !settings.counting.events ||
	       bpf_task_storage_get(&tallies, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

INLINE bool take_reading(uint32_t index, struct reading *reading)
{
	if (settings.counting.has_times)
		return !bpf_perf_event_read_value(&counted_events, index, (void *)reading,
						  sizeof *reading);
	*reading = (struct reading){ .value = bpf_perf_event_read(&counted_events, index) };
	return (int64_t)reading->value >= 0;
}

GLOBAL int read_event(uint64_t event, int is_switch)
{
	struct cpu_counters *cpu = this_cpu_counters();
	if (!cpu || event >= MAX_KERNEL_EVENTS)
		return 0;
	struct reading now, *before = &cpu->readings[event], *gain = &cpu->gained.gains[event];
	uint32_t bit = 1U << event;
	*gain = (struct reading){ 0 };
	if (settings.counting.switches & bit)
		gain->value = is_switch;
	if (settings.counting.migrations & bit)
		gain->value = cpu->has_migrated;
	if (!(settings.counting.read & bit))
		return 0;
	uint32_t index = bpf_get_smp_processor_id() * settings.counting.events + event;
	if (!take_reading(index, &now)) {
		cpu->unread |= bit;
		cpu->gained.missed |= bit;
		return 0;
	}
	if (!(cpu->gained.missed & bit))
		*gain = (struct reading){ now.value - before->value,
					  now.enabled_ns - before->enabled_ns,
					  now.running_ns - before->running_ns };
	*before = now;
	return 0;
}

/* Ends the stretch that is under way on this CPU, and begins another. */
INLINE void read_events(struct cpu_counters *cpu, uint64_t now, bool is_switch)
{
	cpu->gained.start_ns = cpu->since_ns;
	cpu->gained.end_ns = cpu->since_ns = now;
	cpu->gained.missed = cpu->unread;
	cpu->unread = 0;
	for (uint32_t event = 0; event < settings.counting.events; event++)
		read_event(event, is_switch);
	cpu->has_migrated = false;
}

INLINE void extend_tally(struct tally *tally, uint64_t start_ns, uint64_t end_ns, uint64_t missed)
{
	if (missed)
		__sync_fetch_and_or(&tally->stretch.missed, missed);
	tally->stretch.end_ns = end_ns;
	__sync_val_compare_and_swap(&tally->stretch.start_ns, 0, start_ns);
}

INLINE void add_to_tally(struct tally *tally, const struct stretch *gained)
{
	for (uint32_t event = 0; event < settings.counting.events; event++) {
		struct reading *sum = &tally->stretch.gains[event];
		__sync_fetch_and_add(&sum->value, gained->gains[event].value);
		/* If nothing is multiplexed, no time is needed to scale by. */
		if (!settings.counting.may_multiplex)
			continue;
		__sync_fetch_and_add(&sum->running_ns, gained->gains[event].running_ns);
		__sync_fetch_and_add(&sum->enabled_ns, gained->gains[event].enabled_ns);
	}
	extend_tally(tally, gained->start_ns, gained->end_ns, gained->missed);
}

INLINE struct counts_event *reserve_counts(const struct account *account, bool is_turn)
{
	uint64_t size = __builtin_offsetof(struct counts_event, stretch.gains) +
			settings.counting.events * sizeof(struct reading);
	struct counts_event *event = account->introduced ? bpf_ringbuf_reserve(&ring, size, 0) : 0;
	if (event) {
		event->event =
			(struct ring_event){ account->since_ns, account->id.key, RING_COUNTS };
		event->is_turn = is_turn;
	}
	return event;
}

INLINE bool report_turn_counts(const struct account *account, const struct stretch *gained)
{
	struct counts_event *event = settings.counting.by_turn && ring_has_room_for_stack(0)
					     ? reserve_counts(account, true)
					     : 0;
	if (!event)
		return false;
	bpf_probe_read_kernel(&event->stretch,
			      __builtin_offsetof(struct stretch, gains) +
				      settings.counting.events * sizeof(struct reading),
			      gained);
	bpf_ringbuf_submit(event, ring_flags());
	return true;
}

/* The thread has this CPU from now on. `is_read` says that the events were read just now. */
INLINE void start_counting(struct task_struct *task, const struct account *account, uint64_t now,
			   bool is_read)
{
	if (!settings.counting.events)
		return;
	struct cpu_counters *cpu = this_cpu_counters();
	struct tally *tally = tally_of(task);
	if (!cpu || !tally)
		return;
	if (!is_read)
		read_events(cpu, now, false);
	if (tally->is_counting)
		extend_tally(tally, now, now,
			     ALL_EVENTS); /* the end of its last turn went unseen */
	uint32_t here = bpf_get_smp_processor_id() + 1;
	cpu->has_migrated = tally->last_cpu && tally->last_cpu != here;
	cpu->owner_key = account->id.key;
	tally->last_cpu = here;
	tally->is_counting = true;
}

/* Gives the thread on this CPU what it has gained. Returns whether the events were read. */
INLINE bool stop_counting(struct task_struct *task, const struct account *account, uint64_t now,
			  bool is_switch)
{
	if (!settings.counting.events)
		return false;
	struct cpu_counters *cpu = this_cpu_counters();
	struct tally *tally = tally_of(task);
	if (!cpu || !tally)
		return false;
	read_events(cpu, now, is_switch);
	if (cpu->owner_key != account->id.key) {
		/* At the start, counting begins a moment after the account. */
		if (shared.sweep != SWEEP_ATTACH)
			extend_tally(tally, smaller(account->since_ns, now), now, ALL_EVENTS);
	} else if (!report_turn_counts(account, &cpu->gained)) {
		add_to_tally(tally, &cpu->gained);
	}
	cpu->owner_key = 0;
	tally->is_counting = false;
	return true;
}

/* For a thread that keeps its CPU through a checkpoint. */
INLINE void count_so_far(struct task_struct *task, const struct account *account, uint64_t now)
{
	const struct cpu_counters *cpu = this_cpu_counters();
	if (cpu && settings.counting.by_turn && cpu->owner_key == account->id.key &&
	    now < cpu->since_ns + LONG_TURN_NS && shared.sweep != SWEEP_LAST)
		return;
	if (stop_counting(task, account, now, false))
		start_counting(task, account, now, true);
}

/* Returns false if there is something to report, and the ring cannot take it. */
INLINE bool report_tally(struct task_struct *task, const struct account *account)
{
	struct tally *tally = settings.counting.events ? tally_of(task) : 0;
	if (!tally || !tally->stretch.start_ns)
		return true;
	struct counts_event *event = reserve_counts(account, false);
	if (!event)
		return false;
	struct stretch *from = &tally->stretch, *to = &event->stretch;
	to->start_ns = __sync_lock_test_and_set(&from->start_ns, 0);
	to->missed = __sync_lock_test_and_set(&from->missed, 0);
	for (uint32_t i = 0; i < settings.counting.events; i++) {
		struct reading *sum = &from->gains[i];
		to->gains[i].enabled_ns = __sync_lock_test_and_set(&sum->enabled_ns, 0);
		to->gains[i].running_ns = __sync_lock_test_and_set(&sum->running_ns, 0);
		to->gains[i].value = __sync_lock_test_and_set(&sum->value, 0);
	}
	to->end_ns = from->end_ns;
	bpf_ringbuf_submit(event, ring_flags());
	return true;
}

/* Returns false if the counts wait in late_counts, and so the last report must be late too. */
INLINE bool report_last_tally(struct task_struct *task, const struct account *account)
{
	if (report_tally(task, account))
		return true;
	struct tally *tally = tally_of(task);
	if (!tally || bpf_map_update_elem(&late_counts, &account->id.key, &tally->stretch, BPF_ANY))
		__sync_fetch_and_add(&shared.lost_threads, 1);
	return false;
}

/* One hit in so many gets a stack, and that many times the weight. */
INLINE uint64_t hits_per_stack(const struct account *account, uint64_t now)
{
	struct cpu_counters *cpu = this_cpu_counters();
	if (!cpu)
		return 1;
	uint64_t window = now >> HIT_WINDOW_SHIFT;
	if (cpu->hit_window != window) {
		cpu->hits_before = cpu->hit_window + 1 == window ? cpu->hits : 0;
		cpu->hit_window = window;
		cpu->hits = 0;
	}
	cpu->hits += (account->stack_cost + 1ULL) * shared.pace.thinning;
	return 1 + larger(cpu->hits, cpu->hits_before) / HITS_PER_WINDOW;
}
