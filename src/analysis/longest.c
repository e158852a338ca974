#include "analysis/longest.h"

#include "base/containers.h"

#define NEARLY_ALL 0.9

struct search {
	const struct profile *profile;
	struct longest *longest;
	size_t count;
	uint64_t floor_ns; /* a shorter wait is out of the running */
	struct selected {
		struct origin key;
		const struct share *share;
		bool is_idle;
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
	const struct recording *recording = profile->recording;
	bool is_lasting =
		sample->duration_ns > NEARLY_ALL * (recording->end_ns - recording->start_ns);
	if ((sample->duration_ns < search->floor_ns && !is_lasting) ||
	    !window_overlap_ns(profile->window, sample->start_ns,
			       sample->start_ns + sample->duration_ns))
		return;
	struct origin origin = sample_origin(sample, profile->filter);
	const struct selected *selected = hmgetp_null(search->selected, origin);
	if (!selected)
		return;
	if (selected->is_idle && is_lasting) {
		search->longest->idle_waits++;
		return;
	}
	arrput(search->longest->waits, ((struct long_wait){ *sample, selected->share }));
	if (arrlenu(search->longest->waits) / 2 > search->count)
		keep_longest(search);
}

struct error *longest_init(struct longest *longest, const struct profile *profile, size_t count)
{
	*longest = (struct longest){ 0 };
	struct search search = { .profile = profile, .longest = longest, .count = count };
	array_each(thread, profile->threads) {
		for (size_t i = 0; i < thread->share_count; i++) {
			const struct share *share = &thread->shares[i];
			if (share->log)
				hmputs(search.selected, ((struct selected){ share->origin, share,
									    thread->is_idle }));
		}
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
