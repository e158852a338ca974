/* Where one version of CPython keeps what the walker reads. An offset of 0 means "it has none". */
#pragma once
#include <stdint.h>

struct python_layout {
	uint8_t minor, is_free_threaded;
	/* From the start of _PyRuntime, and of the interpreter's state. */
	uint32_t main_interpreter, runtime_gil;
	uint32_t first_thread, interpreter_gil, collecting;
	uint8_t gil_holder, gil_locked;
	uint16_t gil_bytes;
	/* A thread's state leads to its frames directly, or through a _PyCFrame on the C stack. */
	uint16_t next_thread, thread_id, thread_frame, thread_cframe;
	uint8_t cframe_frame, cframe_previous;
	/* These are within the first frame_bytes of a frame. Its code or its caller may be at 0. */
	uint8_t frame_bytes, frame_code, frame_previous;
	uint8_t frame_last_index, frame_instruction, frame_owner, frame_is_entry, frame_copy;
	uint8_t generator_owner, first_c_owner;
	/* And these within the first code_bytes of a code object. */
	uint8_t code_bytes, object_type, code_name, code_qualified_name, code_file, code_lines;
	uint8_t code_first_line, code_first_traceable, code_version, code_size, code_copies;
	uint8_t code_instructions, copies_entries;
	/* For asyncio. A generator is laid out as a coroutine is. */
	uint16_t thread_tasks;
	uint8_t coroutine_state, coroutine_frame, awaiting_state, yielding_state, frame_stack_top;
	uint8_t bytes_size, bytes_data;
	uint8_t text_length, text_hash, text_state, text_kind_shift, ascii_data, compact_data;
};

/* From 3.13, _PyRuntime itself states some offsets. This is where. */
struct python_stated_offsets {
	uint16_t first_thread, interpreter_gil, collector, collecting;
};

struct python_version {
	struct python_layout layout;
	struct python_stated_offsets stated;
};
