/* Lends the drawn samples of like threads to those of them that were too brief to get one. */
#pragma once
#include "analysis/share.h"

/* All zeros is an empty pool. */
struct pool {
	struct tally *mix; /* stb_ds map, with no thread in its keys */
	double mix_ns;
	struct borrower {
		thread_id thread;
		double ns;
	} * borrowers;
};

void pool_deinit(struct pool *pool);
void pool_add_samples(struct pool *pool, const struct tally *tally);
void pool_add_borrower(struct pool *pool, thread_id thread, double ns);

/*
 * Appends the borrowers' shares to an stb_ds array. Each borrower gets its time, and each stack its
 * part of the whole. In a large pool a borrower gets only some of the stacks, which keeps the
 * number of shares linear.
 */
void pool_deal(const struct pool *pool, struct share **shares);
