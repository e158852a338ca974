/*
 * The walk of a CPython thread's frames, for BPF and for user space alike. It reads frames and code
 * objects, and never a variable. The file that includes this has defined `walked_memory`, and
 * read_walked(), which returns whether it read all.
 */
#pragma once
#include "runtimes/notes.h"

#define WALKER static inline __attribute__((always_inline))
/* Keeps a bound in the register that the verifier will see used. */
#define KEEP_BOUND(variable) __asm__ volatile("" : "+r"(variable))

enum {
	PYTHON_RUNTIME,
	PYTHON_CODE_TYPE,
	PYTHON_COROUTINE_TYPE,
	PYTHON_GENERATOR_TYPE,
};

enum {
	PYTHON_FINDS_THREAD,
	PYTHON_WALKS_OWN,
	PYTHON_WALKS_HOLDER,
};

/* 0 if it cannot be read. */
WALKER uint64_t python_word(walked_memory memory, struct runtime_walk *walk, uint64_t address)
{
	if (!read_walked(memory, &walk->word, sizeof walk->word, address))
		walk->word = 0;
	return walk->word;
}

WALKER uint64_t word_at(const union walked_object *object, uint8_t offset)
{
	return object->words[offset / 8];
}

WALKER int32_t half_at(const union walked_object *object, uint8_t offset)
{
	return object->halves[offset / 4];
}

WALKER void python_go_to_leaf(walked_memory memory, struct runtime_walk *walk, uint64_t thread)
{
	const struct python_layout *layout = &walk->plan.python;
	uint64_t link = thread + layout->thread_frame;
	if (layout->thread_cframe) {
		walk->native_frame = python_word(memory, walk, thread + layout->thread_cframe);
		link = walk->native_frame + layout->cframe_frame;
	}
	walk->frame = python_word(memory, walk, link);
}

WALKER void python_look_at_gil(walked_memory memory, struct runtime_walk *walk,
			       uint64_t interpreter)
{
	const struct python_layout *layout = &walk->plan.python;
	uint64_t gil = layout->runtime_gil ? walk->plan.roots[PYTHON_RUNTIME] + layout->runtime_gil
					   : interpreter + layout->interpreter_gil;
	walk->notes.awaits_global_lock = walk->waited_address - gil < layout->gil_bytes;
	walk->holder = (int32_t)python_word(memory, walk, gil + layout->gil_locked) > 0
			       ? python_word(memory, walk, gil + layout->gil_holder)
			       : 0;
	walk->notes.is_collecting =
		(int32_t)python_word(memory, walk, interpreter + layout->collecting);
}

WALKER void python_begin(walked_memory memory, struct runtime_walk *walk)
{
	const struct python_layout *layout = &walk->plan.python;
	struct runtime_notes *notes = &walk->notes;
	notes->plan_id = walk->plan.id;
	notes->holder_id = notes->own_count = notes->count = 0;
	notes->end = notes->holder_end = WALK_TORN;
	walk->phase = PYTHON_FINDS_THREAD;
	walk->steps = walk->last_code = 0;
	uint64_t interpreter = python_word(
		memory, walk, walk->plan.roots[PYTHON_RUNTIME] + layout->main_interpreter);
	python_look_at_gil(memory, walk, interpreter);
	walk->candidate = python_word(memory, walk, interpreter + layout->first_thread);
}

/* Ends the walk of one thread. Returns whether that is the end of all. */
WALKER bool python_finish(walked_memory memory, struct runtime_walk *walk, enum walk_end end)
{
	struct runtime_notes *notes = &walk->notes;
	if (walk->phase == PYTHON_WALKS_HOLDER) {
		notes->holder_end = end;
		return true;
	}
	notes->end = end;
	notes->own_count = notes->count;
	bool has_holder = walk->holder && walk->holder != walk->thread;
	if (!notes->awaits_global_lock || !has_holder) {
		notes->is_collecting &= walk->holder && !has_holder;
		return true;
	}
	notes->holder_id = python_word(memory, walk, walk->holder + walk->plan.python.thread_id);
	python_go_to_leaf(memory, walk, walk->holder);
	walk->phase = PYTHON_WALKS_HOLDER;
	return false;
}

/* The state of a thread that has not started yet bears its creator's id, but has no frames. */
WALKER void python_try_thread(walked_memory memory, struct runtime_walk *walk)
{
	const struct python_layout *layout = &walk->plan.python;
	walk->frame = 0;
	if (is_id_of_thread(python_word(memory, walk, walk->thread + layout->thread_id),
			    walk->notes.thread_pointer))
		python_go_to_leaf(memory, walk, walk->thread);
	if (walk->frame) {
		walk->phase = PYTHON_WALKS_OWN;
		return;
	}
	walk->thread = ++walk->steps < MAX_RUNTIME_THREADS ? walk->candidate : 0;
	walk->candidate = python_word(memory, walk, walk->candidate + layout->next_thread);
	if (!walk->thread)
		walk->phase = PYTHON_WALKS_OWN;
}

WALKER uint64_t mix_key(uint64_t key, uint64_t value)
{
	key = (key ^ value) * 0x9e3779b97f4a7c15ULL;
	return key ^ key >> 32;
}

/*
 * Reads a code object into code_copy, and sets last_key. Addresses are soon reused, those of names
 * too, so the key also takes in the hash of the name, which interning has computed.
 */
WALKER bool python_visit_code(walked_memory memory, struct runtime_walk *walk, uint64_t address)
{
	const struct python_layout *layout = &walk->plan.python;
	const union walked_object *code = &walk->code_copy;
	if (address && address == walk->last_code)
		return true;
	walk->last_code = 0;
	if (!read_walked(memory, &walk->code_copy, layout->code_bytes, address) ||
	    word_at(code, layout->object_type) != walk->plan.roots[PYTHON_CODE_TYPE])
		return false;
	uint64_t key =
		python_word(memory, walk, word_at(code, layout->code_name) + layout->text_hash);
	key = mix_key(mix_key(key, walk->plan.id), address);
	key = mix_key(key, word_at(code, layout->code_qualified_name));
	key = mix_key(key, word_at(code, layout->code_file));
	key = mix_key(key, word_at(code, layout->code_lines));
	key = mix_key(key, word_at(code, layout->code_size));
	key = mix_key(key, half_at(code, layout->code_first_line));
	if (layout->code_version)
		key = mix_key(key, half_at(code, layout->code_version));
	walk->last_code = address;
	walk->last_key = key | 1ULL << 63;
	return true;
}

WALKER void add_note(struct runtime_walk *walk, uint64_t key, uint64_t address, int64_t position)
{
	uint64_t index = walk->notes.count++;
	KEEP_BOUND(index);
	walk->notes.notes[index % MAX_NOTES] = (struct runtime_note){ key, address, position };
}

/* Notes the frame that has been read, unless it has not begun: Python hides those too. */
WALKER void python_note_call(walked_memory memory, struct runtime_walk *walk)
{
	const struct python_layout *layout = &walk->plan.python;
	const union walked_object *frame = &walk->frame_copy, *code = &walk->code_copy;
	int64_t position = half_at(frame, layout->frame_last_index);
	if (layout->frame_instruction) {
		uint64_t start = walk->last_code + layout->code_instructions;
		/* Without a GIL, each thread runs its own copy of the bytecode. */
		if (layout->code_copies)
			start = python_word(memory, walk,
					    word_at(code, layout->code_copies) +
						    layout->copies_entries +
						    8ULL * half_at(frame, layout->frame_copy));
		position = (int64_t)(word_at(frame, layout->frame_instruction) - start) >> 1;
		if (position < half_at(code, layout->code_first_traceable) &&
		    frame->bytes[layout->frame_owner] != layout->generator_owner)
			return;
	}
	add_note(walk, walk->last_key, walk->last_code, position);
}

/* Returns whether the walk is over. */
WALKER bool python_step(walked_memory memory, struct runtime_walk *walk)
{
	const struct python_layout *layout = &walk->plan.python;
	const union walked_object *frame = &walk->frame_copy;
	enum walk_end end = WALK_TORN;
	if (walk->phase == PYTHON_FINDS_THREAD) {
		python_try_thread(memory, walk);
		return false;
	}
	if (!walk->frame || walk->notes.count + 2 > MAX_NOTES) {
		end = walk->frame ? WALK_CUT : WALK_WHOLE;
	} else if (read_walked(memory, &walk->frame_copy, layout->frame_bytes, walk->frame)) {
		uint64_t address = walk->frame;
		walk->frame = word_at(frame, layout->frame_previous);
		/* From 3.12, each call of the evaluator links in a frame from the C stack. */
		if (layout->first_c_owner &&
		    frame->bytes[layout->frame_owner] >= layout->first_c_owner) {
			add_note(walk, 0, address, 0);
			return false;
		}
		/* From 3.14, the lowest bit says how the reference is counted. */
		if (python_visit_code(memory, walk, word_at(frame, layout->frame_code) & ~1ULL)) {
			python_note_call(memory, walk);
			if (layout->frame_is_entry && frame->bytes[layout->frame_is_entry]) {
				add_note(walk, 0, walk->native_frame, 0);
				walk->native_frame = python_word(
					memory, walk, walk->native_frame + layout->cframe_previous);
			}
			return false;
		}
	}
	return python_finish(memory, walk, end);
}

WALKER bool python_copy_text(walked_memory memory, struct runtime_walk *walk, uint64_t address,
			     struct code_text *text, uint8_t *bytes, uint64_t room)
{
	enum {
		WIDTH = 7,
		COMPACT = 8,
		ASCII = 16
	};
	const struct python_layout *layout = &walk->plan.python;
	uint64_t state = python_word(memory, walk, address + layout->text_state) >>
			 (layout->text_kind_shift & 31);
	if (!(state & COMPACT))
		return false;
	text->width = state & WIDTH;
	uint64_t data = address + (state & ASCII ? layout->ascii_data : layout->compact_data);
	uint64_t size = python_word(memory, walk, address + layout->text_length) * text->width;
	if (size > room)
		size = room;
	KEEP_BOUND(size);
	text->size = size;
	return read_walked(memory, bytes, size, data);
}

/* Fills in walk->code. Fails if the code there no longer has that key, or a page of it is absent.
 */
WALKER bool python_copy_code(walked_memory memory, struct runtime_walk *walk, uint64_t address)
{
	const struct python_layout *layout = &walk->plan.python;
	const union walked_object *object = &walk->code_copy;
	struct runtime_code *code = &walk->code;
	if (!python_visit_code(memory, walk, address) || walk->last_key != code->key ||
	    !python_copy_text(memory, walk, word_at(object, layout->code_qualified_name),
			      &code->name_text, code->name, sizeof code->name) ||
	    !python_copy_text(memory, walk, word_at(object, layout->code_file), &code->file_text,
			      code->file, sizeof code->file))
		return false;
	code->first_line = half_at(object, layout->code_first_line);
	uint64_t table = word_at(object, layout->code_lines);
	uint64_t size = python_word(memory, walk, table + layout->bytes_size);
	if (size > sizeof code->table)
		size = sizeof code->table;
	KEEP_BOUND(size);
	code->table_size = size;
	return read_walked(memory, code->table, size, table + layout->bytes_data);
}
