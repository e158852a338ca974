#include "experiment/sweep.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "experiment/keeper.h"
#include "experiment/logs.h"
#include "experiment/results.h"
#include "experiment/verdict.h"
#include "recording/output_file.h"
#include "render/table/json.h"
#include "render/text/figures.h"

#define LOOK_MS 250

struct sweep {
	const struct plan *plan;
	const struct sweep_watcher *watcher;
	json_t *results;
	struct sweep_status status;
	enum urgency urgency;
	int null;

	struct keeper stage_keeper; /* with no pid between stages */
	struct stage *stage;
	unsigned stages; /* begun so far */
	char *stage_log_path;
	int stage_log;

	struct cell_progress {
		unsigned runs;
		unsigned warm_stage; /* the one in which it had its warm-ups */
	} * cells;
};

/* In shared memory. */
struct stage {
	const struct cell *cell;
	struct streams streams;
	struct child setup, cleanup;
	struct ending ending;
};

static void run_hook(struct keeping *keeping, const struct stage *stage, enum hook hook,
		     struct child *child, const bool *must_leave)
{
	if (!stage->cell->hooks[hook] || *must_leave)
		return;
	keeping_start_hook(keeping, stage->cell->hooks[hook], stage->streams, child);
	while (!child->exit_ns && !*must_leave)
		keeping_wait(keeping, UINT64_MAX);
}

/* A keeper's work, for a struct stage. It reports once --setup has exited. */
static void conduct_stage(struct keeping *keeping, void *context)
{
	struct stage *stage = context;
	run_hook(keeping, stage, HOOK_SETUP, &stage->setup, &keeping->must_stop);
	if (stage->setup.pid && !stage->setup.exit_ns) /* it must not run beside --cleanup */
		keeping_end_all(keeping, 0, stage->cell->grace_ns);
	keeping_report(keeping);
	while (!keeping->must_stop)
		keeping_wait(keeping, UINT64_MAX);
	run_hook(keeping, stage, HOOK_CLEANUP, &stage->cleanup, &keeping->must_hurry);
	stage->ending = keeping_end_all(keeping, 0, stage->cell->grace_ns);
}

static bool must_stop(struct sweep *sweep)
{
	sweep->urgency = sweep->watcher->look(sweep->watcher->context, &sweep->status);
	return sweep->urgency != URGENCY_NONE;
}

/* Until it reports, which gives true, or ends. */
static bool await_keeper(struct sweep *sweep, const struct keeper *keeper)
{
	struct pollfd fds[] = { { keeper->line, POLLIN, 0 }, { sweep->watcher->fd, POLLIN, 0 } };
	do {
		if (must_stop(sweep))
			keeper_ask_to_stop(keeper);
		if (sweep->urgency == URGENCY_HURRY)
			kill(keeper->pid, HURRY_SIGNAL);
	} while (poll(fds, COUNT_OF(fds), LOOK_MS) <= 0 || !fds[0].revents);
	return read(keeper->line, &(char){ 0 }, 1) == 1;
}

static struct error *end_stage(struct sweep *sweep)
{
	const struct stage *stage = sweep->stage;
	if (!sweep->stage_keeper.pid)
		return NULL;
	sweep->status.activity = ACTIVITY_CLEANUP;
	keeper_ask_to_stop(&sweep->stage_keeper);
	await_keeper(sweep, &sweep->stage_keeper);
	TRY(keeper_reap(&sweep->stage_keeper));
	if (sweep->urgency == URGENCY_HURRY)
		return NULL;
	AUTO_FREE char *failure =
		log_explain(figure_of("--cleanup exited with %d", stage->cleanup.status).text,
			    sweep->stage_log_path);
	AUTO_FREE char *ending = describe_stragglers(stage->ending, stage->cell->grace_ns);
	if (stage->cleanup.status)
		sweep->watcher->warn(sweep->watcher->context, failure);
	if (ending)
		sweep->watcher->warn(sweep->watcher->context, ending);
	return NULL;
}

/* Another cell's setup may have undone this one's, as a build with other flags does. */
static struct error *set_stage(struct sweep *sweep, const struct cell *cell)
{
	if (sweep->stage_keeper.pid && cells_share_setup(sweep->stage->cell, cell))
		return NULL;
	TRY(end_stage(sweep));
	sweep->status.cell = cell;
	sweep->status.activity = ACTIVITY_SETUP;
	if (must_stop(sweep))
		return NULL;
	sweep->stages++;
	*sweep->stage =
		(struct stage){ .cell = cell,
				.streams = { sweep->null, sweep->stage_log, sweep->stage_log } };
	TRY(keeper_start(&sweep->stage_keeper, conduct_stage, sweep->stage));
	if (!await_keeper(sweep, &sweep->stage_keeper))
		return keeper_reap(&sweep->stage_keeper);
	if (!sweep->stage->setup.status || sweep->urgency)
		return NULL;
	AUTO_FREE char *what = xasprintf("--setup exited with %d%s%s", sweep->stage->setup.status,
					 *cell->name ? " for " : "", cell->name);
	AUTO_FREE char *failure = log_explain(what, sweep->stage_log_path);
	return error_new("%s", failure);
}

/* The file of the run in progress that has this ending. */
static char *run_path(const struct sweep *sweep, const char *ending)
{
	const struct sweep_status *status = &sweep->status;
	const char *kind = status->activity == ACTIVITY_RUN ? "run" : "warmup";
	return plan_path(sweep->plan, status->cell->name,
			 figure_of("%s-%u.%s", kind, status->number, ending).text);
}

static void set_path(const struct sweep *sweep, json_t *run, const char *key, const char *path)
{
	if (access(path, F_OK) == 0)
		json_object_set_new(run, key, json_text(path + strlen(sweep->plan->folder) + 1));
}

/* Only here does a recording get a name that `dwell diff` takes. */
static struct error *keep_run(struct sweep *sweep, const struct trial *trial, const char *log,
			      const char *hooks_log)
{
	struct sweep_status *status = &sweep->status;
	bool is_warmup = status->activity == ACTIVITY_WARMUP;
	json_auto_t *run = results_create_run(status->number, status->done + 1);
	judge_run(trial, log, hooks_log, run);
	bool has_failed = !json_is_null(json_object_get(run, "failed"));
	AUTO_FREE char *path = run_path(sweep, has_failed ? "failed.rec" : "rec");
	if (is_warmup) {
		unlink(trial->recording_path);
		unlink(log);
		unlink(hooks_log);
	} else if (rename(trial->recording_path, path) < 0 && !(has_failed && errno == ENOENT)) {
		return error_errno(errno, "cannot create %s", path);
	} else {
		set_path(sweep, run, "path", path);
		set_path(sweep, run, "log", log);
		results_add_run(sweep->results, status->cell - sweep->plan->cells, run);
		status->done++;
	}
	sweep->watcher->ran(sweep->watcher->context, status, run);
	return NULL;
}

static struct error *conduct(struct sweep *sweep, struct trial *trial)
{
	AUTO_FREE char *log_path = run_path(sweep, "log"),
		       *hooks_path = run_path(sweep, "hooks.log");
	AUTO_CLOSE int log = -1, hooks = -1;
	TRY(log_create(sweep->plan, log_path, &log));
	TRY(log_create(sweep->plan, hooks_path, &hooks));
	trial->target_streams = (struct streams){ -1, log, log };
	trial->hook_streams = (struct streams){ sweep->null, hooks, hooks };
	/* A generator such as `yes` would fill the disk. */
	trial->load_streams = (struct streams){ sweep->null, hooks < 0 ? -1 : sweep->null, hooks };
	struct keeper keeper = { 0 };
	TRY(keeper_start(&keeper, conduct_trial, trial));
	await_keeper(sweep, &keeper);
	TRY(keeper_reap(&keeper));
	log_tidy(log_path);
	log_tidy(hooks_path);
	return trial->outcome->is_interrupted ? NULL : keep_run(sweep, trial, log_path, hooks_path);
}

static struct error *run_once(struct sweep *sweep, enum activity activity, unsigned number)
{
	const struct cell *cell = sweep->status.cell;
	sweep->status.activity = activity;
	sweep->status.number = number;
	if (must_stop(sweep))
		return NULL;
	AUTO_FREE char *path = run_path(sweep, "partial");
	struct trial trial = { .plan = sweep->plan, .cell = cell, .recording_path = path };
	size_t size = sizeof *trial.outcome + cell->generators * sizeof(struct child);
	TRY(shared_create(size, (void **)&trial.outcome));
	struct error *error = conduct(sweep, &trial);
	shared_destroy(trial.outcome, size);
	return error;
}

static struct error *create_cell_folder(const struct plan *plan, const struct cell *cell)
{
	AUTO_FREE char *path = plan_path(plan, cell->name, "");
	AUTO_CLOSE int folder =
		mkdir(path, 0700) < 0 ? -1
				      : open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (folder < 0)
		return error_errno(errno, "cannot create %s", path);
	give_to_sudo_user(folder);
	return NULL;
}

static struct error *run_cell(struct sweep *sweep, size_t index)
{
	const struct cell *cell = &sweep->plan->cells[index];
	struct cell_progress *progress = &sweep->cells[index];
	TRY(set_stage(sweep, cell));
	sweep->status.cell = cell;
	if (*cell->name && !progress->runs && !sweep->urgency)
		TRY(create_cell_folder(sweep->plan, cell));
	for (unsigned i = 0; progress->warm_stage != sweep->stages && i < cell->warmups; i++)
		TRY(run_once(sweep, ACTIVITY_WARMUP, i + 1));
	progress->warm_stage = sweep->stages;
	return run_once(sweep, ACTIVITY_RUN, ++progress->runs);
}

struct error *sweep_run(const struct plan *plan, const struct sweep_watcher *watcher,
			json_t *results)
{
	AUTO_ARRAY size_t *schedule = plan_schedule(plan);
	AUTO_FREE struct cell_progress *cells = xcalloc(arrlenu(plan->cells), sizeof *cells);
	AUTO_FREE char *log_path = plan_path(plan, "", "setup.log");
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC), log = -1;
	if (null < 0)
		return error_errno(errno, "cannot open /dev/null");
	TRY(log_create(plan, log_path, &log));
	struct sweep sweep = { .plan = plan,
			       .watcher = watcher,
			       .results = results,
			       .status.total = arrlenu(schedule),
			       .null = null,
			       .stage_log_path = log_path,
			       .stage_log = log,
			       .cells = cells };
	struct error *error = shared_create(sizeof *sweep.stage, (void **)&sweep.stage);
	for (size_t i = 0; i < arrlenu(schedule) && !error && !sweep.urgency; i++)
		error = run_cell(&sweep, schedule[i]);
	AUTO_ERROR struct error *late = end_stage(&sweep);
	shared_destroy(sweep.stage, sizeof *sweep.stage);
	log_tidy(log_path);
	json_object_set_new(results, "interrupted",
			    json_boolean(sweep.status.done < sweep.status.total));
	return error ?: TAKE(late);
}
