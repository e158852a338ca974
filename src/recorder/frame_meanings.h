/* The one table of what a function on a blocked thread's stack says about its wait. */
#pragma once
#include "recording/events.h"

/* In place of a kind: a futex, of which nothing more is known yet. */
#define FUTEX KIND_COUNT
/* Likewise, a task that is parked. */
#define PARKED (KIND_COUNT + 1)

struct frame_meaning {
	/* Extended patterns of fnmatch(). The place is a script's file, or else the binary. */
	const char *function, *place;
	uint8_t seeming, meant; /* a wait that seems to be of one kind is really of the other */
	/* It counts only as an interpreter's machinery that calls the C library itself. */
	bool is_calling_machinery;
};

/* The first row that fits, counted from 1; or 0. It is below UINT8_MAX. */
uint8_t find_frame_meaning(const struct dictionary *dictionary, frame_id id);
const struct frame_meaning *frame_meaning(uint8_t row);
