#include "analysis/pieces.h"

#include "base/containers.h"

struct placing {
	const struct profile *profile;
	struct piece **pieces;
	struct sampled_share {
		struct origin key;
		const struct share *value;
	} * sampled, *lost;
	struct placed {
		double ns, waits;
	} * placed; /* by the share's index */
};

static void add_piece(struct placing *placing, struct piece piece)
{
	struct placed *placed = &placing->placed[piece.share - placing->profile->shares];
	placed->ns += piece.ns;
	placed->waits += piece.waits;
	if (piece.ns > 0)
		arrput(*placing->pieces, piece);
}

static void place_sample(struct placing *placing, const struct sample *sample)
{
	const struct profile *profile = placing->profile;
	double ns = sample_part_in(profile->window, sample) * sample_weight_ns(sample);
	struct origin origin = sample_origin(sample, profile->filter);
	const struct share *share = ns > 0 ? hmget(placing->sampled, origin) : NULL;
	if (!share)
		return;

	bool is_exact = sample_is_exact(sample);
	ns *= is_exact ? share->exact_scale : share->drawn_scale;
	struct piece piece = {
		.share = share,
		.start_ns = MAX(sample->start_ns, profile->window.from_ns),
		.end_ns = MIN(sample->start_ns + sample->duration_ns, profile->window.to_ns),
		.length_ns = sample->duration_ns,
		.ns = ns,
		.waits = is_exact	       ? 1
			 : sample->duration_ns ? ns / sample->duration_ns
					       : 0,
		.waker = sample->waker,
		.type = is_exact ? PIECE_EXACT : PIECE_DRAWN,
		.is_partial = sample_is_partial(sample),
	};
	add_piece(placing, piece);
}

static void place_sum(struct placing *placing, const struct sum *sum)
{
	struct window window = placing->profile->window;
	uint64_t end_ns = sum->start_ns + sum->duration_ns;
	double part = (double)window_overlap_ns(window, sum->start_ns, end_ns) / sum->duration_ns;
	struct origin origin = sum_origin(sum, placing->profile->filter);
	const struct share *share =
		sum->is_lost ? hmget(placing->lost, origin) : hmget(placing->sampled, origin);
	if (share && part > 0)
		add_piece(placing, (struct piece){ .share = share,
						   .start_ns = MAX(sum->start_ns, window.from_ns),
						   .end_ns = MIN(end_ns, window.to_ns),
						   .ns = part * sum->ns,
						   .waits = part * sum->thousandths_of_waits / 1e3,
						   .type = PIECE_SPREAD });
}

static void place_event(void *context, const struct event *event)
{
	if (event->type == EVENT_SAMPLE && event->sample.start_ns)
		place_sample(context, &event->sample);
	else if (event->type == EVENT_SUM)
		place_sum(context, &event->sum);
}

static void spread_the_rest(struct placing *placing, const struct thread_profile *thread)
{
	for (size_t i = 0; i < thread->share_count; i++) {
		const struct share *share = &thread->shares[i];
		const struct placed *placed = &placing->placed[share - placing->profile->shares];
		struct piece piece = { .share = share,
				       .start_ns = thread->first_ns,
				       .end_ns = thread->last_ns,
				       .ns = share->ns - placed->ns,
				       .waits = MAX(share->waits - placed->waits, 0),
				       .type = PIECE_SPREAD };
		if (piece.ns > 1e-9 * share->ns) /* more than rounding */
			arrput(*placing->pieces, piece);
	}
}

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;
	int order = COMPARE(a->share->origin.thread, b->share->origin.thread);
	order = order ?: COMPARE(a->start_ns, b->start_ns);
	return order ?: COMPARE(a->share, b->share);
}

struct error *place_shares(const struct profile *profile, struct piece **pieces)
{
	AUTO_FREE struct placed *placed = xcalloc(arrlenu(profile->shares), sizeof *placed);
	struct placing placing = { .profile = profile, .pieces = pieces, .placed = placed };
	*pieces = NULL;
	array_each(share, profile->shares) {
		bool is_summed = profile->recording->has_sums &&
				 !thread_process(profile, share->origin.thread)->pid;
		if (is_summed && share->gap == GAP_LOST)
			hmput(placing.lost, share->origin, share);
		else if (is_summed || share->exact_scale > 0 || share->drawn_scale > 0)
			hmput(placing.sampled, share->origin, share);
	}
	struct error *error = recording_replay(profile->recording, place_event, &placing);
	hmfree(placing.sampled);
	hmfree(placing.lost);
	array_each(thread, profile->threads)
		spread_the_rest(&placing, thread);
	array_sort(*pieces, compare_pieces);
	return error;
}
