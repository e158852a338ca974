/* Waits in words: their lengths, objects, call paths and wakers. The caller frees what is returned.
 */
#pragma once
#include "analysis/profile/meanwhile.h"
#include "analysis/profile/waits.h"
#include "render/figures.h"
#include "render/screen.h"

/* "2.50 ms", after "~" if it is estimated or ">=" if it is a lower bound. "-" if unavailable. */
struct figure figure_length(struct length length);
/* "385", or "~385" if enough of the waits are estimated; "-" if there are none. */
struct figure figure_waits(const struct row *row);

/*
 * "tcp 10.0.0.7:5432 (connect)", or "tcp 10.0.0.7:* (50 of them)". Empty if the objects of most of
 * the row's time are unknown. The row needs its shares.
 */
char *describe_objects(const struct screen *screen, const struct profile *profile,
		       const struct row *row);

/* "main > take_lock > pthread_mutex_lock": the innermost frames that could fit the screen. A run of
 * nameless callers is one "?". */
char *describe_path(const struct screen *screen, const struct profile *profile, struct site site);

/*
 * "released by bookkeeper", "woken by a timer", "behind cc1": after its share of the row, unless
 * that is nearly all. `with_function` adds " in hold_ledger". A waker that has the waiter's own
 * name gets its tid.
 */
char *describe_ending(const struct profile *profile, const struct row *row,
		      const struct waker_row *waker, bool with_function);
/* "which was sleeping in think". The answer must be known. */
char *describe_meanwhile(const struct profile *profile, const struct meanwhile *meanwhile);

/* Whether the waker adds nothing to the kind and object: the timer that ends a sleep. */
bool waker_goes_without_saying(const struct row *row, const struct waker *waker);

/* A line on who had the CPU that these threads waited for, if they did so for long. */
void print_cpu_holders(const struct screen *screen, const struct profile *profile,
		       const struct thread_profile *threads, size_t thread_count);
