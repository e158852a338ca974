#include "experiment/verdict.h"

#include "base/clock.h"
#include "base/containers.h"
#include "experiment/logs.h"
#include "experiment/results.h"
#include "render/table/json.h"
#include "render/text/caveats.h"
#include "render/text/figures.h"

/* Clients fail when their server closes its sockets, which is a moment before it has exited. */
#define LAST_MOMENT_NS (100 * NS_PER_MS)

struct judging {
	const struct trial *trial;
	const char *target_log, *hooks_log;
	struct recording *recording; /* or NULL */
	json_t *run;
};

/* The first reason stands. */
static void fail(const struct judging *judging, const char *log, const char *reason)
{
	AUTO_FREE char *text = log_explain(reason, log);
	if (json_is_null(json_object_get(judging->run, "failed")))
		json_object_set_new(judging->run, "failed", json_text(text));
}

static void warn(const struct judging *judging, const char *warning)
{
	if (warning)
		json_array_append_new(json_object_get(judging->run, "warnings"),
				      json_text(warning));
}

char *describe_stragglers(struct ending ending, uint64_t grace_ns)
{
	if (ending.survivors)
		return xasprintf("%s could not be ended",
				 figure_count(ending.survivors, "process", "processes").text);
	if (!ending.killed || !grace_ns)
		return NULL;
	return xasprintf("%s outlasted SIGTERM by %s, and got SIGKILL; see --grace",
			 figure_count(ending.killed, "process", "processes").text,
			 figure_time(grace_ns).text);
}

static void judge_target(const struct judging *judging)
{
	const struct outcome *outcome = judging->trial->outcome;
	const struct recording *recording = judging->recording;
	bool has_exited = recording && recording->closing.exited;
	int status = has_exited ? (int)recording->closing.exit_status : outcome->recorder_status;
	if (status && !(has_exited && judging->trial->plan->ignores_failure))
		fail(judging, judging->target_log,
		     figure_of("the %s exited with %d", has_exited ? "command" : "recorder", status)
			     .text);
	if (*outcome->failure)
		fail(judging, outcome->is_hooks_fault ? judging->hooks_log : "", outcome->failure);
}

/* One that succeeds near the end has done its work. Where the load sets the end, any one has. */
static bool died_early(const struct judging *judging, const struct child *generator)
{
	const struct outcome *outcome = judging->trial->outcome;
	uint64_t end_ns = MIN(judging->recording->end_ns, outcome->stop_ns);
	if (!generator->exit_ns || generator->exit_ns > outcome->stop_ns)
		return false;
	if (judging->trial->plan->until_load_exits)
		return generator->status;
	uint64_t tenth_ns = (end_ns - MIN(outcome->load_ns, end_ns)) / 10;
	return generator->exit_ns + MAX(LAST_MOMENT_NS, generator->status ? 0 : tenth_ns) < end_ns;
}

static void judge_load(const struct judging *judging)
{
	const struct trial *trial = judging->trial;
	const struct child *generators = trial->outcome->generators, *first = NULL;
	unsigned count = trial->cell->generators, early = 0;
	if (count && !trial->outcome->load_ns) {
		warn(judging, "the command exited before the load could start");
		return;
	}
	for (const struct child *one = generators; one < generators + count; one++) {
		if (!died_early(judging, one))
			continue;
		early++;
		first = first && first->exit_ns <= one->exit_ns ? first : one;
	}
	if (!first)
		return;
	uint64_t lived_ns = first->exit_ns - MIN(trial->outcome->load_ns, first->exit_ns);
	AUTO_FREE char *what =
		xasprintf("%u of %s died early: number %td exited with %d after %s", early,
			  figure_count(count, "load generator", "load generators").text,
			  first - generators + 1, first->status, figure_time(lived_ns).text);
	AUTO_FREE char *warning = log_explain(what, first->status ? judging->hooks_log : "");
	/* Less work was done, so it would pass for a fast run. */
	if (trial->plan->until_load_exits && !trial->plan->ignores_failure)
		fail(judging, "", warning);
	else
		warn(judging, warning);
}

void judge_run(const struct trial *trial, const char *target_log, const char *hooks_log,
	       json_t *run)
{
	AUTO(recording_cleanup) struct recording *recording = NULL;
	AUTO_ERROR struct error *error = recording_open(trial->recording_path, &recording);
	error = error ?: results_measure_run(run, recording);
	struct judging judging = { trial, target_log, hooks_log, recording, run };
	judge_target(&judging);
	AUTO_FREE char *incomplete = error ? NULL : describe_incomplete(recording);
	AUTO_FREE char *flaw = incomplete ? xasprintf("the recording %s", incomplete) : NULL;
	if (error || flaw)
		fail(&judging, target_log, error ? error->message : flaw);
	if (json_is_null(json_object_get(run, "failed")))
		judge_load(&judging);
	AUTO_FREE char *ending = describe_stragglers(trial->outcome->ending, trial->cell->grace_ns);
	warn(&judging, ending);
}
