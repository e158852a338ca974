#include <fcntl.h>
#include <math.h>

#include "base/clock.h"
#include "base/containers.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/read/reading.h"
#include "cli/sweep/sweep_options.h"
#include "cli/sweep/sweep_output.h"
#include "experiment/results.h"
#include "experiment/sweep.h"
#include "recorder/secrets.h"
#include "render/text/figures.h"
#include "target/interruptions.h"
#include "target/proc.h"

/* `timeout` signals its child and then its group, which is one request. */
#define ECHO_NS (500 * NS_PER_MS)
/* Saving the results as they grow takes at most one part in so many of the time. */
#define SAVING_SHARE 20

struct watch {
	const struct sweep_options *options;
	json_t *results;
	struct interruptions interruptions;
	enum urgency urgency;
	int signal; /* the first */
	uint64_t start_ns, signal_ns, next_save_ns;
	uint64_t pace_ns; /* for each run so far */
	size_t done, failed;
	bool is_drawn;
};

static void erase(struct watch *watch)
{
	if (watch->is_drawn)
		fputs("\r\033[K", stderr);
	watch->is_drawn = false;
}

/* "run 3 of mode=split". The caller frees it. */
static char *describe_activity(const struct sweep_status *status)
{
	static const char *const names[] = { "setup", "warm-up", "run", "cleanup" };
	bool is_run = status->activity == ACTIVITY_RUN || status->activity == ACTIVITY_WARMUP;
	if (!is_run)
		return xstrdup(names[status->activity]);
	return xasprintf("%s %u%s%s", names[status->activity], status->number,
			 *status->cell->name ? " of " : "", status->cell->name);
}

static void draw(struct watch *watch, const struct sweep_status *status)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	if (watch->options->quiet || watch->options->plan.shows_output ||
	    (foreground < 0 ? !isatty(STDERR_FILENO) : foreground != getpgrp()))
		return;
	double left_s = ceil((double)watch->pace_ns * (status->total - status->done) / NS_PER_S);
	AUTO_FREE char *activity = describe_activity(status);
	AUTO_FREE char *line =
		xasprintf("%zu of %zu runs done%s. Now: %s", status->done, status->total,
			  left_s ? figure_of(", about %.0f s left", left_s).text : "", activity);
	struct screen screen = screen_of(stderr);
	AUTO_FREE char *fitted = screen_fit(&screen, line, screen.width - 1, false);
	fprintf(stderr, "\r%s\033[K", fitted);
	watch->is_drawn = true;
}

static enum urgency look(void *context, const struct sweep_status *status)
{
	struct watch *watch = context;
	for (int signal; (signal = interruptions_next(&watch->interruptions, NULL));) {
		if (!watch->urgency) {
			watch->urgency = URGENCY_STOP;
			watch->signal = signal;
			watch->signal_ns = monotonic_ns();
			erase(watch);
			if (!watch->options->quiet)
				say("Stopping. Another Ctrl-C kills what is left, and skips "
				    "--cleanup.");
		} else if (monotonic_ns() > watch->signal_ns + ECHO_NS) {
			watch->urgency = URGENCY_HURRY;
		}
	}
	if (!watch->urgency)
		draw(watch, status);
	return watch->urgency;
}

static void warn(void *context, const char *warning)
{
	erase(context);
	say("warning: %s", warning);
}

/* So that a sweep that is killed has its results too. */
static void save_now_and_then(struct watch *watch)
{
	uint64_t now_ns = monotonic_ns();
	if (now_ns < watch->next_save_ns)
		return;
	error_destroy(save_results(&watch->options->plan, watch->results)); /* the last one tells */
	watch->next_save_ns = now_ns + SAVING_SHARE * (monotonic_ns() - now_ns);
}

static void ran(void *context, const struct sweep_status *status, const json_t *run)
{
	struct watch *watch = context;
	AUTO_FREE char *activity = describe_activity(status);
	const char *failure = json_string_value(json_object_get(run, "failed"));
	const json_t *warnings = json_object_get(run, "warnings");
	erase(watch);
	if (failure)
		say("%s failed: %s", activity, failure);
	for (size_t i = 0; i < json_array_size(warnings); i++)
		say("warning: %s: %s", activity, json_string_value(json_array_get(warnings, i)));
	if (status->activity != ACTIVITY_RUN)
		return;
	watch->done = status->done;
	watch->failed += !!failure;
	watch->pace_ns = (monotonic_ns() - watch->start_ns) / status->done;
	save_now_and_then(watch);
}

static struct error *begin(struct watch *watch)
{
	const struct plan *plan = &watch->options->plan;
	/* Our own files must not become a child's stdin, stdout or stderr. */
	int fd;
	do
		fd = open("/dev/null", O_RDWR);
	while (fd >= 0 && fd <= STDERR_FILENO);
	cleanup_close(&fd);
	TRY(proc_check_namespace());
	TRY(interruptions_init(&watch->interruptions, NULL));
	TRY(claim_outputs(watch->options));
	TRY(save_results(plan, watch->results));
	double runs = 0;
	array_each(cell, plan->cells)
		runs += cell->runs;
	if (!watch->options->quiet)
		say("%s of %s, in the order of --seed %u.", figure_count(runs, "run", "runs").text,
		    figure_count(arrlen(plan->cells), "cell", "cells").text, plan->seed);
	return NULL;
}

/* Returns the exit status. */
static int sweep(struct watch *watch)
{
	const struct sweep_watcher watcher = { watch, watch->interruptions.fd, look, ran, warn };
	struct error *error = sweep_run(&watch->options->plan, &watcher, watch->results);
	erase(watch);
	int status = error ? fail_with(EXIT_FAILURE, error) : EXIT_SUCCESS;
	error = publish_results(watch->options, watch->results);
	status = error ? fail_with(EXIT_FAILURE, error) : status;
	struct figure done = figure_count(watch->done, "run", "runs");
	if (watch->failed)
		say("%zu of %s failed, and the figures leave %s out.", watch->failed, done.text,
		    watch->failed == 1 ? "it" : "them");
	if (watch->signal)
		say("Interrupted after %s.", done.text);
	return watch->signal ? 128 + watch->signal : watch->failed ? EXIT_FAILURE : status;
}

/* They hold as much of the command as a recording does. */
static json_t *create_results(const struct sweep_options *options)
{
	AUTO_ARRAY char **typed = NULL;
	for (char *const *word = options->plan.command; word && *word; word++)
		if (!typed || !passed_options_have(&options->passed, "no-args"))
			arrput(typed, *word);
	if (passed_options_have(&options->passed, "args"))
		return results_create(&options->plan, typed);
	AUTO(redacted_words_cleanup)
	char **kept = redact_words((const char *const *)typed, arrlenu(typed), 0);
	return results_create(&options->plan, kept);
}

int sweep_main(int argc, char **argv)
{
	struct sweep_options options;
	parse_sweep_options(argc, argv, &options);
	fill_cells(&options);
	json_auto_t *results = create_results(&options);
	struct watch watch = { .options = &options,
			       .results = results,
			       .interruptions.fd = -1,
			       .start_ns = monotonic_ns() };
	struct error *error = begin(&watch);
	int status = error ? fail_with(EXIT_FAILURE, error) : sweep(&watch);
	interruptions_deinit(&watch.interruptions);
	passed_options_deinit(&options.passed);
	plan_deinit(&options.plan);
	return status;
}
