/* Walks the stack that a runtime keeps for a thread, and puts its notes into the ring. */
#pragma once
#include "capture/bpf/kernel/user_memory.h"

typedef struct task_struct *walked_memory; /* as in read_user() */

INLINE bool read_walked(walked_memory other, void *to, uint64_t size, uint64_t address)
{
	return read_user(other, to, size, address) == 0;
}

#include "runtimes/go/walk.h"
#include "runtimes/python/walk.h"

/* Each has NAME_begin() and NAME_step(). Other runtimes are not walked here. */
#define EACH_WALKER(DO) DO(RUNTIME_PYTHON, python) DO(RUNTIME_GO, go)

#define WALK_SLOTS 32
#define SENT_CODES 65536

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 8192);
	__type(key, uint32_t); /* pid */
	__type(value, struct runtime_plan);
} runtime_plans SEC(".maps");

struct walk_slot {
	uint64_t is_taken;
	struct runtime_walk walk;
};

/* Not one for each CPU: a walk can be interrupted by another, and a sweep's can sleep. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, WALK_SLOTS);
	__type(key, uint32_t);
	__type(value, struct walk_slot);
} walk_slots SEC(".maps");

/* Caches, in which a newer entry takes an older one's place. They need no lock. */
struct runtime_caches {
	uint64_t sent_codes[SENT_CODES];       /* keys */
	uint64_t threads[MAX_RUNTIME_THREADS]; /* runtime_walk.thread, by a thread's key */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct runtime_caches);
} runtime_caches SEC(".maps");

INLINE struct runtime_caches *find_caches(void)
{
	return bpf_map_lookup_elem(&runtime_caches, &(uint32_t){ 0 });
}

INLINE struct walk_slot *find_slot(uint32_t number)
{
	return bpf_map_lookup_elem(&walk_slots, &number);
}

/*
 * The work is spread over small functions because a chain of calls has 512 bytes of stack in all,
 * and the hooks have taken most of them.
 */

/* Returns the number of a slot that is ready for a walk, or -1. */
GLOBAL int take_walk_slot(uint64_t task_address, uint32_t pid, uint32_t forked_from,
			  uint64_t thread_key, uint64_t now)
{
	const struct runtime_plan *plan = bpf_map_lookup_elem(&runtime_plans, &pid);
	/* Until the recorder hears of a fork. It throws the notes away if there was an exec too. */
	plan = plan ?: bpf_map_lookup_elem(&runtime_plans, &forked_from);
#define OR_IS_ITS(its_kind, name) || plan->kind == (its_kind)
	if (!plan || !(false EACH_WALKER(OR_IS_ITS)))
		return -1;
	for (uint32_t attempt = 0; attempt < 4; attempt++) {
		uint32_t number = bpf_get_prandom_u32() % WALK_SLOTS;
		struct walk_slot *slot = find_slot(number);
		const struct runtime_caches *caches = find_caches();
		if (!slot || !caches || __sync_val_compare_and_swap(&slot->is_taken, 0, 1))
			continue;
		struct runtime_walk *walk = &slot->walk;
		bpf_probe_read_kernel(&walk->plan, sizeof walk->plan, plan);
		walk->thread = caches->threads[thread_key % MAX_RUNTIME_THREADS];
		*(struct ring_event *)walk->notes.envelope =
			(struct ring_event){ now, thread_key, RING_RUNTIME_NOTES };
		*(struct ring_event *)walk->code.envelope =
			(struct ring_event){ now, thread_key, RING_RUNTIME_CODE };
		bpf_core_read(&walk->notes.thread_pointer, sizeof walk->notes.thread_pointer,
			      &((struct task_struct *)task_address)->thread.THREAD_POINTER);
		return number;
	}
	return -1;
}

/* Sends the notes. Returns how many there are. */
GLOBAL int release_walk_slot(uint32_t number)
{
	struct walk_slot *slot = find_slot(number);
	struct runtime_caches *caches = find_caches();
	if (!slot || !caches)
		return 0;
	struct runtime_notes *notes = &slot->walk.notes;
	uint64_t thread_key = ((struct ring_event *)notes->envelope)->thread_key;
	caches->threads[thread_key % MAX_RUNTIME_THREADS] = slot->walk.thread;
	uint64_t count = notes->count;
	uint64_t size =
		__builtin_offsetof(struct runtime_notes, notes) + count * sizeof *notes->notes;
	KEEP_BOUND(size);
	if (size <= sizeof *notes && ring_has_room_for_stack(size))
		bpf_ringbuf_output(&ring, notes, size, BPF_RB_NO_WAKEUP);
	/* Go's are bytes of a stack, and took no walk. */
	count = slot->walk.plan.kind == RUNTIME_GO ? 0 : count;
	__sync_lock_test_and_set(&slot->is_taken, 0);
	return count;
}

INLINE long send_code(struct walk_slot *slot, struct task_struct *other, uint64_t index)
{
	struct runtime_code *code = &slot->walk.code;
	const struct runtime_note *note = &slot->walk.notes.notes[index % MAX_NOTES];
	struct runtime_caches *caches = find_caches();
	code->key = note->key;
	if (!code->key || !caches || caches->sent_codes[code->key % SENT_CODES] == code->key ||
	    !python_copy_code(other, &slot->walk, note->address))
		return 0;
	uint64_t size = __builtin_offsetof(struct runtime_code, table) + code->table_size;
	KEEP_BOUND(size);
	if (size > sizeof *code || !ring_has_room_for_stack(size) ||
	    bpf_ringbuf_output(&ring, code, size, BPF_RB_NO_WAKEUP) != 0)
		return 0;
	caches = find_caches(); /* again, or it would be kept on the stack */
	if (caches)
		caches->sent_codes[code->key % SENT_CODES] = code->key;
	return 0;
}

struct walking {
	struct walk_slot *slot;
	struct task_struct *other;
};

static long send_code_of_current(uint32_t index, struct walking *walking)
{
	return send_code(walking->slot, 0, index);
}

static long send_code_of_other(uint32_t index, struct walking *walking)
{
	return send_code(walking->slot, walking->other, index);
}

/* A loop for each runtime, so that no function needs the stack of two. */
#define DEFINE_STEPS(its_kind, name)                                                               \
	static long name##_step_in_current(uint32_t index, struct walking *walking)                \
	{                                                                                          \
		return name##_step(0, &walking->slot->walk);                                       \
	}                                                                                          \
	static long name##_step_in_other(uint32_t index, struct walking *walking)                  \
	{                                                                                          \
		return name##_step(walking->other, &walking->slot->walk);                          \
	}
EACH_WALKER(DEFINE_STEPS)

INLINE int walk_in_slot(struct task_struct *task, bool of_other, uint32_t number)
{
	struct walking walking = { find_slot(number), task };
	if (!walking.slot)
		return 0;
	struct runtime_walk *walk = &walking.slot->walk;
	walk->waited_address = ((struct pt_regs *)bpf_task_pt_regs(task))->FIRST_ARGUMENT;
#define WALK(its_kind, name)                                                                       \
	if (walk->plan.kind == (its_kind)) {                                                       \
		name##_begin(of_other ? task : 0, walk);                                           \
		bpf_loop(MAX_WALK_STEPS, of_other ? name##_step_in_other : name##_step_in_current, \
			 &walking, 0);                                                             \
	}
	EACH_WALKER(WALK)
	bpf_loop(walk->plan.kind == RUNTIME_PYTHON ? walk->notes.count : 0,
		 of_other ? send_code_of_other : send_code_of_current, &walking, 0);
	return 0;
}

GLOBAL int walk_current(uint32_t number)
{
	return walk_in_slot(bpf_get_current_task_btf(), false, number);
}

/* Before Linux 6.8, a global function cannot be given a task. */
static __attribute__((noinline)) int walk_other(struct task_struct *task, uint32_t number)
{
	return walk_in_slot(task, true, number);
}

/* The notes belong to the thread's stack event of the same time. Returns how many there are. */
INLINE uint32_t emit_runtime_notes(struct task_struct *task, bool of_other,
				   const struct account *account, uint64_t now)
{
	int slot = take_walk_slot(address_of(task), account->id.pid, account->id.forked_from,
				  account->id.key, now);
	if (slot < 0)
		return 0;
	if (of_other)
		walk_other(task, slot);
	else
		walk_current(slot);
	return release_walk_slot(slot);
}
