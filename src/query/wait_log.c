#include "query/wait_log.h"

#include <string.h>

#include "base/containers.h"

#define PLACE_BITS 5 /* 32 bins to each doubling */
/* A thousand threads that wake each other would otherwise make a million entries. */
#define MOST_IDENTIFIED_WAKERS 32

void wait_log_deinit(struct wait_log *log)
{
	arrfree(log->bins);
	arrfree(log->wakers);
}

uint32_t length_place(uint64_t length_ns)
{
	int shift = MAX(63 - __builtin_clzll(length_ns | 1) - PLACE_BITS, 0);
	return (shift << PLACE_BITS) + (length_ns >> shift);
}

static struct length_bin *find_bin(struct wait_log *log, uint32_t place)
{
	size_t low = 0;
	for (size_t high = arrlenu(log->bins); low < high;) {
		size_t middle = (low + high) / 2;
		if (log->bins[middle].place < place)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == arrlenu(log->bins) || log->bins[low].place != place)
		array_insert(log->bins, low, (struct length_bin){ .place = place });
	return &log->bins[low];
}

/* NULL if it is not there, and not to be added. */
static struct waker_tally *find_waker(struct wait_log *log, struct waker waker, bool may_add)
{
	size_t low = 0;
	for (size_t high = arrlenu(log->wakers); low < high;) {
		size_t middle = (low + high) / 2;
		int order = memcmp(&log->wakers[middle].waker, &waker, sizeof waker);
		if (!order)
			return &log->wakers[middle];
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (!may_add)
		return NULL;
	array_insert(log->wakers, low, (struct waker_tally){ .waker = waker });
	return &log->wakers[low];
}

static struct waker_tally *choose_waker(struct wait_log *log, const struct dictionary *dictionary,
					const struct waker *waker, bool is_longest)
{
	bool has_room = is_longest || arrlen(log->wakers) < MOST_IDENTIFIED_WAKERS;
	struct waker_tally *tally = find_waker(log, *waker, has_room);
	if (tally)
		return tally;
	struct waker namesakes = { .type = waker->type,
				   .stack = waker->stack,
				   .name = waker_name(dictionary, waker) };
	return find_waker(log, namesakes, true);
}

void wait_log_add(struct wait_log *log, const struct dictionary *dictionary,
		  const struct sample *sample, bool is_exact, double waits, double ns)
{
	uint64_t length_ns = sample->duration_ns / MAX(sample->merged, 1);
	struct length_bin *bin = find_bin(log, length_place(length_ns));
	*(is_exact ? &bin->exact_waits : &bin->drawn_waits) += waits;
	bin->partial_waits += sample_is_partial(sample) ? waits : 0;
	bin->mean_ns += (length_ns - bin->mean_ns) * waits / (bin->exact_waits + bin->drawn_waits);

	bool is_longest = length_ns > log->longest_ns;
	if (is_longest) {
		log->longest_ns = length_ns;
		log->longest_is_exact = is_exact && sample->merged <= 1;
		log->longest_is_partial = sample_is_partial(sample);
	}
	if (!sample->waker.type)
		return;
	struct waker_tally *tally = choose_waker(log, dictionary, &sample->waker, is_longest);
	*(is_exact ? &tally->exact_ns : &tally->drawn_ns) += ns;
}
