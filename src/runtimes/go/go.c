/* Reads goroutines: those that are parked, and the one that a thread has left. */
#include "runtimes/go/go.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/containers.h"

typedef const struct target_memory *walked_memory;

static bool read_walked(walked_memory memory, void *to, uint64_t size, uint64_t address)
{
	return memory->read(memory, to, size, address);
}

#include "runtimes/go/walk.h"

enum {
	MOST_GOROUTINES = 1 << 22,
	MOST_STACK_BYTES = 64 << 10,
	MOST_CROSSING_BYTES = 80, /* that the runtime puts on the system stack before it calls */
	STATUS_RUNNABLE = 1,
	STATUS_WAITING = 4,
	STATUS_BEING_SCANNED = 0x1000,
	/* In glibc's block for a thread, which begins with its own address. */
	ROBUST_LIST = 0x2e0,
};

/* Outside BPF there is no thread pointer, but only the list that glibc keeps beside it. */
static void walk_thread(walked_memory memory, struct runtime_walk *walk)
{
	uint64_t list = walk->notes.thread_pointer, block = list - ROBUST_LIST;
	walk->notes.thread_pointer = go_word(memory, walk, block) == block ? block : 0;
	go_begin(memory, walk);
	while (!go_step(memory, walk))
		continue;
	walk->notes.thread_pointer = list;
}

static struct stack_copy suspended_at(uint64_t sp, uint64_t pc, uint64_t top,
				      struct stack_segment copy)
{
	return (struct stack_copy){
		.registers = { [REGISTER_SP] = sp, [REGISTER_PC] = pc },
		.known_registers = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC),
		.segments = { copy },
		.cut_at_limit = copy.address + copy.size < top,
	};
}

bool go_left_stack(const struct stack_copy *stack, uint64_t sp, struct stack_copy *left)
{
	const struct runtime_note *saved = stack->hints;
	if (stack->hint_count <= GO_HEAD_NOTES || saved[1].address - sp > MOST_CROSSING_BYTES)
		return false;
	struct stack_segment copy = { saved->address & -GO_PIECE_BYTES,
				      (stack->hint_count - GO_HEAD_NOTES) * sizeof *saved &
					      -GO_PIECE_BYTES,
				      (const uint8_t *)(saved + GO_HEAD_NOTES) };
	*left = suspended_at(saved->address, saved->position, saved->key, copy);
	return true;
}

/* The list only grows, and a goroutine that has ended stays in it, to be used again. */
static void list_goroutines(walked_memory memory, struct runtime_walk *walk, uint64_t **tasks)
{
	struct {
		uint64_t start, length;
	} all;
	if (!read_walked(memory, &all, sizeof all, walk->plan.roots[GO_ALL_GOROUTINES]) ||
	    !all.length || all.length > MOST_GOROUTINES)
		return;
	if (!read_walked(memory, arraddnptr(*tasks, all.length), all.length * sizeof **tasks,
			 all.start))
		array_clear(*tasks);
}

struct goroutine {
	uint64_t top, sp, pc, id, entry;
	uint64_t status, wait_reason, turns;
};

static uint64_t member(const uint8_t *object, uint16_t offset)
{
	uint64_t word;
	memcpy(&word, object + offset, sizeof word);
	return word;
}

/* One that works for the collector counts as waiting too, but keeps its thread. */
static bool read_parked(walked_memory memory, const struct go_layout *layout, uint64_t address,
			struct goroutine *goroutine)
{
	uint8_t g[GO_MOST_GOROUTINE_BYTES + sizeof(uint64_t)] = { 0 };
	if (!read_walked(memory, g, layout->goroutine_bytes, address) || member(g, layout->machine))
		return false;
	*goroutine = (struct goroutine){
		.top = member(g, GO_STACK_HIGH),
		.sp = member(g, layout->saved_sp),
		.pc = member(g, layout->saved_pc),
		.id = member(g, layout->id),
		.entry = member(g, layout->entry),
		.status = (uint32_t)member(g, layout->status) & ~STATUS_BEING_SCANNED,
		.wait_reason = g[layout->wait_reason],
		.turns = g[layout->turns],
	};
	if (goroutine->status != STATUS_WAITING && goroutine->status != STATUS_RUNNABLE)
		return false;
	return goroutine->sp >= member(g, GO_STACK_LOW) && goroutine->sp < goroutine->top;
}

/* The collector may move a parked goroutine's stack, so only its depth counts. */
static struct task_glance glance_of(const struct goroutine *goroutine)
{
	uint64_t place[] = { goroutine->top - goroutine->sp, goroutine->entry, goroutine->status,
			     goroutine->wait_reason };
	uint64_t likeness = XXH3_64bits(place, sizeof place);
	return (struct task_glance){ likeness, likeness ^ (goroutine->id << 8 | goroutine->turns),
				     goroutine->status == STATUS_RUNNABLE };
}

static bool glance_at_goroutine(walked_memory memory, const struct runtime_plan *plan,
				uint64_t task, struct task_glance *glance)
{
	struct goroutine goroutine;
	if (!read_parked(memory, &plan->go, task, &goroutine))
		return false;
	*glance = glance_of(&goroutine);
	return true;
}

static bool copy_goroutine(walked_memory memory, const struct runtime_plan *plan, uint64_t task,
			   struct task_glance glance, uint8_t **room, struct stack_copy *stack)
{
	struct goroutine before, after;
	if (!read_parked(memory, &plan->go, task, &before) ||
	    glance_of(&before).likeness != glance.likeness)
		return false;
	uint32_t size = MIN(before.top - before.sp, (uint64_t)MOST_STACK_BYTES);
	arrsetlen(*room, size);
	/* Once it has started, its pc is a return address, and the byte before is in the call. */
	*stack = suspended_at(before.sp, before.pc - (before.pc != before.entry), before.top,
			      (struct stack_segment){ before.sp, size, *room });
	/* `turns` counts each time that it stops running. */
	return read_walked(memory, *room, size, before.sp) &&
	       read_parked(memory, &plan->go, task, &after) &&
	       memcmp(&before, &after, sizeof before) == 0;
}

const struct runtime_type go_runtime = {
	.has_native_frames = true,
	.detect = go_detect,
	.walk = walk_thread,
	.list_tasks = list_goroutines,
	.glance_at_task = glance_at_goroutine,
	.copy_task = copy_goroutine,
};
