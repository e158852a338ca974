/* Tells from its stacks what kind of thing a blocked thread waits for. */
#pragma once
#include "recorder/kernel_frames.h"
#include "recording/frame_meanings.h"

struct kind_finder {
	const struct dictionary *dictionary;
	struct meaning_cache meanings;
	struct kernel_frames kernel;
};

void kind_finder_deinit(struct kind_finder *finder);

/* KIND_OTHER where the evidence does not say. `object` is what a function calls it, or NULL. */
enum wait_kind find_wait_kind(struct kind_finder *finder, const struct wait_facts *facts,
			      stack_id user_stack, stack_id kernel_stack, const char **object);

enum wait_kind find_task_kind(struct kind_finder *finder, stack_id stack);
