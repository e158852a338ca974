/*
 * What a recording's events add up to within a window, before any scaling. Sums are doubles, which
 * count nanoseconds exactly for a hundred days and which no file can overflow.
 */
#pragma once
#include "query/counts.h"
#include "query/filter.h"
#include "query/wait_log.h"

/* Samples that were drawn by chance. */
struct draws {
	double weight_ns;
	double squared_weights; /* the variance of weight_ns, near enough */
	double threshold_ns;	/* the highest seen */
};

struct state_account {
	double total_ns; /* from the spans */
	double lost_ns;
	double exact_ns;
	struct draws draws;
};

struct thread_account {
	struct state_account states[STATE_COUNT];
	double switches, preemptions, lost_samples;
	double doubt_ns; /* how far the window's cut through a span may have put a state off */
	uint64_t first_ns, last_ns;
};

/* What samples must have in common to be added up. */
struct origin {
	thread_id thread;
	stack_id user_stack, kernel_stack;
	string_id object, operation;
	uint8_t state, kind;
	uint16_t long_enough; /* a wait of at least the filter's min_wait_ns */
};

/* Whether the time is spent wanting a CPU, or held up by a disk or a lock. Other waits may be idle.
 */
static inline bool origin_is_busy(const struct origin *origin)
{
	return origin->state != STATE_BLOCKED || origin->kind == KIND_DISK ||
	       origin->kind == KIND_PAGE_FAULT || origin->kind == KIND_LOCK;
}

struct origin sample_origin(const struct sample *sample, const struct filter *filter);
/* It has only a thread and a state if the sum is lost or unsampled. */
struct origin sum_origin(const struct sum *sum, const struct filter *filter);
/* From 0 to 1, of a sample that has a time. */
double sample_part_in(struct window window, const struct sample *sample);

struct tally {
	struct origin key;
	double exact_ns, exact_waits;
	double drawn_ns, drawn_waits;
	double summed_estimates_ns; /* sums count as exact_ns, since they are not to be scaled again
				     */
	struct wait_log log;
};

struct ledger {
	struct window window;
	struct thread_account *threads; /* by thread_id */
	struct tally *tallies;		/* stb_ds map */
	struct counts counts;
};

/* To time it applies only the filter's range. Deinit even after a failure. */
MUST_CHECK struct error *ledger_init(struct ledger *ledger, struct recording *recording,
				     const struct filter *filter);
void ledger_deinit(struct ledger *ledger);
