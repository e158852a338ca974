#include "query/counts.h"

#include "base/containers.h"
#include "base/search.h"

void running_times_add(struct running_time **times, const struct slice *slice)
{
	if (slice->state == STATE_RUNNING && slice->end_ns > slice->start_ns)
		arrput(*times, ((struct running_time){ slice->thread, slice->start_ns,
						       slice->end_ns, .ns = slice->ns }));
}

static int compare_times(const void *left, const void *right)
{
	const struct running_time *a = left, *b = right;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->start_ns, b->start_ns);
}

void running_times_finish(struct running_time *times)
{
	array_sort(times, compare_times);
	for (size_t i = 1; i < arrlenu(times); i++) {
		struct running_time *before = &times[i - 1];
		if (!compare_times(before, &times[i])) { /* lost and unsampled time lie together */
			times[i].ns += before->ns;
			before->ns = 0;
		}
		if (before->thread == times[i].thread)
			times[i].before_ns = before->before_ns + before->ns;
	}
}

static double ran_until_ns(const struct running_time *times, thread_id thread, uint64_t time_ns)
{
	struct running_time sought = { .thread = thread, .start_ns = time_ns };
	size_t count = search_first(i, arrlenu(times), compare_times(&times[i], &sought) >= 0);
	if (!count || times[count - 1].thread != thread)
		return 0;
	const struct running_time *last = &times[count - 1];
	double part = (double)(time_ns - last->start_ns) / (last->end_ns - last->start_ns);
	return last->before_ns + last->ns * MIN(part, 1);
}

/* Of the thread's running in a stretch; or of the stretch, if nothing is known of that. */
static double running_part(const struct running_time *times, thread_id thread,
			   struct window stretch, struct window window)
{
	double all_ns = ran_until_ns(times, thread, stretch.to_ns) -
			ran_until_ns(times, thread, stretch.from_ns);
	if (all_ns <= 0)
		return (double)window_overlap_ns(window, stretch.from_ns, stretch.to_ns) /
		       (stretch.to_ns - stretch.from_ns);
	return (ran_until_ns(times, thread, MIN(stretch.to_ns, window.to_ns)) -
		ran_until_ns(times, thread, MAX(stretch.from_ns, window.from_ns))) /
	       all_ns;
}

void counts_init(struct counts *counts, const struct recording *recording,
		 const struct filter *filter)
{
	const struct dictionary *dictionary = &recording->dictionary;
	*counts = (struct counts){ .recording = recording,
				   .window = filter_window(filter, recording),
				   .counters = arrlenu(recording->counters),
				   .is_unsplit = !filter_takes_all_states(filter) };
	if (!counts->counters)
		return;
	size_t threads = dictionary_size(dictionary, TABLE_THREAD);
	size_t row_bytes = counts->counters * sizeof(struct amount);
	counts->threads = xcalloc(threads, row_bytes);
	counts->processes = xcalloc(dictionary_size(dictionary, TABLE_PROCESS), row_bytes);
	counts->totals = xcalloc(1, row_bytes);
	counts->cut_stretches = xcalloc(threads, 2 * sizeof(struct window));
	counts->wanted = xcalloc(threads, sizeof *counts->wanted);
	for (thread_id id = 1; id < threads; id++)
		counts->wanted[id] = filter_takes_thread(filter, dictionary, id);
	counts->of_names =
		xcalloc(dictionary_size(dictionary, TABLE_STRING), sizeof *counts->of_names);
	for (counter_id id = 0; id < counts->counters; id++)
		if (!recording->counters[id].unavailable)
			counts->of_names[recording->counters[id].name] = id + 1;
}

void counts_deinit(struct counts *counts)
{
	free(counts->of_names);
	free(counts->wanted);
	free(counts->cut_stretches);
	free(counts->threads);
	free(counts->processes);
	free(counts->totals);
	hmfree(counts->hits);
}

int64_t counts_select(const struct counts *counts, thread_id thread, string_id name)
{
	return counts->counters && counts->wanted[thread] ? (int64_t)counts->of_names[name] - 1
							  : -1;
}

static uint64_t within_recording(const struct recording *recording, uint64_t time_ns)
{
	return MIN(MAX(time_ns, recording->start_ns), recording->end_ns);
}

struct window count_stretch(const struct recording *recording, const struct count *count)
{
	uint64_t earliest_ns =
		recording->start_ns - MIN(recording->start_ns, recording->first_chunk.earlier_ns);
	uint64_t end_ns = count->start_ns + count->duration_ns;
	return (struct window){ MIN(MAX(count->start_ns, earliest_ns), recording->end_ns),
				MIN(MAX(end_ns, earliest_ns), recording->end_ns) };
}

/* Of two windows that meet at a moment, the later one has it. */
static bool has_moment(const struct recording *recording, struct window window, uint64_t time_ns)
{
	return window.from_ns < window.to_ns && time_ns >= window.from_ns &&
	       (time_ns < window.to_ns || window.to_ns == recording->end_ns);
}

bool count_within(const struct recording *recording, const struct running_time *running,
		  const struct count *count, struct window window, struct amount *result)
{
	struct window stretch = count_stretch(recording, count);
	uint64_t length_ns = stretch.to_ns - stretch.from_ns;
	uint64_t inside_ns = window_overlap_ns(window, stretch.from_ns, stretch.to_ns);
	if (length_ns ? !inside_ns : !has_moment(recording, window, stretch.from_ns))
		return false;
	*result = (struct amount){ count->value,
				   (count->flags & COUNT_SCALED ? AMOUNT_SCALED : 0) |
					   (count->flags & COUNT_MISSED ? AMOUNT_SHORT : 0) };
	if (inside_ns < length_ns && count->value) {
		bool is_even =
			count->flags & COUNT_OF_TURN || stretch.from_ns < recording->start_ns;
		double part =
			running_part(is_even ? NULL : running, count->thread, stretch, window);
		result->value = part > 0 ? result->value * part : 0;
		result->marks |= part > 0 && part < 1 ? AMOUNT_ESTIMATED : 0;
	}
	return true;
}

static void add_count(struct counts *counts, const struct count *count)
{
	int64_t counter = counts_select(counts, count->thread, count->counter);
	struct amount amount;
	if (counter < 0 ||
	    !count_within(counts->recording, counts->running, count, counts->window, &amount))
		return;
	process_id process = counts->recording->dictionary.threads[count->thread].process;
	amount_add(&counts->threads[count->thread * counts->counters + counter], amount);
	amount_add(&counts->processes[process * counts->counters + counter], amount);
	amount_add(&counts->totals[counter], amount);
}

static void add_hit(struct counts *counts, const struct hit *hit)
{
	int64_t counter = counts_select(counts, hit->thread, hit->counter);
	uint64_t time_ns = within_recording(counts->recording, hit->time_ns);
	if (counter < 0 || (!hit->user_stack && !hit->kernel_stack) ||
	    !has_moment(counts->recording, counts->window, time_ns))
		return;
	struct hit_situation situation = { counter, hit->thread, hit->user_stack,
					   hit->kernel_stack };
	struct hit_tally *tally = hmgetp_null(counts->hits, situation);
	if (tally)
		tally->weight += hit->weight;
	else
		hmputs(counts->hits,
		       ((struct hit_tally){ .key = situation, .weight = hit->weight }));
}

static bool is_cut(const struct counts *counts, const struct count *count)
{
	struct window stretch = count_stretch(counts->recording, count);
	uint64_t inside_ns = window_overlap_ns(counts->window, stretch.from_ns, stretch.to_ns);
	return inside_ns && inside_ns < stretch.to_ns - stretch.from_ns;
}

static void hold_cut(struct counts *counts, const struct count *count)
{
	struct window stretch = count_stretch(counts->recording, count);
	bool is_at_end = stretch.from_ns >= counts->window.from_ns;
	struct window *hull = &counts->cut_stretches[2 * (size_t)count->thread + is_at_end];
	hull->from_ns = hull->to_ns ? MIN(hull->from_ns, stretch.from_ns) : stretch.from_ns;
	hull->to_ns = MAX(hull->to_ns, stretch.to_ns);
	arrput(counts->cut, *count);
}

void counts_add_slice(struct counts *counts, const struct slice *slice)
{
	if (!counts->cut)
		return;
	const struct window *hulls = &counts->cut_stretches[2 * (size_t)slice->thread];
	if (window_overlap_ns(hulls[0], slice->start_ns, slice->end_ns) ||
	    window_overlap_ns(hulls[1], slice->start_ns, slice->end_ns))
		running_times_add(&counts->running, slice);
}

void counts_add_event(struct counts *counts, const struct event *event)
{
	if (event->type == EVENT_COUNT && counts->counters && is_cut(counts, &event->count))
		hold_cut(counts, &event->count);
	else if (event->type == EVENT_COUNT)
		add_count(counts, &event->count);
	else if (event->type == EVENT_HIT)
		add_hit(counts, &event->hit);
}

void counts_finish(struct counts *counts)
{
	running_times_finish(counts->running);
	array_each(count, counts->cut)
		add_count(counts, count);
	arrfree(counts->cut);
	arrfree(counts->running);
}

struct amount counts_get_whole(const struct counts *counts, struct count_scope scope,
			       counter_id counter)
{
	if (counts->recording->counters[counter].unavailable)
		return (struct amount){ .marks = AMOUNT_WITHHELD };
	if (scope.thread)
		return counts->threads[scope.thread * counts->counters + counter];
	return scope.process ? counts->processes[scope.process * counts->counters + counter]
			     : counts->totals[counter];
}

struct amount counts_get(const struct counts *counts, struct count_scope scope, counter_id counter)
{
	return counts->is_unsplit ? (struct amount){ .marks = AMOUNT_WITHHELD }
				  : counts_get_whole(counts, scope, counter);
}

const char *counts_reason(const struct counts *counts, counter_id counter, struct amount amount)
{
	string_id unavailable = counts->recording->counters[counter].unavailable;
	if (amount_is_known(amount))
		return NULL;
	if (unavailable)
		return dictionary_text(&counts->recording->dictionary, unavailable);
	return amount.marks & AMOUNT_WITHHELD ? "counts cannot be split by state, wait or function"
					      : "the threads ran uncounted";
}

const char *count_domain_name(enum count_domain domain)
{
	static const char *const names[DOMAIN_COUNT] = { "all", "user", "kernel" };
	return names[domain];
}
