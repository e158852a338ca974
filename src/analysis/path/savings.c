#include "analysis/path/savings.h"

#include <string.h>

#include "base/search.h"

#define ALL_CPUS UINT32_MAX

static bool *match_cut(const struct dictionary *dictionary, const struct cut *cut)
{
	AUTO_ARRAY const char **globs = NULL;
	arrput(globs, cut->function);
	return match_stacks(dictionary, globs);
}

bool cut_applies(const struct dictionary *dictionary, const struct cut *cut)
{
	AUTO_FREE bool *matches = match_cut(dictionary, cut);
	return memchr(matches, true, dictionary_size(dictionary, TABLE_STACK));
}

static double share_of(const struct savings *savings, const struct sample *sample)
{
	return MAX(savings->of_stacks[sample->user_stack],
		   savings->of_stacks[sample->kernel_stack]);
}

static struct habits find_habits(const struct savings *savings, const struct lane *lane)
{
	bool has_spare[STATE_COUNT] = { 0 };
	array_each(sighting, lane->sightings)
		has_spare[sighting->sample.state] |= sighting->spare_ns > 0;
	double all_ns[STATE_COUNT] = { 0 }, cut_ns[STATE_COUNT] = { 0 };
	double kind_ns[KIND_COUNT] = { 0 };
	array_each(sighting, lane->sightings) {
		const struct sample *sample = &sighting->sample;
		double ns = sighting_mix_ns(sighting, has_spare[sample->state]);
		all_ns[sample->state] += ns;
		cut_ns[sample->state] += ns * share_of(savings, sample);
		if (sample->kind !=
		    KIND_SLEEP) /* long waits count too, where there are no others */
			kind_ns[sample->kind] += ns + 1;
	}
	struct habits habits = { .kind = KIND_OTHER };
	for (int kind = KIND_OTHER; kind < KIND_COUNT; kind++)
		if (kind_ns[kind] > kind_ns[habits.kind])
			habits.kind = kind;
	for (int state = 0; state < STATE_COUNT; state++)
		habits.share[state] = all_ns[state] > 0 ? cut_ns[state] / all_ns[state] : 0;
	return habits;
}

static double saved_running_ns(const struct savings *savings, thread_id thread, uint64_t start_ns,
			       uint64_t end_ns)
{
	const struct lane *lane = &savings->timeline->lanes[thread];
	struct index_range range = lane_sightings_in(lane, start_ns, end_ns);
	double shares = 0, ticks = 0;
	for (size_t i = range.first; i < range.end; i++) {
		if (lane->sightings[i].sample.state != STATE_RUNNING)
			continue;
		shares += share_of(savings, &lane->sightings[i].sample);
		ticks++;
	}
	return (end_ns - start_ns) *
	       (ticks > 0 ? shares / ticks : savings->habits[thread].share[STATE_RUNNING]);
}

static int compare_cpu_savings(const void *left, const void *right)
{
	const struct cpu_saving *a = left, *b = right;
	return a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu) : COMPARE(a->time_ns, b->time_ns);
}

static void add_cpu_saving(struct savings *savings, uint32_t cpu, struct window window, double ns)
{
	double rate = ns / (window.to_ns - window.from_ns);
	arrput(savings->on_cpus, ((struct cpu_saving){ window.from_ns, rate, .cpu = cpu }));
	arrput(savings->on_cpus, ((struct cpu_saving){ window.to_ns, -rate, .cpu = cpu }));
}

static double saved_by(const struct cpu_saving *point, uint64_t time_ns)
{
	return point->before_ns + point->rate * (time_ns - point->time_ns);
}

static void list_cpu_savings(struct savings *savings)
{
	for (thread_id id = 0; id < savings->timeline->lane_count; id++) {
		const struct lane *lane = &savings->timeline->lanes[id];
		array_each(slice, lane->slices) {
			if (slice->state != STATE_RUNNING)
				continue;
			struct window window = { slice->start_ns, slice_end_ns(lane, slice) };
			double ns = saved_running_ns(savings, id, window.from_ns, window.to_ns);
			if (ns <= 0)
				continue;
			add_cpu_saving(savings, slice->cpu, window, ns);
			add_cpu_saving(savings, ALL_CPUS, window, ns);
		}
	}
	array_sort(savings->on_cpus, compare_cpu_savings);
	for (size_t i = 1; i < arrlenu(savings->on_cpus); i++) {
		struct cpu_saving *point = &savings->on_cpus[i], *before = point - 1;
		if (before->cpu != point->cpu)
			continue;
		point->before_ns = saved_by(before, point->time_ns);
		point->rate += before->rate;
	}
}

static double saved_until_ns(const struct savings *savings, uint32_t cpu, uint64_t time_ns)
{
	const struct cpu_saving *points = savings->on_cpus;
	struct cpu_saving wanted = { .cpu = cpu, .time_ns = time_ns };
	size_t next =
		search_first(i, arrlenu(points), compare_cpu_savings(&points[i], &wanted) > 0);
	return next && points[next - 1].cpu == cpu ? saved_by(&points[next - 1], time_ns) : 0;
}

/* No more than the stretch is long. */
static double saved_on_cpu_ns(const struct savings *savings, uint32_t cpu, uint64_t start_ns,
			      uint64_t end_ns)
{
	double ns = saved_until_ns(savings, cpu, end_ns) - saved_until_ns(savings, cpu, start_ns);
	return MIN(MAX(ns, 0), end_ns - start_ns);
}

void savings_init(struct savings *savings, const struct timeline *timeline, const struct cut *cuts)
{
	const struct dictionary *dictionary = &timeline->recording->dictionary;
	size_t stacks = dictionary_size(dictionary, TABLE_STACK);
	*savings = (struct savings){
		.timeline = timeline,
		.of_stacks = xcalloc(stacks, sizeof *savings->of_stacks),
		.habits = xcalloc(timeline->lane_count, sizeof *savings->habits),
	};
	array_each(cut, cuts) {
		AUTO_FREE bool *matches = match_cut(dictionary, cut);
		for (stack_id id = 0; id < stacks; id++)
			if (matches[id])
				savings->of_stacks[id] = MAX(savings->of_stacks[id], cut->share);
	}
	for (thread_id id = 0; id < timeline->lane_count; id++)
		savings->habits[id] = find_habits(savings, &timeline->lanes[id]);
	list_cpu_savings(savings);
}

void savings_deinit(struct savings *savings)
{
	free(savings->of_stacks);
	free(savings->habits);
	arrfree(savings->on_cpus);
}

double saved_ns(const struct savings *savings, thread_id thread, const struct lane_slice *slice,
		uint64_t start_ns, uint64_t end_ns)
{
	if (!slice->is_traced)
		return 0;
	if (slice->state == STATE_RUNNING)
		return saved_running_ns(savings, thread, start_ns, end_ns);
	const struct sample *sample = slice_sample(&savings->timeline->lanes[thread], slice);
	double ns = end_ns - start_ns;
	double own_ns = ns * (sample ? share_of(savings, sample)
				     : savings->habits[thread].share[slice->state]);
	if (slice->state == STATE_BLOCKED)
		return own_ns;
	/*
	 * Less work is preempted less, but waking up takes as long as ever. And a thread that was
	 * pushed aside by the one that it woke may never block, so that its wait for that thread
	 * shows only as a wait for the CPU.
	 */
	double others_ns = saved_on_cpu_ns(savings, slice->cpu, start_ns, end_ns);
	return MAX(slice->is_preemption ? own_ns : 0, others_ns);
}

double saved_by_moving_ns(const struct savings *savings, uint64_t start_ns, uint64_t end_ns)
{
	return saved_on_cpu_ns(savings, ALL_CPUS, start_ns, end_ns);
}

struct effort sum_effort(const struct savings *savings, thread_id thread, struct window window)
{
	const struct lane *lane = &savings->timeline->lanes[thread];
	struct effort effort = { 0 };
	const struct lane_slice *slice = lane_slice_at(lane, MAX(window.from_ns, lane->start_ns));
	for (; slice && slice <= &arrlast(lane->slices) && slice->start_ns < window.to_ns;
	     slice++) {
		uint64_t start_ns = MAX(slice->start_ns, window.from_ns);
		uint64_t end_ns = MIN(slice_end_ns(lane, slice), window.to_ns);
		if (slice->waker || end_ns <= start_ns)
			continue;
		if (slice->state == STATE_RUNNABLE) {
			effort.runnable_ns += end_ns - start_ns;
			continue;
		}
		double ns = saved_ns(savings, thread, slice, start_ns, end_ns);
		effort.saved_ns += ns;
		if (slice->state == STATE_RUNNING) {
			effort.running_ns += end_ns - start_ns;
			effort.saved_running_ns += ns;
		}
	}
	return effort;
}

enum wait_kind likely_kind(const struct savings *savings, thread_id thread,
			   const struct lane_slice *slice)
{
	const struct sample *sample = slice_sample(&savings->timeline->lanes[thread], slice);
	return sample ? sample->kind : slice->is_join ? KIND_CHILD : savings->habits[thread].kind;
}
