/* What the functions on a kernel stack say about a wait, a waker or running time. */
#pragma once
#include "capture/observations.h"
#include "recording/events.h"

/* Set `dictionary`, and leave the rest zero. */
struct kernel_frames {
	const struct dictionary *dictionary;
	struct frame_hints *hints;	/* stb_ds array, by frame: only a cache */
	struct channel_hints *channels; /* likewise: an stb_ds map, by wait channel */
};

void kernel_frames_deinit(struct kernel_frames *frames);

struct kernel_wait {
	enum wait_kind kind; /* KIND_NONE if the system call must tell */
	const char *name;    /* of the lock or the shortage of memory, if known */
	string_id locker;    /* the function that takes the lock */
	bool is_of_file;     /* the lock may be that of the call's file */
	bool has_found_path; /* the call's path has led to a file */
	bool may_be_storage; /* there are frames, and none says otherwise */
};

/* Without a stack, it goes by the wait channel. */
struct kernel_wait read_kernel_wait(struct kernel_frames *frames, const struct wait_facts *facts,
				    stack_id stack);

/* These take a stack root first. */

/* How many frames belong to the code that an interrupt landed on; -1 if there is no interrupt. */
ptrdiff_t find_interrupt(struct kernel_frames *frames, const frame_id *stack, size_t depth);
/* The shortage of memory that a running thread works on, or NULL. */
const char *find_memory_work(struct kernel_frames *frames, const frame_id *stack, size_t depth);

/*
 * Tells the sorts of interrupt apart by a waker's stack. Work that an interrupt left for later is
 * still the interrupt's, whichever thread then does it.
 */
enum waker_type refine_waker_type(struct kernel_frames *frames, enum waker_type type,
				  const frame_id *stack, size_t depth);
bool waker_sent_signal(struct kernel_frames *frames, const frame_id *stack, size_t depth);
