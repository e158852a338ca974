#include "analysis/buckets.h"

#include "analysis/loose.h"
#include "analysis/pieces.h"
#include "base/clock.h"
#include "base/containers.h"

#define BUCKET_NS (BUCKET_SECONDS * NS_PER_S)
/* Of the time that a stack's own samples have. */
#define SLIVER 0.01

/* One stack, over all buckets. */
struct stack_total {
	struct bucket_key key; /* with no time */
	double placed_ns;
	struct bucket_entry unplaced;
};

struct bucketing {
	const struct profile *profile;
	struct bucket_entry *entries;		    /* stb_ds map */
	struct stack_total *stacks;		    /* stb_ds map */
	const struct thread_profile **threads;	    /* by thread_id */
	const struct loose_span *loose, *loose_end; /* from the present thread's first on */
};

static uint32_t bucket_of(const struct profile *profile, uint64_t time_ns)
{
	return recording_realtime_ns(profile->recording, time_ns) / BUCKET_NS * BUCKET_SECONDS;
}

struct window bucket_window(const struct profile *profile, uint32_t time_s)
{
	struct window window = profile->window;
	int64_t from_ns =
		time_s * NS_PER_S - recording_realtime_ns(profile->recording, window.from_ns);
	return (struct window){ window.from_ns + MAX(from_ns, 0),
				MIN(window.from_ns + from_ns + BUCKET_NS, window.to_ns) };
}

static struct bucket_key key_of(const struct profile *profile, const struct piece *piece,
				uint32_t time_s)
{
	const struct origin *origin = &piece->share->origin;
	return (struct bucket_key){ time_s,
				    thread_process(profile, origin->thread)->executable,
				    profile->dictionary->threads[origin->thread].name,
				    origin->user_stack,
				    origin->kernel_stack,
				    origin->object,
				    origin->operation,
				    origin->state,
				    origin->kind,
				    piece->share->gap };
}

static struct bucket_entry amounts_of(const struct bucketing *bucketing, const struct piece *piece)
{
	const struct thread_profile *thread = bucketing->threads[piece->share->origin.thread];
	double of_thread = piece->ns / MAX(times_total_ns(&thread->times), 1);
	return (struct bucket_entry){ .ns = piece->ns,
				      .estimated_ns = piece->type == PIECE_EXACT ? 0 : piece->ns,
				      .waits = piece->waits,
				      .switches = of_thread * thread->switches,
				      .preemptions = of_thread * thread->preemptions };
}

static void add_amounts(struct bucket_entry *sum, struct bucket_entry amounts, double part)
{
	sum->ns += part * amounts.ns;
	sum->estimated_ns += part * amounts.estimated_ns;
	sum->waits += part * amounts.waits;
	sum->switches += part * amounts.switches;
	sum->preemptions += part * amounts.preemptions;
}

static void add(struct bucketing *bucketing, const struct piece *piece, uint32_t time_s,
		double part)
{
	struct bucket_key key = key_of(bucketing->profile, piece, time_s);
	if (hmgeti(bucketing->entries, key) < 0)
		hmputs(bucketing->entries, (struct bucket_entry){ .key = key });
	add_amounts(hmgetp(bucketing->entries, key), amounts_of(bucketing, piece), part);
}

static struct stack_total *total_of(struct bucketing *bucketing, struct bucket_key key)
{
	key.time_s = 0;
	if (hmgeti(bucketing->stacks, key) < 0)
		hmputs(bucketing->stacks, (struct stack_total){ .key = key });
	return hmgetp(bucketing->stacks, key);
}

static bool has_only_a_sliver_unplaced(const struct stack_total *total)
{
	return total->unplaced.ns <= SLIVER * total->placed_ns;
}

/* Lays a part of the piece evenly over a stretch, which may have no length. */
static void lay(struct bucketing *bucketing, const struct piece *piece, struct window stretch,
		double part)
{
	const struct profile *profile = bucketing->profile;
	uint64_t from_ns =
		MIN(MAX(stretch.from_ns, profile->window.from_ns), profile->window.to_ns - 1);
	uint64_t to_ns = MAX(MIN(stretch.to_ns, profile->window.to_ns), from_ns + 1);
	for (uint64_t time_s = bucket_of(profile, from_ns); time_s <= bucket_of(profile, to_ns - 1);
	     time_s += BUCKET_SECONDS)
		add(bucketing, piece, time_s,
		    part * window_overlap_ns(bucket_window(profile, time_s), from_ns, to_ns) /
			    (to_ns - from_ns));
}

/* Time with no sample of its own lies where the thread's spans have time that no wait explains. */
static void spread(struct bucketing *bucketing, const struct piece *piece)
{
	const struct origin *origin = &piece->share->origin;
	while (bucketing->loose < bucketing->loose_end && bucketing->loose->thread < origin->thread)
		bucketing->loose++;
	const struct loose_span *end = bucketing->loose;
	double loose_ns = 0;
	for (; end < bucketing->loose_end && end->thread == origin->thread; end++)
		loose_ns += end->state_ns[origin->state];
	if (loose_ns <= 0)
		lay(bucketing, piece, (struct window){ piece->start_ns, piece->end_ns }, 1);
	for (const struct loose_span *span = bucketing->loose; span < end; span++)
		if (span->state_ns[origin->state] > 0)
			lay(bucketing, piece, (struct window){ span->start_ns, span->end_ns },
			    span->state_ns[origin->state] / loose_ns);
}

/*
 * A thread that ran too briefly for a sample borrows a sliver of each stack of its kin. Those go
 * where the stack has samples: spread out, they would put every stack in every bucket.
 */
static void fill_buckets(struct bucketing *bucketing, const struct piece *pieces)
{
	array_each(piece, pieces) {
		struct stack_total *total =
			total_of(bucketing, key_of(bucketing->profile, piece, 0));
		if (piece->type == PIECE_SPREAD)
			add_amounts(&total->unplaced, amounts_of(bucketing, piece), 1);
		else
			total->placed_ns += piece->ns;
	}
	array_each(piece, pieces) {
		if (piece->type != PIECE_SPREAD)
			lay(bucketing, piece, (struct window){ piece->start_ns, piece->end_ns }, 1);
		else if (!has_only_a_sliver_unplaced(
				 total_of(bucketing, key_of(bucketing->profile, piece, 0))))
			spread(bucketing, piece);
	}
	map_each(entry, bucketing->entries) {
		const struct stack_total *total = total_of(bucketing, entry->key);
		if (has_only_a_sliver_unplaced(total))
			add_amounts(entry, total->unplaced, entry->ns / total->placed_ns);
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct bucket_entry *a = left, *b = right;
	return COMPARE(a->key.time_s, b->key.time_s) ?: memcmp(&a->key, &b->key, sizeof a->key);
}

struct error *list_buckets(const struct profile *profile, struct bucket_entry **result)
{
	AUTO_ARRAY struct piece *pieces = NULL;
	AUTO_ARRAY struct loose_span *loose = NULL;
	*result = NULL;
	if (profile_duration_ns(profile) <= 0)
		return NULL;
	TRY(place_shares(profile, &pieces));
	TRY(find_loose_spans(profile, &loose));
	AUTO_FREE const struct thread_profile **threads =
		xcalloc(dictionary_size(profile->dictionary, TABLE_THREAD), sizeof *threads);
	array_each(thread, profile->threads)
		threads[thread->id] = thread;

	struct bucketing bucketing = { .profile = profile,
				       .threads = threads,
				       .loose = loose,
				       .loose_end = loose ? loose + arrlen(loose) : NULL };
	fill_buckets(&bucketing, pieces);
	map_each(entry, bucketing.entries)
		arrput(*result, *entry);
	hmfree(bucketing.entries);
	hmfree(bucketing.stacks);
	array_sort(*result, compare_entries);
	return NULL;
}
