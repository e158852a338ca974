/* Chooses the threads that answer "where did the time go?". */
#pragma once
#include "analysis/profile.h"

/* The target's main thread, or the threads whose names differ at most in their numbers. */
struct thread_group {
	char *name; /* with * for a number that varies */
	bool is_main;
	struct thread_profile *threads; /* stb_ds array */
	struct times times;
	double busy_ns;	 /* wanting a CPU, or held up by a disk or a lock */
	double child_ns; /* waiting for a process or thread to end */
};

struct digest {
	/* An stb_ds array. The first `telling` groups deserve rows; the rest are busiest first. */
	struct thread_group *groups;
	size_t telling;
};

void digest_init(struct digest *digest, const struct profile *profile);
void digest_deinit(struct digest *digest);
