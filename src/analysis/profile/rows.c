#include "analysis/profile/rows.h"

#include "base/containers.h"
#include "recording/folding.h"

struct row_key {
	uint32_t thread, state, kind, object, operation, place, file, line, is_idle;
};

enum detail {
	DETAIL_LINE,
	DETAIL_CALLEE,
	DETAIL_ANCHOR,
	DETAIL_COUNT
};

struct row_sum {
	struct row_key key;
	struct row row;
	thread_id last_thread;
	struct leader {
		frame_id frame;
		double ns;
	} leaders[DETAIL_COUNT];
};

struct summing {
	const struct profile *profile;
	unsigned facets;
	struct row_sum *sums;
	struct vote {
		struct ballot {
			uint32_t row, choice;
		} key;
		double value;
	} * votes[DETAIL_COUNT];
};

static call_id call_of(const struct summing *summing, const struct share *share, struct site site)
{
	if (share->gap || !share->situation.user_stack || (summing->facets & BY_WHOLE_STACK))
		return share->call;
	stack_id stack = summing->facets & BY_PATH ? site.path : share->situation.user_stack;
	return summing->profile->tree.of_stacks[stack];
}

static struct row_key key_of(const struct summing *summing, const struct share *share,
			     struct site site)
{
	const struct dictionary *dictionary = summing->profile->dictionary;
	const struct situation *situation = &share->situation;
	const struct frame *frame = &dictionary->frames[site.frame];
	unsigned facets = summing->facets;
	struct row_key key = { 0 };
	if (facets & BY_THREAD)
		key.thread = situation->thread;
	else if (facets & BY_THREAD_NAME)
		key.thread = dictionary->threads[situation->thread].name;
	key.is_idle = facets & IDLE_LAST && is_set_apart(summing->profile, share);
	if (facets & BY_KIND) {
		key.state = situation->state;
		/* A loop's idle wait is the same, whatever sort of descriptor ends it. */
		key.kind = key.is_idle ? KIND_NONE : situation->kind;
	}
	if (facets & IDLE_LAST && facets & BY_OBJECT && share->role.is_one_of_many)
		return (struct row_key){ .object = UINT32_MAX, .is_idle = key.is_idle };
	if (facets & BY_OBJECT)
		key.object = situation->object;
	if (facets & BY_OPERATION)
		key.operation = situation->operation;
	if (facets & (BY_PATH | BY_USER_STACK | BY_WHOLE_STACK))
		key.place = call_of(summing, share, site);
	else if ((facets & BY_SITE) && summing->profile->sites.owners[site.frame] == OWNER_LOADER)
		key.place = UINT32_MAX;
	else if (facets & BY_SITE)
		key.place = share->gap ? share->gap : frame_function(frame);
	if ((facets & BY_SITE) && frame_is_script(frame)) /* each module has its <module> */
		key.file = frame->file;
	if ((facets & (BY_SITE | BY_PATH)) && situation->state == STATE_BLOCKED)
		key.line = frame->line;
	return key;
}

static void vote(struct summing *summing, struct row_sum *sum, enum detail detail, frame_id id,
		 double ns)
{
	if (!id)
		return;
	const struct frame *frame = &summing->profile->dictionary->frames[id];
	struct ballot ballot = { sum - summing->sums,
				 detail == DETAIL_LINE ? frame->line : frame->function };
	ns += hmget(summing->votes[detail], ballot);
	hmput(summing->votes[detail], ballot, ns);
	if (ns > sum->leaders[detail].ns)
		sum->leaders[detail] = (struct leader){ id, ns };
}

static void add_share(struct summing *summing, const struct share *share)
{
	const struct situation *situation = &share->situation;
	struct site site =
		sites_find(&summing->profile->sites, situation->user_stack, situation->state);
	struct row_key key = key_of(summing, share, site);
	struct row_sum *sum = hmgetp_null(summing->sums, key);
	if (!sum) {
		struct row row = { .situation = *situation,
				   .gap = share->gap,
				   .call = call_of(summing, share, site),
				   .site = site,
				   .is_idle = key.is_idle };
		hmputs(summing->sums, ((struct row_sum){ .key = key, .row = row }));
		sum = &summing->sums[hmlen(summing->sums) - 1];
	}
	times_add_share(&sum->row.times, share);
	sum->row.idle_ns += share->role.is_idle ? share->ns : 0;
	sum->row.one_of_many_ns += share->role.is_one_of_many ? share->ns : 0;
	sum->row.directions |= share->role.direction;
	if (sum->row.situation.kind != situation->kind && summing->facets & BY_KIND)
		sum->row.situation.kind = KIND_POLL;
	sum->row.waits += share->waits;
	sum->row.estimated_waits += share->estimated_waits;
	if (summing->facets & WITH_SHARES)
		arrput(sum->row.shares, share);
	sum->row.threads += !sum->row.threads || sum->last_thread != situation->thread;
	sum->last_thread = situation->thread;
	if (summing->facets & (BY_SITE | BY_PATH)) {
		vote(summing, sum, DETAIL_LINE, site.frame, share->ns);
		vote(summing, sum, DETAIL_CALLEE, site.callee, share->ns);
		vote(summing, sum, DETAIL_ANCHOR, site.anchor, share->ns);
	}
}

static struct row finish_row(const struct row_sum *sum)
{
	const struct leader *callee = &sum->leaders[DETAIL_CALLEE];
	const struct leader *anchor = &sum->leaders[DETAIL_ANCHOR];
	struct row row = sum->row;
	double most_ns = MOST_OF_IT * times_total_ns(&row.times);
	row.site.frame = sum->leaders[DETAIL_LINE].frame;
	row.site.callee = callee->ns > most_ns ? callee->frame : 0;
	row.site.anchor = anchor->ns > most_ns ? anchor->frame : 0;
	return row;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = COMPARE(a->is_idle, b->is_idle)
			    ?: COMPARE(times_total_ns(&b->times), times_total_ns(&a->times));
	order = order ? order : COMPARE(a->situation.thread, b->situation.thread);
	return order ? order : COMPARE(a->call, b->call);
}

static struct row *finish_rows(struct summing *summing)
{
	struct row *rows = NULL;
	map_each(sum, summing->sums)
		arrput(rows, finish_row(sum));
	array_sort(rows, compare_rows);
	hmfree(summing->sums);
	for (int detail = 0; detail < DETAIL_COUNT; detail++)
		hmfree(summing->votes[detail]);
	return rows;
}

void rows_cleanup(struct row **rows)
{
	array_each(row, *rows)
		arrfree(row->shares);
	arrfree(*rows);
}

struct row *sum_rows(const struct profile *profile, const struct thread_profile *threads,
		     size_t thread_count, unsigned facets)
{
	struct summing summing = { .profile = profile, .facets = facets };
	for (size_t thread = 0; thread < thread_count; thread++)
		for (size_t i = 0; i < threads[thread].share_count; i++)
			add_share(&summing, &threads[thread].shares[i]);
	return finish_rows(&summing);
}

struct row *split_row(const struct profile *profile, const struct row *row, unsigned facets)
{
	struct summing summing = { .profile = profile, .facets = facets };
	array_each(share, row->shares)
		add_share(&summing, *share);
	return finish_rows(&summing);
}

struct row share_row(const struct profile *profile, const struct share *share)
{
	const struct situation *situation = &share->situation;
	struct site site = sites_find(&profile->sites, situation->user_stack, situation->state);
	struct summing summing = { .profile = profile, .facets = BY_USER_STACK };
	return (struct row){ .situation = *situation,
			     .gap = share->gap,
			     .call = call_of(&summing, share, site),
			     .site = site,
			     .directions = share->role.direction,
			     .threads = 1 };
}

struct row *profile_rows(const struct profile *profile, unsigned facets)
{
	return sum_rows(profile, profile->threads, arrlenu(profile->threads), facets);
}
