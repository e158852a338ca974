#include "query/wait_log.h"

#include "base/containers.h"
#include "base/search.h"

#define PLACE_BITS 5 /* 32 bins to each doubling */
/* A thousand threads that wake each other would otherwise make a million entries. */
#define MOST_IDENTIFIED_WAKERS 32

void wait_log_destroy(struct wait_log *log)
{
	if (!log)
		return;
	arrfree(log->bins);
	arrfree(log->wakers);
	free(log);
}

/* web/waits/objects.js has the same. */
static uint32_t length_place(uint64_t length_ns)
{
	int shift = MAX(63 - __builtin_clzll(length_ns | 1) - PLACE_BITS, 0);
	return (shift << PLACE_BITS) + (length_ns >> shift);
}

static struct length_bin *find_bin(struct wait_log *log, uint32_t place)
{
	size_t low = search_first(i, arrlenu(log->bins), log->bins[i].place >= place);
	if (low == arrlenu(log->bins) || log->bins[low].place != place)
		array_insert(log->bins, low, (struct length_bin){ .place = place });
	return &log->bins[low];
}

/* Few wakers share one, and it is quick to compare. */
static uint64_t waker_rank(const struct waker *waker)
{
	return (uint64_t)waker->thread << 32 | waker->stack;
}

static int compare_wakers(const struct waker *a, const struct waker *b)
{
	int order = COMPARE(waker_rank(a), waker_rank(b)) ?: COMPARE(a->type, b->type);
	return order ?: COMPARE(a->pid, b->pid) ?: COMPARE(a->name, b->name);
}

/* NULL if it is not there, and not to be added. */
static struct waker_tally *find_waker(struct wait_log *log, struct waker waker, bool may_add)
{
	size_t count = arrlenu(log->wakers);
	size_t low =
		search_first(i, count, waker_rank(&log->wakers[i].waker) >= waker_rank(&waker));
	for (int order;
	     low < count && (order = compare_wakers(&log->wakers[low].waker, &waker)) <= 0; low++)
		if (order == 0)
			return &log->wakers[low];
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
		  const struct slice *slice)
{
	if (slice->waits > 0) {
		struct length_bin *bin = find_bin(log, length_place(slice->length_ns));
		bin->waits += slice->waits;
		bin->partial_waits += slice->is_partial ? slice->waits : 0;
		bin->mean_ns += (slice->length_ns - bin->mean_ns) * slice->waits / bin->waits;
	}
	bool is_longest = slice->length_ns > log->longest_ns;
	if (is_longest) {
		log->longest_ns = slice->length_ns;
		log->longest_is_exact = slice->type == SLICE_EXACT;
		log->longest_is_partial = slice->is_partial;
	}
	if (!slice->waker.type)
		return;
	struct waker_tally *tally = choose_waker(log, dictionary, &slice->waker, is_longest);
	tally->ns += slice->ns;
	tally->estimated_ns += slice->type == SLICE_EXACT ? 0 : slice->ns;
}
