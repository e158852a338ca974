/* Tells from its stacks what kind of thing a blocked thread waits for, and what woke it. */
#pragma once
#include "capture/observations.h"
#include "recorder/frame_meanings.h"

struct kind_finder {
	const struct dictionary *dictionary;
	uint8_t *hints;	      /* stb_ds array: what each frame's name suggests */
	uint8_t *waker_hints; /* likewise, of a waker */
	struct meaning_cache meanings;
};

void kind_finder_deinit(struct kind_finder *finder);

/* KIND_OTHER where the evidence does not say. `object` is what a function calls it, or NULL. */
enum wait_kind find_wait_kind(struct kind_finder *finder, const struct wait_facts *facts,
			      stack_id user_stack, stack_id kernel_stack, const char **object);

enum wait_kind find_task_kind(struct kind_finder *finder, stack_id stack);

/*
 * Tells the sorts of interrupt apart by a waker's kernel stack, root first. Work that an interrupt
 * left for later is still the interrupt's, whichever thread then does it.
 */
enum waker_type refine_waker_type(struct kind_finder *finder, enum waker_type type,
				  const frame_id *frames, size_t depth);
bool waker_sent_signal(struct kind_finder *finder, const frame_id *frames, size_t depth);
