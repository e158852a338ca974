/* What several commands say alike. Text that is returned is the caller's to free. */
#pragma once
#include "analysis/profile/meanwhile.h"
#include "analysis/profile/waits.h"
#include "render/text/figures.h"
#include "render/text/screen.h"

#define ANY_DESCRIPTOR "any client or event"

/* The kind of a blocked wait, or else the state. */
const char *activity_name(const struct situation *situation);
/* "mixed.c:64", or nothing. */
char *frame_location(const struct dictionary *dictionary, frame_id id);
/* "24% running, 1% waiting for a CPU, 75% blocked". */
char *describe_states(const struct times *times);
/*
 * "bookkeeper in hold_ledger", "kworker/0:1 (pid 9, not recorded)", "a timer". The function is the
 * one that names the waker's stack, if it has one. Empty for WAKER_UNKNOWN.
 */
char *describe_waker(const struct sites *sites, const struct waker *waker);
/* That function alone, or "". It is not the caller's to free. */
const char *waker_function(const struct sites *sites, const struct waker *waker);
/* The function that names a row, or a word in brackets. */
char *site_name(const struct profile *profile, const struct row *row);
/* The same for a terminal, where stripped code is "aeMain > redis-server+0x64da0". */
char *site_label(const struct profile *profile, const struct row *row);

/* "under main", for a function that has no name; or nothing. */
char *describe_anchor(const struct dictionary *dictionary, struct site site);
/* The same, unless site_label() has said it. */
char *describe_unsaid_anchor(const struct dictionary *dictionary, struct site site);
/* "300 × sed", or the name alone. */
char *describe_runs(const struct screen *screen, size_t count, const char *command);
/* A server's sums do not say how many threads they are of. */
static inline bool counts_threads(const struct profile *profile)
{
	return recording_has(profile->recording, HAS_SAMPLES);
}

/* "12 threads", or the name of the row's only one. */
char *describe_threads(const struct profile *profile, const struct row *row);

static inline enum ink state_ink(enum thread_state state)
{
	return (const enum ink[STATE_COUNT]){ INK_GREEN, INK_YELLOW, INK_BLUE }[state];
}

/* "./mixed 5: 5.00 s, 2 processes, 4 threads.", and then `more`. */
void print_headline(const struct screen *screen, const struct profile *profile, const char *more);

/* "385", or "~385" if enough of the waits are estimated; "-" if there are none. */
struct figure figure_waits(const struct row *row);

/* The object of a row by object; "tcp from 10.0.0.9:51234" for a connection that was accepted. */
char *name_object(const struct profile *profile, const struct row *row);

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

/* Whether it is mostly a loop's wait, which whoever ended it need not have caused. */
bool is_for_any_of_many(const struct profile *profile, const struct row *row);

/* A line on who had the CPU that these threads waited for, if they did so for long. */
void print_cpu_holders(const struct screen *screen, const struct profile *profile,
		       const struct thread_profile *threads, size_t thread_count);
