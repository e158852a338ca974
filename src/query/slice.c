#include "query/slice.h"

#include "base/containers.h"

#define FEW_PLACES 16

struct slice slice_scale(const struct slice *slice, double part)
{
	struct slice scaled = *slice;
	bool is_exact = slice->type == SLICE_EXACT;
	scaled.ns *= part;
	scaled.estimated_ns = is_exact || part == 1 ? part * slice->estimated_ns : scaled.ns;
	scaled.waits *= is_exact ? 1 : part;
	return scaled;
}

int compare_by_sample(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;
	int order = COMPARE(a->thread, b->thread) ?: COMPARE(a->seen_ns, b->seen_ns);
	return order ?: COMPARE(a->situation, b->situation);
}

/* A thread's samples come nearly in order, so most need only move a few places. */
void sort_by_sample(struct slice *slices)
{
	for (size_t i = 1; i < arrlenu(slices); i++) {
		size_t place = i;
		while (place && compare_by_sample(&slices[place - 1], &slices[i]) > 0) {
			if (i - --place > FEW_PLACES) {
				array_sort(slices, compare_by_sample);
				return;
			}
		}
		if (place < i) {
			struct slice moved = slices[i];
			memmove(&slices[place + 1], &slices[place], (i - place) * sizeof moved);
			slices[place] = moved;
		}
	}
}

struct slice join_sample(const struct slice *slices, size_t *index)
{
	struct slice sample = slices[*index];
	while (++*index < arrlenu(slices) && !compare_by_sample(&sample, &slices[*index])) {
		const struct slice *next = &slices[*index];
		sample.start_ns = MIN(sample.start_ns, next->start_ns);
		sample.end_ns = MAX(sample.end_ns, next->end_ns);
		sample.ns += next->ns;
		sample.estimated_ns += next->estimated_ns;
		sample.waits += next->waits;
	}
	return sample;
}
