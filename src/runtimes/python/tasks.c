/* asyncio's tasks. From 3.14, the state of each thread has a list of those of its event loop. */
#include "base/containers.h"
#include "runtimes/python/python.h"

enum {
	MAX_TASKS = 1 << 18,
	MAX_AWAITS = 256,
	MAX_LISTINGS = 3,
	/* No header has the task's struct, so what is found there must prove to be a coroutine. */
	COROUTINE_BEFORE_LINK = 3 * sizeof(uint64_t),
};

/* Returns false if a link did not lead back, as when its task had just ended. */
static bool follow_links(walked_memory memory, uint64_t head, uint64_t **tasks)
{
	struct {
		uint64_t next, previous;
	} link;
	if (!read_walked(memory, &link, sizeof link, head))
		return false;
	for (uint64_t previous = head; link.next != head && arrlen(*tasks) < MAX_TASKS;) {
		uint64_t task = link.next;
		if (!read_walked(memory, &link, sizeof link, task) || link.previous != previous)
			return false;
		arrput(*tasks, task);
		previous = task;
	}
	return true;
}

void python_list_tasks(walked_memory memory, struct runtime_walk *walk, uint64_t **tasks)
{
	python_begin(memory, walk);
	while (walk->phase == PYTHON_FINDS_THREAD)
		python_try_thread(memory, walk);
	for (int attempt = 0; walk->thread && attempt < MAX_LISTINGS; attempt++) {
		if (follow_links(memory, walk->thread + walk->plan.python.thread_tasks, tasks))
			return;
		array_clear(*tasks);
	}
}

/* A chain of awaits ends at a future, which has no frame. */
static bool has_frame(walked_memory memory, struct runtime_walk *walk, uint64_t object)
{
	uint64_t type = python_word(memory, walk, object + walk->plan.python.object_type);
	return type && (type == walk->plan.roots[PYTHON_COROUTINE_TYPE] ||
			type == walk->plan.roots[PYTHON_GENERATOR_TYPE]);
}

/* Notes a coroutine if it is suspended, and replaces it with what it awaits, or with 0. */
static bool note_coroutine(walked_memory memory, struct runtime_walk *walk, uint64_t *coroutine)
{
	const struct python_layout *layout = &walk->plan.python;
	const union walked_object *frame = &walk->frame_copy;
	uint8_t state = python_word(memory, walk, *coroutine + layout->coroutine_state);
	if ((state != layout->awaiting_state && state != layout->yielding_state) ||
	    !read_walked(memory, &walk->frame_copy, layout->frame_bytes,
			 *coroutine + layout->coroutine_frame) ||
	    !python_visit_code(memory, walk, word_at(frame, layout->frame_code) & ~1ULL))
		return false;
	python_note_call(memory, walk);
	uint64_t top = word_at(frame, layout->frame_stack_top) - sizeof top;
	*coroutine = state == layout->awaiting_state ? python_word(memory, walk, top) & ~1ULL : 0;
	return true;
}

void python_walk_task(walked_memory memory, struct runtime_walk *walk, uint64_t task)
{
	struct runtime_notes *notes = &walk->notes;
	notes->own_count = notes->count = notes->holder_id = walk->last_code = 0;
	notes->is_collecting = false;
	notes->end = WALK_TORN;
	uint64_t coroutine = python_word(memory, walk, task - COROUTINE_BEFORE_LINK);
	for (int depth = 0; has_frame(memory, walk, coroutine); depth++)
		if (depth == MAX_AWAITS || !note_coroutine(memory, walk, &coroutine))
			return;
	for (size_t low = 0, high = notes->count; low + 1 < high; low++) {
		struct runtime_note outer = notes->notes[low];
		notes->notes[low] = notes->notes[--high];
		notes->notes[high] = outer;
	}
	notes->own_count = notes->count;
	notes->end = WALK_WHOLE;
}
