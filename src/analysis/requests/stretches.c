#include "analysis/requests/stretches.h"

struct stretch *list_stretches(const struct timeline *timeline, struct slice_index *index)
{
	struct stretch *stretches = NULL;
	const struct slice *last = NULL;
	array_each(slice, index->query->slices) {
		if (!slice_idleness(index->query, slice))
			continue;
		if (last && last->thread == slice->thread && last->end_ns < slice->start_ns &&
		    window_overlap_ns(timeline->window, last->end_ns, last->end_ns + 1)) {
			bool is_exact = last->type == SLICE_EXACT && slice->type == SLICE_EXACT;
			struct window window = { last->end_ns, slice->start_ns };
			arrput(stretches, ((struct stretch){ slice->thread, window, 1, !is_exact }));
		}
		last = slice;
	}
	return stretches;
}
