#include "analysis/pool.h"

#include "base/containers.h"

#define MOST_BATCHES 16

void pool_deinit(struct pool *pool)
{
	hmfree(pool->mix);
	arrfree(pool->borrowers);
}

void pool_add_samples(struct pool *pool, const struct tally *tally)
{
	struct origin origin = tally->key;
	origin.thread = 0;
	if (hmgeti(pool->mix, origin) < 0)
		hmputs(pool->mix, (struct tally){ .key = origin });
	struct tally *sum = hmgetp(pool->mix, origin);
	sum->drawn_ns += tally->drawn_ns;
	sum->drawn_waits += tally->drawn_waits;
	pool->mix_ns += tally->drawn_ns;
}

void pool_add_borrower(struct pool *pool, thread_id thread, double ns)
{
	arrput(pool->borrowers, ((struct borrower){ thread, ns }));
}

/* Lays the mix and the borrowers along one line, and makes a share of each overlap. */
static void deal_batch(const struct pool *pool, const struct borrower *borrower,
		       const struct borrower *end, struct share **shares)
{
	double batch_ns = 0, wanting_ns = borrower->ns;
	for (const struct borrower *each = borrower; each < end; each++)
		batch_ns += each->ns;
	map_each(tally, pool->mix) {
		for (double left_ns = batch_ns * tally->drawn_ns / pool->mix_ns; left_ns > 0;) {
			if (wanting_ns <= 0 && borrower + 1 < end)
				wanting_ns = (++borrower)->ns;
			double ns = borrower + 1 < end ? MIN(left_ns, wanting_ns) : left_ns;
			struct share share = { .origin = tally->key,
					       .ns = ns,
					       .estimated_ns = ns,
					       .waits = tally->drawn_waits * ns / tally->drawn_ns };
			share.estimated_waits = share.waits;
			share.origin.thread = borrower->thread;
			arrput(*shares, share);
			left_ns -= ns;
			wanting_ns -= ns;
		}
	}
}

void pool_deal(const struct pool *pool, struct share **shares)
{
	size_t count = arrlenu(pool->borrowers);
	size_t batch = hmlen(pool->mix) > MOST_BATCHES ? howmany(count, MOST_BATCHES) : 1;
	for (size_t first = 0; first < count; first += batch)
		deal_batch(pool, pool->borrowers + first,
			   pool->borrowers + MIN(first + batch, count), shares);
}
