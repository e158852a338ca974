/*
 * Copies the stack of the goroutine that a thread has left for its system stack, as it does to call
 * C, to read the clock or to collect garbage. Like Python's walker, it is compiled for BPF too.
 *
 * The first note has the top of that stack as its key, and the saved sp and pc. The second has the
 * address at which the thread entered the system stack. The room of the others holds the stack's
 * bytes, from the piece that sp is in.
 */
#pragma once
#include "runtimes/notes.h"

#define GO_WALKER static inline __attribute__((always_inline))
#define GO_HEAD_NOTES 2
#define GO_MOST_PIECES ((MAX_NOTES - GO_HEAD_NOTES) * sizeof(struct runtime_note) / GO_PIECE_BYTES)

GO_WALKER uint64_t go_word(walked_memory memory, struct runtime_walk *walk, uint64_t address)
{
	return read_walked(memory, &walk->word, sizeof walk->word, address) ? walk->word : 0;
}

GO_WALKER void go_begin(walked_memory memory, struct runtime_walk *walk)
{
	const struct go_layout *layout = &walk->plan.go;
	struct runtime_notes *notes = &walk->notes;
	struct runtime_note *left = &notes->notes[0];
	notes->plan_id = walk->plan.id;
	notes->own_count = notes->count = notes->holder_id = walk->steps = left->key = 0;
	notes->awaits_global_lock = notes->is_collecting = false;
	notes->end = WALK_WHOLE;
	if (!layout->current_goroutine)
		return;
	walk->candidate = go_word(memory, walk, notes->thread_pointer + layout->current_goroutine);
	walk->holder =
		walk->candidate ? go_word(memory, walk, walk->candidate + layout->machine) : 0;
	walk->frame =
		walk->holder ? go_word(memory, walk, walk->holder + layout->user_goroutine) : 0;
	if (!walk->frame)
		return;
	walk->native_frame = go_word(memory, walk, walk->frame + GO_STACK_LOW);
	walk->last_key = go_word(memory, walk, walk->frame + GO_STACK_HIGH);
	/* A call to the vDSO changes stacks, but not the current goroutine. */
	left->address = go_word(memory, walk, walk->holder + layout->vdso_sp);
	if (left->address - walk->native_frame < walk->last_key - walk->native_frame) {
		left->position = go_word(memory, walk, walk->holder + layout->vdso_pc);
	} else if (walk->frame != walk->candidate) {
		left->address = go_word(memory, walk, walk->frame + layout->saved_sp);
		left->position = go_word(memory, walk, walk->frame + layout->saved_pc);
	}
	if (left->address - walk->native_frame >= walk->last_key - walk->native_frame)
		return;
	left->key = walk->last_key;
	walk->frame = go_word(memory, walk, walk->holder + layout->system_goroutine);
	left[1].address = go_word(memory, walk, walk->frame + layout->saved_sp);
}

/* Returns true when it is done. */
GO_WALKER bool go_step(walked_memory memory, struct runtime_walk *walk)
{
	struct runtime_notes *notes = &walk->notes;
	uint64_t copied = walk->steps * GO_PIECE_BYTES;
	uint64_t address = (notes->notes[0].address & -GO_PIECE_BYTES) + copied;
	if (copied > (GO_MOST_PIECES - 1) * GO_PIECE_BYTES || address >= notes->notes[0].key ||
	    !read_walked(memory, (uint8_t *)&notes->notes[GO_HEAD_NOTES] + copied, GO_PIECE_BYTES,
			 address))
		return true;
	walk->steps++;
	notes->own_count = notes->count =
		GO_HEAD_NOTES + 1 +
		(walk->steps * GO_PIECE_BYTES - 1) / sizeof(struct runtime_note);
	return false;
}
