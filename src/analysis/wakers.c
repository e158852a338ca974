#include "analysis/wakers.h"

#include <string.h>

#include "base/containers.h"

struct waker_sum {
	struct waker key;
	struct waker_row row;
	double leader_ns;
};

static struct waker key_of(const struct profile *profile, struct waker waker,
			   enum waker_grain grain)
{
	if (grain == WAKERS_BY_STACK) {
		waker.stack = profile->tree.of_stacks[waker.stack];
		return waker;
	}
	struct waker key = { .type = waker.type, .name = waker_name(profile->dictionary, &waker) };
	if (grain == WAKERS_BY_SITE)
		key.stack = site_function(&profile->sites,
					  sites_find(&profile->sites, waker.stack, STATE_BLOCKED));
	return key;
}

static void add_tally(struct waker_sum *sum, const struct waker_tally *tally)
{
	struct waker_row *row = &sum->row;
	row->ns += tally->ns;
	row->estimated_ns += tally->estimated_ns;
	row->is_one_thread &=
		tally->waker.thread == row->waker.thread && tally->waker.pid == row->waker.pid;
	if (tally->ns > sum->leader_ns) {
		sum->leader_ns = tally->ns;
		row->waker = tally->waker;
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct waker_row *a = left, *b = right;
	return COMPARE(b->ns, a->ns) ?: memcmp(&a->waker, &b->waker, sizeof a->waker);
}

struct waker_row *row_wakers(const struct profile *profile, const struct row *row,
			     enum waker_grain grain)
{
	struct waker_sum *sums = NULL;
	array_each(member, row->shares) {
		const struct share *share = *member;
		if (!share->log)
			continue;
		array_each(tally, share->log->wakers) {
			struct waker key = key_of(profile, tally->waker, grain);
			struct waker_row first = { .waker = tally->waker,
						   .is_one_thread = tally->waker.thread ||
								    tally->waker.pid };
			if (hmgeti(sums, key) < 0)
				hmputs(sums, ((struct waker_sum){ .key = key, .row = first }));
			add_tally(hmgetp(sums, key), tally);
		}
	}
	struct waker_row *rows = NULL;
	map_each(sum, sums)
		if (sum->row.ns > 0)
			arrput(rows, sum->row);
	hmfree(sums);
	array_sort(rows, compare_rows);
	return rows;
}
