#include "render/exports/thread_pieces.h"

#include "base/containers.h"

static size_t count_before(const struct piece *pieces, uint64_t thread)
{
	size_t low = 0, high = arrlenu(pieces);
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (pieces[middle].share->origin.thread < thread)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct thread_pieces find_thread_pieces(const struct piece *pieces, thread_id thread)
{
	if (!pieces)
		return (struct thread_pieces){ 0 };
	return (struct thread_pieces){ pieces + count_before(pieces, thread),
				       pieces + count_before(pieces, thread + 1ULL) };
}
