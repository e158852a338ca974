#include "analysis/path/path_parts.h"

struct sorter {
	const struct query *query;
	struct matcher matcher;
	bool takes_all; /* the steps at hand explain waits that the filter takes */
	struct part *parts;
};

struct situation portion_situation(const struct query *query, const struct interval *interval,
				   const struct slice *slice)
{
	return slice ? *slice_situation(query, slice)
		     : (struct situation){ interval->thread, .state = interval->state };
}

struct doing portion_doing(const struct query *query, const struct interval *interval,
			   const struct slice *slice)
{
	struct situation situation = portion_situation(query, interval, slice);
	struct doing key = { .thread = situation.thread,
			     .stack = situation.user_stack,
			     .object = situation.object,
			     .state = situation.state,
			     .kind = situation.kind,
			     .gap = situation_gap(&situation),
			     .is_untraced = !interval->is_traced };
	if (slice && situation.state == STATE_BLOCKED)
		key.waker = slice->waker;
	/* Waits without a sample are summed, so they name no thread. */
	if (!key.waker.type && key.gap && interval->waker_type == WAKER_INTERRUPT)
		key.waker.type = WAKER_INTERRUPT;
	return key;
}

static void add_part(void *context, const struct interval *interval, const struct slice *slice,
		     double ns, bool is_estimated)
{
	struct sorter *sorter = context;
	struct situation situation = portion_situation(sorter->query, interval, slice);
	struct doing key = portion_doing(sorter->query, interval, slice);
	if (hmgeti(sorter->parts, key) < 0)
		hmputs(sorter->parts, (struct part){ .key = key });
	struct part *part = hmgetp(sorter->parts, key);
	if (sorter->takes_all || match_situation(&sorter->matcher, &situation) == MATCH_YES) {
		part->ns += ns;
		part->estimated_ns += is_estimated ? ns : 0;
	} else {
		part->passed_over_ns += ns;
	}
}

struct interval step_interval(const struct path *path, const struct step *step)
{
	const struct lane_slice *slice = &path->timeline->lanes[step->thread].slices[step->slice];
	return (struct interval){ step->thread,
				  { step->start_ns, step->end_ns },
				  slice->is_traced,
				  slice->state == STATE_UNKNOWN ? STATE_RUNNING : slice->state,
				  slice->waker_type };
}

/* By a step's `within`: whether the filter takes that wait, or one that it explains in turn. */
static bool *match_followed(const struct path *path, struct slice_index *index,
			    const struct matcher *matcher)
{
	bool *is_taken = xcalloc(arrlenu(path->followed) + 1, sizeof *is_taken);
	if (!filter_needs_samples(matcher->filter))
		return is_taken;
	array_each(wait, path->followed) {
		struct interval interval = step_interval(path, wait);
		const struct slice *slice = find_likest_slice(index, &interval);
		is_taken[wait - path->followed + 1] =
			is_taken[wait->within] ||
			(slice && match_situation(matcher, slice_situation(index->query, slice)) ==
					  MATCH_YES);
	}
	return is_taken;
}

struct part *find_parts(const struct path *path, struct slice_index *index)
{
	struct sorter sorter = { .query = index->query };
	matcher_init(&sorter.matcher, index->query->filter, &path->timeline->recording->dictionary);
	AUTO_FREE bool *is_taken = match_followed(path, index, &sorter.matcher);
	for (int takes_all = 0; takes_all <= 1; takes_all++) {
		AUTO_ARRAY struct interval *intervals = NULL;
		array_each(step, path->steps)
			if (is_taken[step->within] == takes_all)
				arrput(intervals, step_interval(path, step));
		sorter.takes_all = takes_all;
		attribute_intervals(index, intervals, add_part, &sorter);
	}
	matcher_deinit(&sorter.matcher);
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

struct doing doing_group(const struct profile *profile, struct doing key,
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
		struct doing key = doing_group(profile, part->key, grouping);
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
