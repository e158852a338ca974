#include "render/text/caveats.h"

#include <math.h>
#include <string.h>

#include "analysis/profile/coverage.h"
#include "base/containers.h"
#include "base/text.h"
#include "render/text/advice.h"
#include "render/text/figures.h"

#define NEARLY_ALL 0.97
#define LARGE_STEAL 0.05

char *describe_incomplete(const struct recording *recording)
{
	struct figure length = figure_time(recording->end_ns - recording->start_ns);
	if (recording->damaged_bytes)
		return xasprintf("is damaged: %s could not be read",
				 figure_bytes(recording->damaged_bytes).text);
	uint64_t dropped_ns = recording->first_chunk.earlier_ns;
	if (recording->in_progress)
		return xasprintf("is still being recorded: this is its %s %s",
				 dropped_ns ? "latest" : "first", length.text);
	if (!recording->complete)
		return xasprintf(
			"is incomplete: it was cut short after %s",
			figure_time(dropped_ns + recording->end_ns - recording->start_ns).text);
	return NULL;
}

static void add_option(char **text, const char *option, const char *value)
{
	phrase_add(text, "%s--%s %s", **text ? " " : "", option, value);
}

char *describe_filter(const struct filter *filter)
{
	char *text = xstrdup("");
	array_each(thread, filter->threads)
		add_option(&text, "thread", *thread);
	array_each(host, filter->hosts)
		add_option(&text, "host", *host);
	array_each(pid, filter->pids)
		add_option(&text, "pid", figure_of("%u", *pid).text);
	for (int state = 0; state < STATE_COUNT; state++)
		if (filter->states >> state & 1)
			add_option(&text, "state", thread_state_name(state));
	for (int kind = 0; kind < KIND_COUNT; kind++)
		if (filter->kinds >> kind & 1)
			add_option(&text, "kind", wait_kind_name(kind));
	array_each(object, filter->objects)
		add_option(&text, "object", *object);
	array_each(function, filter->functions)
		add_option(&text, "function", *function);
	if (filter->min_wait_ns)
		add_option(&text, "min-wait", figure_time(filter->min_wait_ns).text);
	array_each(id, filter->requests)
		add_option(&text, "request", figure_of("%llu", (unsigned long long)*id).text);
	if (filter->slower_than_ns)
		add_option(&text, "slower-than", figure_time(filter->slower_than_ns).text);
	return text;
}

static void list_losses(const struct profile *profile, const struct coverage *coverage,
			char ***caveats)
{
	if (profile->lost_samples > 0)
		arrput(*caveats, xasprintf("%s lost, shown as [lost] (%s).%s A larger --buffer or "
					   "a lower -F loses fewer.",
					   figure_count(ceil(profile->lost_samples), "sample was",
							"samples were")
						   .text,
					   figure_time(coverage->gap_ns[GAP_LOST]).text,
					   profile->recording->lost_threads
						   ? ""
						   : " The threads' totals are not affected."));
	if (profile->recording->lost_threads)
		arrput(*caveats,
		       xasprintf("The totals of %s are short or missing.",
				 figure_count(profile->recording->lost_threads, "thread", "threads")
					 .text));
	if (profile->unchecked_ns > (1 - NEARLY_ALL) * times_total_ns(&profile->times))
		arrput(*caveats,
		       xasprintf("Another %s has no stack, so it may match the filter too.",
				 figure_time(profile->unchecked_ns).text));
}

static void list_coverage(const struct profile *profile, const struct coverage *coverage,
			  bool always, char ***caveats)
{
	double whole_ns = coverage->end_ns[STACK_WHOLE];
	/* Idle threads can hide that most of the work has no stack. */
	bool is_short = whole_ns < NEARLY_ALL * coverage->expected_ns ||
			coverage->truncated_running_ns > (1 - NEARLY_ALL) * coverage->running_ns;
	if (coverage->expected_ns <= 0 || !(always || is_short))
		return;
	struct figure whole = figure_percent(whole_ns, coverage->expected_ns);
	double lost_ns = coverage->gap_ns[GAP_LOST], unsampled_ns = coverage->gap_ns[GAP_UNSAMPLED];
	/* Worth a word only where it is worse than the first figure lets on. */
	struct figure running = { 0 };
	if (coverage->truncated_running_ns * coverage->expected_ns >
	    1.5 * coverage->truncated_ns * coverage->running_ns)
		running = figure_of(
			" in %s of the running time,",
			figure_percent(coverage->truncated_running_ns, coverage->running_ns).text);
	if (coverage->truncated_ns > MAX(lost_ns, unsampled_ns))
		arrput(*caveats, xasprintf("%s of the time has a whole stack. Stacks are "
					   "[truncated]%s mainly because %s.",
					   whole.text, running.text,
					   advise_on_stacks(profile, coverage->main_reason)));
	else if (is_short && unsampled_ns > lost_ns)
		arrput(*caveats, xasprintf("%s of the time has a whole stack. %s.", whole.text,
					   advise_on_stacks(profile, STACK_WHOLE)));
	else
		arrput(*caveats, xasprintf("%s of the time has a whole stack.", whole.text));
}

static void list_blind_spots(const struct profile *profile, char ***caveats)
{
	const struct dictionary *dictionary = profile->dictionary;
	process_id culprits[BLIND_COUNT];
	find_blind_spots(profile, culprits);
	for (int spot = 0; spot < BLIND_COUNT; spot++) {
		if (!culprits[spot])
			continue;
		string_id path = dictionary->processes[culprits[spot]].executable;
		AUTO_FREE char *program =
			text_printable(basename(dictionary_text(dictionary, path)));
		arrput(*caveats, xasprintf("%s %s", path ? program : "A program",
					   advise_on_blind_spot(spot)));
	}
}

static void list_conditions(const struct recording *recording, char ***caveats)
{
	double cpu_ns =
		(double)(recording->end_ns - recording->start_ns) * recording->first_chunk.cpus;
	/* The kernel reports steal in ticks of up to 10 ms, so a little of it proves nothing. */
	if (cpu_ns > 0 && recording->steal_ns > MAX(LARGE_STEAL * cpu_ns, 30e6))
		arrput(*caveats,
		       xasprintf("A hypervisor took %s of this machine's CPU time (%s). What it "
				 "took from a running thread counts as running.",
				 figure_percent(recording->steal_ns, cpu_ns).text,
				 figure_time(recording->steal_ns).text));
	array_each(note, recording->notes)
		arrput(*caveats, xstrdup(dictionary_text(&recording->dictionary, *note)));
}

void print_caveats(const struct screen *screen, const struct profile *profile, bool with_coverage)
{
	AUTO_ARRAY char **caveats = NULL;
	struct coverage coverage = profile_coverage(profile);
	list_losses(profile, &coverage, &caveats);
	list_coverage(profile, &coverage, with_coverage, &caveats);
	list_blind_spots(profile, &caveats);
	list_conditions(profile->recording, &caveats);
	if (caveats)
		fputc('\n', screen->out);
	array_each(caveat, caveats) {
		for (char *rest = *caveat; rest;)
			screen_paragraph(screen, INK_YELLOW, "%s", strsep(&rest, "\n"));
		free(*caveat);
	}
}
