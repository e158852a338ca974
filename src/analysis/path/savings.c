#include "analysis/path/savings.h"

#include <string.h>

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
	double all_ns[STATE_COUNT] = { 0 }, cut_ns[STATE_COUNT] = { 0 }, lock_ns = 0;
	array_each(sighting, lane->sightings) {
		const struct sample *sample = &sighting->sample;
		double ns = sighting_mix_ns(sighting, has_spare[sample->state]);
		all_ns[sample->state] += ns;
		cut_ns[sample->state] += ns * share_of(savings, sample);
		lock_ns += sample->kind == KIND_LOCK ? ns : 0;
	}
	struct habits habits = { .waits_for_locks = lock_ns > all_ns[STATE_BLOCKED] / 2 };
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
	return a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu) : COMPARE(a->start_ns, b->start_ns);
}

static void list_cpu_savings(struct savings *savings)
{
	for (thread_id id = 0; id < savings->timeline->lane_count; id++) {
		const struct lane *lane = &savings->timeline->lanes[id];
		array_each(slice, lane->slices) {
			if (slice->state != STATE_RUNNING)
				continue;
			uint64_t end_ns = slice_end_ns(lane, slice);
			struct cpu_saving saving = { slice->start_ns, end_ns,
						     saved_running_ns(savings, id, slice->start_ns,
								      end_ns),
						     .cpu = slice->cpu };
			if (saving.ns > 0)
				arrput(savings->on_cpus, saving);
		}
	}
	array_sort(savings->on_cpus, compare_cpu_savings);
	for (size_t i = 1; i < arrlenu(savings->on_cpus); i++) {
		const struct cpu_saving *before = &savings->on_cpus[i - 1];
		if (before->cpu == savings->on_cpus[i].cpu)
			savings->on_cpus[i].before_ns = before->before_ns + before->ns;
	}
}

static double saved_on_cpu_ns(const struct savings *savings, uint32_t cpu, uint64_t until_ns)
{
	struct cpu_saving wanted = { .cpu = cpu, .start_ns = until_ns };
	size_t low = 0, high = arrlenu(savings->on_cpus);
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (compare_cpu_savings(&savings->on_cpus[middle], &wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || savings->on_cpus[low - 1].cpu != cpu)
		return 0;
	const struct cpu_saving *last = &savings->on_cpus[low - 1];
	return last->before_ns + last->ns * (MIN(until_ns, last->end_ns) - last->start_ns) /
					 (last->end_ns - last->start_ns);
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
	double others_ns = saved_on_cpu_ns(savings, slice->cpu, end_ns) -
			   saved_on_cpu_ns(savings, slice->cpu, start_ns);
	return MAX(slice->is_preemption ? own_ns : 0, MIN(others_ns, ns));
}

bool is_lock_wait(const struct savings *savings, thread_id thread, const struct lane_slice *slice)
{
	const struct sample *sample = slice_sample(&savings->timeline->lanes[thread], slice);
	return sample ? sample->kind == KIND_LOCK
		      : !slice->is_join && savings->habits[thread].waits_for_locks;
}
