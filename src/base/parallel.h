/* A small pool of threads, for many items that each take about as long. */
#pragma once
#include <stddef.h>

/* The pool's size when the user names none: the CPUs that dwell may use, up to 8. */
unsigned default_workers(void);

/*
 * Calls work(context, i) for each i below count, and returns when all are done. Each worker gets an
 * equal share up front: handing out items one by one would cost more than it saves. A worker is
 * started only for `least_share` items or more.
 */
void parallel_for(size_t count, unsigned workers, size_t least_share,
		  void (*work)(void *context, size_t index), void *context);
