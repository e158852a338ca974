#include "query/query.h"

#include "base/containers.h"
#include "base/search.h"

/* A span that reaches past the window. What it counted goes by the time outside its exact waits. */
struct cut_span {
	struct span span;
	double inside_ns, all_ns; /* of that time */
};

struct pass {
	struct query *query;
	event_visitor *visit;
	void *context;
	struct situation_tally *tallies;
};

double query_part_of(const struct query *query, const struct slice *slice)
{
	const struct interval *all = query->filter->intervals;
	if (!all)
		return slice_part_in(slice, query->window);
	double part = 0;
	size_t first = search_first(i, arrlenu(all),
				    (COMPARE(all[i].thread, slice->thread)
					     ?: COMPARE(all[i].window.to_ns, slice->start_ns)) > 0);
	for (const struct interval *at = all + first; at < all + arrlen(all); at++) {
		if (at->thread != slice->thread || at->window.from_ns > slice->end_ns)
			break;
		part += slice_part_in(
			slice, (struct window){ MAX(at->window.from_ns, query->window.from_ns),
						MIN(at->window.to_ns, query->window.to_ns) });
	}
	return part;
}

static void add_switches(struct thread_account *thread, const struct span *span, double part)
{
	thread->switches += part * span->switches;
	thread->preemptions += part * span->preemptions;
	thread->lost_samples += part * span->lost_samples;
}

static void extend_life(struct thread_account *thread, struct window window, uint64_t start_ns,
			uint64_t end_ns)
{
	start_ns = MAX(start_ns, window.from_ns);
	thread->first_ns = thread->last_ns ? MIN(thread->first_ns, start_ns) : start_ns;
	thread->last_ns = MAX(thread->last_ns, MIN(end_ns, window.to_ns));
}

static void add_span(struct query *query, const struct span *span)
{
	struct window window = query->window;
	uint64_t end_ns = span_end_ns(span), length_ns = end_ns - span->start_ns;
	uint64_t inside_ns = window_overlap_ns(window, span->start_ns, end_ns);
	if (!inside_ns && (length_ns || end_ns < window.from_ns || end_ns > window.to_ns))
		return;
	struct thread_account *thread = &query->threads[span->thread];
	extend_life(thread, window, span->start_ns, end_ns);
	if (query->filter->intervals)
		add_switches(thread, span,
			     query_part_of(query, &(struct slice){ .thread = span->thread,
								   .start_ns = span->start_ns,
								   .end_ns = end_ns }));
	else if (inside_ns == length_ns)
		add_switches(thread, span, 1);
	else
		arrput(thread->cuts, (struct cut_span){ .span = *span });
}

static void add_sum(struct query *query, const struct sum *sum)
{
	struct slice slice = { .start_ns = sum->start_ns,
			       .end_ns = sum->start_ns + sum->duration_ns };
	double part = slice_part_in(&slice, query->window);
	if (part <= 0)
		return;
	struct thread_account *thread = &query->threads[sum->thread];
	extend_life(thread, query->window, slice.start_ns, slice.end_ns);
	thread->switches += part * sum->switches;
	thread->preemptions += part * sum->preemptions;
	thread->doubt_ns += part < 1 ? part * sum->ns : 0;
}

static void add_event(void *context, const struct event *event)
{
	struct pass *pass = context;
	struct query *query = pass->query;
	if (pass->visit)
		pass->visit(pass->context, event);
	if (event->type == EVENT_SPAN)
		add_span(query, &event->span);
	else if (event->type == EVENT_SUM)
		add_sum(query, &event->sum);
	else
		counts_add_event(&query->counts, event);
	if (event->type == EVENT_COUNT && query->keeps_slices)
		arrput(query->kept_counts, event->count);
}

static void add_to_share(struct query *query, const struct slice *slice)
{
	while (arrlenu(query->shares) <= slice->situation)
		arrput(query->shares, (struct share){ 0 });
	struct share *share = &query->shares[slice->situation];
	share->ns += slice->ns;
	share->estimated_ns += slice->estimated_ns;
	share->waits += slice->waits;
	if (!slice->length_ns)
		return;
	share->estimated_waits += slice->type == SLICE_EXACT ? 0 : slice->waits;
	if (slice->type == SLICE_SPREAD)
		return;
	share->log = share->log ?: xcalloc(1, sizeof *share->log);
	wait_log_add(share->log, &query->recording->dictionary, slice);
}

static void add_slice(void *context, const struct slice *slice)
{
	struct query *query = ((struct pass *)context)->query;
	tally_slice(&((struct pass *)context)->tallies, slice);
	if (query->keeps_slices)
		arrput(query->slices, *slice);
	counts_add_slice(&query->counts, slice);
	double part = query_part_of(query, slice);
	array_each(cut, query->threads[slice->thread].cuts) {
		struct window window = { cut->span.start_ns, span_end_ns(&cut->span) };
		double ns = slice->estimated_ns * slice_part_in(slice, window);
		cut->all_ns += ns;
		cut->inside_ns += part * ns;
	}
	if (part == 1) {
		add_to_share(query, slice);
	} else if (part > 0) {
		struct slice selected = slice_scale(slice, part);
		add_to_share(query, &selected);
	}
}

static void settle_cuts(struct thread_account *thread, struct window window)
{
	array_each(cut, thread->cuts) {
		const struct span *span = &cut->span;
		struct slice whole = { .start_ns = span->start_ns, .end_ns = span_end_ns(span) };
		add_switches(thread, span,
			     cut->all_ns > 0 ? cut->inside_ns / cut->all_ns
					     : slice_part_in(&whole, window));
		bool is_mixed = true;
		for (int state = 0; state < STATE_COUNT; state++)
			is_mixed &= span->state_ns[state] < whole.end_ns - whole.start_ns;
		thread->doubt_ns +=
			is_mixed ? MIN(cut->inside_ns, cut->all_ns - cut->inside_ns) : 0;
	}
	arrfree(thread->cuts);
}

static void select_shares(struct query *query)
{
	AUTO(matcher_deinit) struct matcher matcher;
	matcher_init(&matcher, query->filter, &query->recording->dictionary);
	size_t kept = 0;
	array_each(share, query->shares) {
		share->index = share - query->shares;
		share->situation = query->situations[share->index].key;
		share->role = query->roles[share->index];
		share->gap = situation_gap(&share->situation);
		struct thread_account *thread = &query->threads[share->situation.thread];
		thread->running_ns += share->situation.state == STATE_RUNNING ? share->ns : 0;
		thread->unidle_ns += share->role.is_idle ? 0 : share->ns;
		enum match match = match_situation(&matcher, &share->situation);
		query->unchecked_ns += match == MATCH_UNKNOWN ? share->ns : 0;
		if (match == MATCH_YES && share->ns > 0)
			query->shares[kept++] = *share;
		else
			wait_log_destroy(share->log);
	}
	arrsetlen(query->shares, kept);
}

static int compare_starts(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;
	int order = COMPARE(a->thread, b->thread) ?: COMPARE(a->start_ns, b->start_ns);
	return order ?: COMPARE(a->end_ns, b->end_ns) ?: COMPARE(a->situation, b->situation);
}

struct error *query_init_keeping(struct query *query, struct recording *recording,
				 const struct filter *filter, event_visitor *visit, void *context)
{
	size_t threads = dictionary_size(&recording->dictionary, TABLE_THREAD);
	*query = (struct query){ .recording = recording,
				 .filter = filter,
				 .window = filter_window(filter, recording),
				 .threads = xcalloc(threads, sizeof *query->threads),
				 .keeps_slices = visit };
	if (filter->native)
		recording_unfold(recording);
	counts_init(&query->counts, recording, filter);
	struct pass pass = { query, visit, .context = context };
	struct slice_sink sink = { add_slice, add_event, .wants_turns = visit, .context = &pass };
	struct error *error = slice_recording(recording, filter, &query->situations, sink);
	for (thread_id id = 0; id < threads; id++)
		settle_cuts(&query->threads[id], query->window);
	counts_finish(&query->counts);
	query->roles = find_wait_roles(recording, query->situations, pass.tallies);
	arrfree(pass.tallies);
	select_shares(query);
	array_sort(query->slices, compare_starts);
	return error;
}

struct error *query_init(struct query *query, struct recording *recording,
			 const struct filter *filter)
{
	return query_init_keeping(query, recording, filter, NULL, NULL);
}

void query_deinit(struct query *query)
{
	array_each(share, query->shares)
		wait_log_destroy(share->log);
	arrfree(query->shares);
	hmfree(query->situations);
	free(query->roles);
	free(query->threads);
	counts_deinit(&query->counts);
	arrfree(query->slices);
	arrfree(query->kept_counts);
}

struct error *query_replay(const struct query *query, struct slice_sink sink)
{
	/* The same slices come again, so their situations get the same numbers. */
	struct situation_entry *situations = NULL;
	if (!query->keeps_slices) {
		struct error *error =
			slice_recording(query->recording, query->filter, &situations, sink);
		hmfree(situations);
		return error;
	}
	for (size_t i = 0; sink.event && i < arrlenu(query->kept_counts); i++)
		sink.event(sink.context,
			   &(struct event){ EVENT_COUNT, .count = query->kept_counts[i] });
	array_each(slice, query->slices)
		sink.slice(sink.context, slice);
	return NULL;
}
