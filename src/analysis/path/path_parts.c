#include "analysis/path/path_parts.h"

#include "analysis/stack_match.h"

/* The time of one thread, state and tracedness that no sample of its own accounts for. */
struct debt {
	double ns;
	double spare_ns; /* of the sightings that fell on the path */
};

struct thread_debts {
	struct debt debts[2][STATE_COUNT]; /* traced first */
	double unknown_ns;
	uint64_t wakers_ns[WAKER_TYPE_COUNT]; /* of the traced, blocked debt */
	struct sighted {
		double ns, estimated_ns;
		bool is_on_path, is_untraced;
	} * sighted; /* by the index of the lane's sighting; made when first needed */
};

struct sorter {
	const struct path *path;
	const struct filter *filter;
	bool *in_focus; /* by stack_id */
	struct part *parts;
};

static bool is_taken(const struct sorter *sorter, const struct sample *sample)
{
	const struct filter *filter = sorter->filter;
	const char *object =
		dictionary_text(&sorter->path->timeline->recording->dictionary, sample->object);
	return mask_takes(filter->states, sample->state) &&
	       mask_takes(filter->kinds, sample->kind) &&
	       sample->duration_ns >= filter->min_wait_ns &&
	       (!filter->objects || (*object && globs_match(filter->objects, object))) &&
	       (!filter->functions || sorter->in_focus[sample->user_stack] ||
		sorter->in_focus[sample->kernel_stack]);
}

static void add_part(struct sorter *sorter, const struct sample *sample, bool is_untraced,
		     double ns, double estimated_ns)
{
	if (ns <= 0)
		return;
	struct doing key = { .thread = sample->thread,
			     .stack = sample->user_stack,
			     .object = sample->object,
			     .state = sample->state,
			     .kind = sample->kind,
			     .gap = sample->user_stack || sample->kernel_stack ? GAP_NONE
									       : GAP_UNSAMPLED,
			     .is_untraced = is_untraced };
	if (sample->state == STATE_BLOCKED)
		key.waker = sample->waker;
	if (hmgeti(sorter->parts, key) < 0)
		hmputs(sorter->parts, (struct part){ .key = key });
	struct part *part = hmgetp(sorter->parts, key);
	if (is_taken(sorter, sample)) {
		part->ns += ns;
		part->estimated_ns += estimated_ns;
	} else {
		part->passed_over_ns += ns;
	}
}

static void note_sighting(struct thread_debts *debts, const struct lane *lane, size_t index,
			  bool is_untraced)
{
	struct sighted *sighted = &debts->sighted[index];
	if (sighted->is_on_path)
		return;
	sighted->is_on_path = true;
	sighted->is_untraced = is_untraced;
	const struct sighting *sighting = &lane->sightings[index];
	debts->debts[is_untraced][sighting->sample.state].spare_ns += sighting->spare_ns;
}

static void sort_running(struct thread_debts *debts, const struct lane *lane,
			 const struct step *step)
{
	struct index_range range = lane_sightings_in(lane, step->start_ns, step->end_ns);
	double ns = step->end_ns - step->start_ns, ticks = 0;
	for (size_t i = range.first; i < range.end; i++)
		ticks += lane->sightings[i].sample.state == STATE_RUNNING;
	if (ticks == 0)
		debts->debts[false][STATE_RUNNING].ns += ns;
	for (size_t i = range.first; i < range.end; i++) {
		if (lane->sightings[i].sample.state != STATE_RUNNING)
			continue;
		note_sighting(debts, lane, i, false);
		debts->sighted[i].ns += ns / ticks;
		debts->sighted[i].estimated_ns += ns / ticks;
	}
}

static void sort_step(struct thread_debts *debts, const struct lane *lane, const struct step *step)
{
	const struct lane_slice *slice = &lane->slices[step->slice];
	uint64_t ns = step->end_ns - step->start_ns;
	if (!debts->sighted)
		debts->sighted = xcalloc(arrlenu(lane->sightings) + 1, sizeof *debts->sighted);
	if (slice->state == STATE_RUNNING) {
		sort_running(debts, lane, step);
	} else if (slice->state == STATE_UNKNOWN) {
		debts->unknown_ns += ns;
		struct index_range range = lane_sightings_in(lane, step->start_ns, step->end_ns);
		for (size_t i = range.first; i < range.end; i++)
			note_sighting(debts, lane, i, true);
	} else if (slice->sighting) {
		note_sighting(debts, lane, slice->sighting - 1, !slice->is_traced);
		debts->sighted[slice->sighting - 1].ns += ns;
	} else {
		debts->debts[false][slice->state].ns += ns;
		debts->wakers_ns[slice->waker_type] += slice->state == STATE_BLOCKED ? ns : 0;
	}
}

/* By what the thread's exact totals have left over, once its known slices are taken out. */
static void split_unknown(struct thread_debts *debts, const struct lane *lane, struct window window)
{
	double left_ns[STATE_COUNT], all_left_ns = 0;
	for (int state = 0; state < STATE_COUNT; state++)
		left_ns[state] = lane->state_ns[state];
	array_each(slice, lane->slices)
		if (slice->state != STATE_UNKNOWN)
			left_ns[slice->state] -= window_overlap_ns(window, slice->start_ns,
								   slice_end_ns(lane, slice));
	for (int state = 0; state < STATE_COUNT; state++)
		all_left_ns += left_ns[state] = MAX(left_ns[state], 0);
	for (int state = 0; state < STATE_COUNT; state++)
		debts->debts[true][state].ns =
			debts->unknown_ns *
			(all_left_ns > 0 ? left_ns[state] / all_left_ns : state == STATE_RUNNING);
}

/* A wait that a recorded thread ended is followed, so it is no model for one that was not. */
static bool is_model(const struct sample *sample, enum thread_state state, bool is_untraced)
{
	return sample->state == state &&
	       (is_untraced || state != STATE_BLOCKED || sample->waker.type != WAKER_THREAD);
}

static void pay_unsampled(struct sorter *sorter, const struct thread_debts *debts,
			  struct sample blank, bool is_untraced)
{
	if (is_untraced || blank.state != STATE_BLOCKED) {
		double ns = debts->debts[is_untraced][blank.state].ns;
		add_part(sorter, &blank, is_untraced, ns, is_untraced ? ns : 0);
		return;
	}
	for (int type = 0; type < WAKER_TYPE_COUNT; type++) {
		/* These are summed over the waits, so they name no thread. */
		blank.waker.type = type == WAKER_INTERRUPT ? type : WAKER_UNKNOWN;
		add_part(sorter, &blank, false, debts->wakers_ns[type], 0);
	}
}

static void pay_debt(struct sorter *sorter, const struct thread_debts *debts, thread_id id,
		     enum thread_state state, bool is_untraced)
{
	const struct lane *lane = &sorter->path->timeline->lanes[id];
	struct debt debt = debts->debts[is_untraced][state];
	double spare_ns = 0, weight_ns = 0;
	array_each(sighting, lane->sightings) {
		if (!is_model(&sighting->sample, state, is_untraced))
			continue;
		spare_ns += sighting_mix_ns(sighting, true);
		weight_ns += sighting_mix_ns(sighting, false);
	}
	if (debt.spare_ns <= 0 && weight_ns <= 0) {
		pay_unsampled(sorter, debts, (struct sample){ .thread = id, .state = state },
			      is_untraced);
		return;
	}
	for (size_t i = 0; i < arrlenu(lane->sightings); i++) {
		const struct sighting *sighting = &lane->sightings[i];
		const struct sighted *sighted = &debts->sighted[i];
		double share = 0;
		if (debt.spare_ns <= 0 && is_model(&sighting->sample, state, is_untraced))
			share = sighting_mix_ns(sighting, spare_ns > 0) /
				(spare_ns > 0 ? spare_ns : weight_ns);
		else if (debt.spare_ns > 0 && sighting->sample.state == state &&
			 sighted->is_on_path && sighted->is_untraced == is_untraced)
			share = sighting->spare_ns / debt.spare_ns;
		add_part(sorter, &sighting->sample, is_untraced, share * debt.ns, share * debt.ns);
	}
}

static void settle_thread(struct sorter *sorter, struct thread_debts *debts, thread_id id)
{
	const struct timeline *timeline = sorter->path->timeline;
	const struct lane *lane = &timeline->lanes[id];
	for (size_t i = 0; i < arrlenu(lane->sightings); i++)
		add_part(sorter, &lane->sightings[i].sample, debts->sighted[i].is_untraced,
			 debts->sighted[i].ns, debts->sighted[i].estimated_ns);
	if (debts->unknown_ns > 0)
		split_unknown(debts, lane, timeline->window);
	for (int state = 0; state < STATE_COUNT; state++) {
		pay_debt(sorter, debts, id, state, false);
		pay_debt(sorter, debts, id, state, true);
	}
}

struct part *find_parts(const struct path *path, const struct filter *filter)
{
	const struct timeline *timeline = path->timeline;
	AUTO_FREE struct thread_debts *debts = xcalloc(timeline->lane_count, sizeof *debts);
	array_each(step, path->steps)
		sort_step(&debts[step->thread], &timeline->lanes[step->thread], step);

	AUTO_FREE bool *in_focus =
		match_stacks(&timeline->recording->dictionary, filter->functions);
	struct sorter sorter = { .path = path, .filter = filter, .in_focus = in_focus };
	for (thread_id id = 0; id < timeline->lane_count; id++) {
		if (debts[id].sighted)
			settle_thread(&sorter, &debts[id], id);
		free(debts[id].sighted);
	}
	struct part *parts = NULL;
	map_each(part, sorter.parts)
		arrput(parts, *part);
	hmfree(sorter.parts);
	return parts;
}

static int compare_parts(const void *left, const void *right)
{
	const struct part *a = left, *b = right;
	return COMPARE(b->ns, a->ns);
}

/* The key, with what the grouping goes by in place of the ids. */
static struct doing group_of(const struct profile *profile, struct doing key,
			     enum part_grouping grouping)
{
	const struct dictionary *dictionary = profile->dictionary;
	if (grouping == PARTS_BY_STATE)
		return (struct doing){ .thread = dictionary->threads[key.thread].name,
				       .state = key.state,
				       .is_untraced = key.is_untraced };
	if (grouping == PARTS_BY_STACK) {
		key.stack = profile->tree.of_stacks[key.stack];
		key.waker.stack = profile->tree.of_stacks[key.waker.stack];
		return key;
	}
	frame_id frame = sites_find(&profile->sites, key.stack, key.state).frame;
	key.stack = dictionary->frames[frame].function;
	frame = sites_find(&profile->sites, key.waker.stack, STATE_BLOCKED).frame;
	key.waker.stack = dictionary->frames[frame].function;
	key.thread = dictionary->threads[key.thread].name;
	key.waker.thread = dictionary->threads[key.waker.thread].name;
	key.waker.pid = 0;
	return key;
}

struct part *rank_parts(const struct profile *profile, const struct part *parts,
			enum part_grouping grouping)
{
	struct group {
		struct doing key;
		struct part sum;
		double longest_ns;
	} *groups = NULL;
	array_each(part, parts) {
		if (part->ns <= 0)
			continue;
		struct doing key = group_of(profile, part->key, grouping);
		if (hmgeti(groups, key) < 0)
			hmputs(groups, (struct group){ .key = key });
		struct group *group = hmgetp(groups, key);
		group->sum.members++;
		group->sum.ns += part->ns;
		group->sum.estimated_ns += part->estimated_ns;
		if (part->ns > group->longest_ns) {
			group->longest_ns = part->ns;
			group->sum.key = part->key;
		}
	}
	struct part *ranked = NULL;
	map_each(group, groups)
		arrput(ranked, group->sum);
	hmfree(groups);
	array_sort(ranked, compare_parts);
	return ranked;
}
