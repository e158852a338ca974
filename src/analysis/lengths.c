#include "analysis/lengths.h"

#include "base/containers.h"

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
