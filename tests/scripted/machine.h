/*
 * The made-up machine that a script is recorded on: its clock, its name, and a symbolizer that
 * takes names from the script. The linker puts these in place of the real ones; see CMakeLists.txt.
 */
#pragma once
#include "base/stack_copy.h"
#include "capture/engine.h"
#include "scripted/script.h"

/* Borrows the script until machine_stop(). There is one machine at a time. */
void machine_start(const struct script *script, const struct engine_type *engine);
void machine_stop(void);
const struct script *machine_script(void);
void machine_set_time(uint64_t time_ns);

struct scripted_stack {
	const char *frames, *program;
	const char *variable; /* or NULL */
};

/* A copy that the symbolizer will name so. It lasts as long as `stack`. */
static inline struct stack_copy machine_copy_of(const struct scripted_stack *stack)
{
	return (struct stack_copy){ .segments[0].bytes = (const uint8_t *)stack };
}
