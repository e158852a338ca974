#include "analysis/profile/waits.h"

#include "base/containers.h"
#include <string.h>

struct bin {
	uint32_t key;
	double waits, partial_waits, ns;
};

bool lengths_are_measured(const struct profile *profile)
{
	return recording_has(profile->recording, HAS_EXACT_WAITS);
}

static void add_share(struct bin **bins, struct lengths *lengths, const struct share *share)
{
	const struct wait_log *log = share->log;
	if (!log)
		return;
	array_each(own, log->bins) {
		if (hmgeti(*bins, own->place) < 0)
			hmputs(*bins, (struct bin){ .key = own->place });
		struct bin *bin = hmgetp(*bins, own->place);
		bin->waits += own->waits;
		bin->partial_waits += own->partial_waits;
		bin->ns += own->waits * own->mean_ns;
		lengths->partial_waits += own->partial_waits;
	}
	if (log->longest_ns > lengths->longest.ns)
		lengths->longest = (struct length){ log->longest_ns, !log->longest_is_exact,
						    log->longest_is_partial };
}

static int compare_bins(const void *left, const void *right)
{
	const struct bin *a = left, *b = right;
	return COMPARE(a->key, b->key);
}

static struct length percentile(const struct bin *sorted, const struct row *row, double part,
				double longest_ns)
{
	double wanting = 0;
	array_each(bin, sorted)
		wanting += part * bin->waits;
	const struct bin *bin = sorted;
	while ((wanting -= bin->waits) > 0 && bin < &arrlast(sorted))
		bin++;
	return (struct length){ .ns = MIN(bin->ns / bin->waits, longest_ns),
				.is_estimated = row->estimated_waits > row->waits / 100,
				.is_lower_bound = bin->partial_waits >= bin->waits / 2 };
}

struct lengths row_lengths(const struct profile *profile, const struct row *row)
{
	struct lengths lengths = { 0 };
	struct bin *bins = NULL;
	array_each(share, row->shares)
		add_share(&bins, &lengths, *share);
	AUTO_ARRAY struct bin *sorted = NULL;
	map_each(bin, bins)
		arrput(sorted, *bin);
	hmfree(bins);
	array_sort(sorted, compare_bins);
	if (sorted && lengths_are_measured(profile)) {
		lengths.median = percentile(sorted, row, 0.5, lengths.longest.ns);
		lengths.p99 = percentile(sorted, row, 0.99, lengths.longest.ns);
	}
	return lengths;
}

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

struct search {
	const struct profile *profile;
	struct longest *longest;
	size_t count;
	uint64_t floor_ns; /* a shorter wait is out of the running */
	struct selected {
		struct situation key;
		const struct share *share;
	} * selected;
};

static int compare_waits(const void *left, const void *right)
{
	const struct sample *a = &((const struct long_wait *)left)->sample;
	const struct sample *b = &((const struct long_wait *)right)->sample;
	int order = COMPARE(b->duration_ns, a->duration_ns) ?: COMPARE(a->start_ns, b->start_ns);
	return order ?: COMPARE(a->thread, b->thread);
}

static void keep_longest(struct search *search)
{
	struct longest *longest = search->longest;
	array_sort(longest->waits, compare_waits);
	if (arrlenu(longest->waits) <= search->count)
		return;
	search->floor_ns = longest->waits[search->count].sample.duration_ns;
	arrsetlen(longest->waits, search->count);
}

static void consider(void *context, const struct event *event)
{
	struct search *search = context;
	const struct profile *profile = search->profile;
	const struct sample *sample = &event->sample;
	if (event->type != EVENT_SAMPLE || sample->state == STATE_RUNNING || !sample->start_ns)
		return;
	if (sample->duration_ns < search->floor_ns ||
	    !window_overlap_ns(profile->window, sample->start_ns,
			       sample->start_ns + sample->duration_ns))
		return;
	struct situation situation = sample_situation(sample, profile->filter);
	const struct selected *selected = hmgetp_null(search->selected, situation);
	if (!selected)
		return;
	arrput(search->longest->waits, ((struct long_wait){ *sample, selected->share }));
	if (arrlenu(search->longest->waits) / 2 > search->count)
		keep_longest(search);
}

struct error *longest_init(struct longest *longest, const struct profile *profile, size_t count)
{
	*longest = (struct longest){ 0 };
	struct search search = { .profile = profile, .longest = longest, .count = count };
	array_each(share, profile->shares) {
		if (is_set_apart(profile, share))
			longest->omits_idle = true;
		else if (share->log)
			hmputs(search.selected, ((struct selected){ share->situation, share }));
	}
	struct error *error = recording_skim(profile->recording, consider, &search);
	keep_longest(&search);
	hmfree(search.selected);
	return error;
}

void longest_deinit(struct longest *longest)
{
	arrfree(longest->waits);
}
