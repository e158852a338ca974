#include "symbols/worker/ranges.h"

#include "base/containers.h"
#include "base/search.h"

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;
	return COMPARE(a->start, b->start) ?: COMPARE(a->value, b->value);
}

void ranges_sort(struct range *ranges)
{
	array_sort(ranges, compare_ranges);
}

const struct range *ranges_floor(const struct range *sorted, uint64_t address)
{
	size_t next = search_first(i, arrlenu(sorted), sorted[i].start > address);
	return next ? &sorted[next - 1] : NULL;
}

const struct range *ranges_find(const struct range *sorted, uint64_t address)
{
	const struct range *range = ranges_floor(sorted, address);
	return range && address < range->end ? range : NULL;
}
