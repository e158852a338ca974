#include "analysis/ledger.h"

#include "base/containers.h"

/* A span of several states that reaches past the window. */
struct cut {
	struct span span;
	double exact_ns[STATE_COUNT];	     /* of the exact waits within the span */
	double exact_inside_ns[STATE_COUNT]; /* and within the window too */
};

struct pass {
	struct ledger *ledger;
	const struct filter *filter;
	const struct dictionary *dictionary;
	double part_of_recording;
	struct thread_cuts {
		thread_id key;
		struct cut *value; /* at most one at each end */
	} * cuts;
};

static void note_cut(struct pass *pass, const struct span *span)
{
	struct cut *cuts = hmget(pass->cuts, span->thread);
	arrput(cuts, (struct cut){ .span = *span });
	hmput(pass->cuts, span->thread, cuts);
}

static void add_span(struct pass *pass, const struct span *span)
{
	struct window window = pass->ledger->window;
	uint64_t end_ns = span_end_ns(span), length_ns = end_ns - span->start_ns;
	uint64_t inside_ns = window_overlap_ns(window, span->start_ns, end_ns);
	if (!inside_ns && (length_ns || end_ns < window.from_ns || end_ns > window.to_ns))
		return;

	struct thread_account *thread = &pass->ledger->threads[span->thread];
	if (!thread->last_ns)
		thread->first_ns = MAX(span->start_ns, window.from_ns);
	thread->last_ns = MIN(end_ns, window.to_ns);
	double part = length_ns ? (double)inside_ns / length_ns : 1;
	thread->switches += part * span->switches;
	thread->preemptions += part * span->preemptions;
	thread->lost_samples += part * span->lost_samples;

	bool is_cut = inside_ns < length_ns;
	for (int state = 0; state < STATE_COUNT; state++)
		is_cut &= span->state_ns[state] < length_ns;
	if (is_cut)
		note_cut(pass, span);
	for (int state = 0; state < STATE_COUNT; state++) {
		thread->states[state].lost_ns += part * span->lost_ns[state];
		thread->states[state].total_ns += is_cut ? 0 : part * span->state_ns[state];
	}
}

double sample_part_in(struct window window, const struct sample *sample)
{
	if (!sample->duration_ns)
		return sample->start_ns >= window.from_ns && sample->start_ns <= window.to_ns;
	uint64_t end_ns = sample->start_ns + sample->duration_ns;
	return (double)window_overlap_ns(window, sample->start_ns, end_ns) / sample->duration_ns;
}

struct origin sample_origin(const struct sample *sample, const struct filter *filter)
{
	bool is_blocked = sample->state == STATE_BLOCKED;
	return (struct origin){
		.thread = sample->thread,
		.user_stack = sample->user_stack,
		.kernel_stack = sample->kernel_stack,
		.object = is_blocked ? sample->object : 0,
		.operation = is_blocked ? sample->operation : 0,
		.state = sample->state,
		.kind = is_blocked ? sample->kind : KIND_NONE,
		.long_enough = sample->state != STATE_RUNNING &&
			       sample->duration_ns / MAX(sample->merged, 1) >= filter->min_wait_ns,
	};
}

static bool is_gap(const struct sum *sum)
{
	return sum->is_lost || (!sum->user_stack && !sum->kernel_stack && !sum->kind);
}

struct origin sum_origin(const struct sum *sum, const struct filter *filter)
{
	if (is_gap(sum))
		return (struct origin){ .thread = sum->thread, .state = sum->state };
	struct sample sample = { .thread = sum->thread,
				 .state = sum->state,
				 .user_stack = sum->user_stack,
				 .kernel_stack = sum->kernel_stack,
				 .kind = sum->kind,
				 .object = sum->object,
				 .operation = sum->operation };
	return sample_origin(&sample, filter);
}

static struct tally *find_tally(struct ledger *ledger, struct origin origin)
{
	struct tally *tally = hmgetp_null(ledger->tallies, origin);
	if (tally)
		return tally;
	hmputs(ledger->tallies, (struct tally){ .key = origin });
	return &ledger->tallies[hmlen(ledger->tallies) - 1];
}

static void add_sample(struct pass *pass, const struct sample *sample)
{
	struct state_account *account =
		&pass->ledger->threads[sample->thread].states[sample->state];
	double samples = MAX(sample->merged, 1);
	double part = sample->start_ns ? sample_part_in(pass->ledger->window, sample)
				       : pass->part_of_recording;
	double ns = part * sample_weight_ns(sample);
	if (ns <= 0)
		return;
	account->draws.threshold_ns =
		MAX(account->draws.threshold_ns, sample->threshold_ns / samples);

	struct tally *tally = find_tally(pass->ledger, sample_origin(sample, pass->filter));
	bool is_exact = sample_is_exact(sample) && (sample->start_ns || part == 1);
	double waits = is_exact		     ? samples
		       : sample->duration_ns ? samples * ns / sample->duration_ns
					     : 0;
	if (is_exact) {
		account->exact_ns += ns;
		tally->exact_ns += ns;
		tally->exact_waits += waits;
	} else {
		account->draws.weight_ns += ns;
		account->draws.squared_weights += ns * ns / samples;
		tally->drawn_ns += ns;
		tally->drawn_waits += waits;
	}
	if (sample->state != STATE_RUNNING && sample->duration_ns)
		wait_log_add(&tally->log, pass->dictionary, sample, is_exact, waits, ns);
}

static void add_sum(struct pass *pass, const struct sum *sum)
{
	struct window window = pass->ledger->window;
	uint64_t end_ns = sum->start_ns + sum->duration_ns;
	double part = (double)window_overlap_ns(window, sum->start_ns, end_ns) / sum->duration_ns;
	if (part <= 0)
		return;
	struct thread_account *thread = &pass->ledger->threads[sum->thread];
	uint64_t first_ns = MAX(sum->start_ns, window.from_ns);
	thread->first_ns = thread->last_ns ? MIN(thread->first_ns, first_ns) : first_ns;
	thread->last_ns = MAX(thread->last_ns, MIN(end_ns, window.to_ns));
	thread->switches += part * sum->switches;
	thread->preemptions += part * sum->preemptions;

	double ns = part * sum->ns;
	struct state_account *account = &thread->states[sum->state];
	thread->doubt_ns += part < 1 ? ns : 0;
	account->total_ns += ns;
	account->lost_ns += sum->is_lost ? ns : 0;
	if (is_gap(sum))
		return;
	struct tally *tally = find_tally(pass->ledger, sum_origin(sum, pass->filter));
	account->exact_ns += ns;
	tally->exact_ns += ns;
	tally->summed_estimates_ns += part < 1 ? ns : MIN(sum->estimated_ns, sum->ns);
	tally->exact_waits += part * sum->thousandths_of_waits / 1e3;
}

static void add_event(void *context, const struct event *event)
{
	struct pass *pass = context;
	if (event->type == EVENT_SPAN)
		add_span(pass, &event->span);
	else if (event->type == EVENT_SAMPLE)
		add_sample(pass, &event->sample);
	else if (event->type == EVENT_SUM)
		add_sum(pass, &event->sum);
	else
		counts_add_event(&pass->ledger->counts, event);
}

static void place_exact_wait(void *context, const struct event *event)
{
	struct pass *pass = context;
	const struct sample *sample = &event->sample;
	if (event->type != EVENT_SAMPLE || !sample->start_ns || !sample_is_exact(sample))
		return;
	struct cut *cuts = hmget(pass->cuts, sample->thread);
	array_each(cut, cuts) {
		uint64_t start_ns = MAX(sample->start_ns, cut->span.start_ns);
		uint64_t end_ns =
			MIN(sample->start_ns + sample->duration_ns, span_end_ns(&cut->span));
		if (end_ns <= start_ns)
			continue;
		cut->exact_ns[sample->state] += end_ns - start_ns;
		cut->exact_inside_ns[sample->state] +=
			window_overlap_ns(pass->ledger->window, start_ns, end_ns);
	}
}

/* Exact waits stay where they were. The rest of each state is spread evenly between them. */
static void add_cut(struct ledger *ledger, const struct cut *cut)
{
	const struct span *span = &cut->span;
	double inside_ns = window_overlap_ns(ledger->window, span->start_ns, span_end_ns(span));
	double placed_ns[STATE_COUNT], loose_ns[STATE_COUNT];
	double all_placed_ns = 0, all_loose_ns = 0;
	for (int state = 0; state < STATE_COUNT; state++) {
		double state_ns = span->state_ns[state];
		placed_ns[state] = MIN(cut->exact_inside_ns[state], state_ns);
		loose_ns[state] = MAX(state_ns - cut->exact_ns[state], 0);
		all_placed_ns += placed_ns[state];
		all_loose_ns += loose_ns[state];
	}
	double room_ns = all_loose_ns > 0 ? MAX(inside_ns - all_placed_ns, 0) : 0;
	double fit = all_placed_ns > 0 ? (inside_ns - room_ns) / all_placed_ns : 0;

	struct thread_account *thread = &ledger->threads[span->thread];
	for (int state = 0; state < STATE_COUNT; state++)
		thread->states[state].total_ns +=
			fit * placed_ns[state] + room_ns * loose_ns[state] / MAX(all_loose_ns, 1);
	thread->doubt_ns += MAX(MIN(room_ns, all_loose_ns - room_ns), 0);
}

struct error *ledger_init(struct ledger *ledger, struct recording *recording,
			  const struct filter *filter)
{
	struct window window = filter_window(filter, recording);
	size_t threads = dictionary_size(&recording->dictionary, TABLE_THREAD);
	*ledger = (struct ledger){ .window = window,
				   .threads = xcalloc(threads, sizeof *ledger->threads) };
	counts_init(&ledger->counts, recording, filter);
	struct pass pass = { .ledger = ledger,
			     .filter = filter,
			     .dictionary = &recording->dictionary,
			     .part_of_recording = (double)(window.to_ns - window.from_ns) /
						  MAX(recording->end_ns - recording->start_ns, 1) };

	struct error *error = recording_skim(recording, add_event, &pass);
	if (!error && hmlen(pass.cuts))
		error = recording_skim(recording, place_exact_wait, &pass);
	map_each(thread, pass.cuts) {
		array_each(cut, thread->value)
			add_cut(ledger, cut);
		arrfree(thread->value);
	}
	hmfree(pass.cuts);
	return error;
}

void ledger_deinit(struct ledger *ledger)
{
	free(ledger->threads);
	map_each(tally, ledger->tallies)
		wait_log_deinit(&tally->log);
	hmfree(ledger->tallies);
	counts_deinit(&ledger->counts);
}
