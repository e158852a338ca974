/* One stack for people: a function and its place on each line, the innermost first. */
#pragma once
#include "recording/dictionary.h"
#include "render/text/screen.h"

/*
 * `owners` is from find_owners(). With them, the runtime shows only the function that the program
 * called, and a very deep stack loses its middle. With NULL, every frame is there. Markers never
 * are.
 */
void print_stack(const struct screen *screen, const struct dictionary *dictionary,
		 const uint8_t *owners, stack_id stack);
