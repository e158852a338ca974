/*
 * Which waits get a stack. One of length d does with probability min(1, d / threshold), so a thread
 * gives at most 1 / threshold samples a second, however often it switches.
 */
#pragma once
#include "capture/bpf/kernel/account.h"

#define NS_PER_S 1000000000ULL
#define MIN_THRESHOLD_NS 500000ULL
#define EPOCH_SHIFT 30

/* Counts the thread among this epoch's busy ones. A count lost to a race is of no consequence. */
INLINE void join_epoch(struct account *account, uint64_t number)
{
	struct epoch *epoch = &shared.epochs[number & 1];
	if (epoch->number < number)
		*epoch = (struct epoch){ .number = number };
	uint64_t running_ns = account->totals.state_ns[STATE_RUNNING];
	account->recent_running_ns = running_ns - account->running_before_epoch_ns;
	account->running_before_epoch_ns = running_ns;
	account->epoch = number;
	account->dice ^= (uint64_t)bpf_get_prandom_u32() << 32; /* which seeds it */
	__sync_fetch_and_add(&epoch->threads, 1);
	__sync_fetch_and_add(&epoch->running_ns, account->recent_running_ns);
	if (account->id.tid == account->id.pid)
		__sync_fetch_and_add(&epoch->main_threads, 1);
}

/* A thousand commands that run one after another need the budget of one thread. */
INLINE void leave_epoch(const struct account *account)
{
	struct epoch *epoch = &shared.epochs[account->epoch & 1];
	if (epoch->number != account->epoch)
		return;
	__sync_fetch_and_sub(&epoch->threads, 1);
	if (account->id.tid == account->id.pid)
		__sync_fetch_and_sub(&epoch->main_threads, 1);
}

INLINE uint64_t larger(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

INLINE uint64_t smaller(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

GLOBAL int threshold_us(uint64_t number, uint64_t running_ns, int is_main)
{
	struct epoch load = { .threads = 1, .main_threads = 1, .running_ns = running_ns + 1 };
	for (int i = 0; i < 2; i++) {
		const struct epoch *epoch = &shared.epochs[i];
		if (epoch->number + 1 < number)
			continue;
		if (epoch->threads > load.threads)
			load.threads = epoch->threads;
		if (epoch->main_threads > load.main_threads)
			load.main_threads = epoch->main_threads;
		load.running_ns = larger(load.running_ns, epoch->running_ns);
	}
	const uint64_t pool_millihertz = shared.pace.pool_hz * 1000ULL;
	uint64_t millihertz = pool_millihertz / load.threads +
			      pool_millihertz * (running_ns >> 10) / ((load.running_ns >> 10) + 1);
	if (is_main)
		millihertz = larger(millihertz, pool_millihertz / load.main_threads);
	return larger(NS_PER_S / (millihertz + 1), MIN_THRESHOLD_NS / 1000);
}

INLINE uint64_t threshold_ns(const struct account *account, uint64_t now)
{
	uint32_t us = threshold_us(now >> EPOCH_SHIFT, account->recent_running_ns,
				   account->id.tid == account->id.pid);
	return us * 1000ULL * (account->stack_cost + 1);
}

INLINE struct drawn_time current_wait(const struct account *account, enum thread_state state,
				      uint64_t start_ns, uint64_t length_ns)
{
	return (struct drawn_time){ .start_ns = start_ns,
				    .duration_ns = length_ns,
				    .wait = account->totals.switches,
				    .state = state,
				    .began_earlier = account->was_attached &&
						     start_ns == account->begin_ns };
}

INLINE void lose_sample(struct account *account, const struct drawn_time *time)
{
	uint64_t weight_ns = larger(time->duration_ns, time->threshold_ns);
	account->totals.lost_samples++;
	for (uint32_t state = 0; state < STATE_COUNT; state++)
		account->totals.lost_ns[state] += time->state == state ? weight_ns : 0;
}

/* One of 2^20, by Knuth's 64-bit linear congruence, which is cheaper than a call to the kernel. */
INLINE uint64_t roll_dice(struct account *account)
{
	account->dice = account->dice * 6364136223846793005ULL + 1442695040888963407ULL;
	return account->dice >> 44;
}

/* Decides on the wait that has just ended. Returns whether it was drawn into `drawn`. */
INLINE bool draw_wait(struct account *account, enum thread_state state, uint64_t length_ns,
		      struct drawn_time *drawn)
{
	uint64_t now = account->since_ns;
	ask_for_sweep();
	if (settings.floor)
		return false;
	if (account->epoch != now >> EPOCH_SHIFT)
		join_epoch(account, now >> EPOCH_SHIFT);
	if (account->announced == wait_token(account, state)) {
		*drawn = current_wait(account, state, now - length_ns, length_ns);
		return true; /* with no threshold, which tells it from those drawn by chance */
	}

	uint64_t chance = roll_dice(account);
	if (length_ns <= chance * MIN_THRESHOLD_NS >> 20)
		return false; /* most short waits end here, without reading shared memory */
	uint64_t threshold = threshold_ns(account, now);
	if (length_ns <= chance * threshold >> 20)
		return false;
	*drawn = current_wait(account, state, now - length_ns, length_ns);
	drawn->threshold_ns = threshold;
	return true;
}
