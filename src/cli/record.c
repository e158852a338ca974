#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/interruptions.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "cli/record_options.h"
#include "cli/summary.h"
#include "cli/symbolize.h"
#include "recording/output_file.h"
#include "target/cgroup.h"
#include "target/lookup.h"
#include "target/proc.h"

/* A signal that ends dwell often ends the command too, which then belongs in the recording. */
#define GRACE_NS (300 * NS_PER_MS)
#define SURVIVORS_NAMED 5

struct run {
	struct record_options options;
	struct command command;
	struct interruptions interruptions;
	struct output_file output;
	struct recorder *recorder;
	pid_t *pids;
	char *cgroup_folder;
	const char **title;
	int exec_status; /* if the command could not be run */
};

static struct error *choose_target(struct run *run)
{
	const struct record_options *options = &run->options;
	struct capture_options *capture = &run->options.recorder.capture;
	if (options->attach) {
		capture->target = TARGET_PROCESSES;
		arrput(run->title, "-p");
		array_each(word, options->attach) {
			TRY(find_processes(*word, &run->pids));
			arrput(run->title, *word);
		}
	} else if (options->cgroup) {
		capture->target = TARGET_CGROUP;
		TRY(find_cgroup(options->cgroup, &run->cgroup_folder));
		arrput(run->title, "--cgroup");
		arrput(run->title, options->cgroup);
	} else if (options->container) {
		capture->target = TARGET_CGROUP;
		TRY(find_container(options->container, &run->cgroup_folder));
		arrput(run->title, "--container");
		arrput(run->title, options->container);
	} else if (options->all) {
		capture->target = TARGET_ALL;
		arrput(run->title, "--all");
	} else {
		capture->target = TARGET_COMMAND;
		arrput(run->pids, run->command.pid);
		for (char **word = options->command; *word; word++)
			if (capture->arguments || word == options->command)
				arrput(run->title, *word);
	}
	capture->cgroup_folder = run->cgroup_folder;
	capture->own_child = run->interruptions.witness.pid;
	capture->may_stop_threads =
		may_stop_threads(&options->stacks, capture->target == TARGET_COMMAND);
	capture->insists_on_stops = options->stacks.ptrace == PTRACE_ALWAYS;
	capture->stack_limit_bytes = options->stacks.limit_bytes;
	capture->workers = options->stacks.workers;
	capture->pids = run->pids;
	capture->pid_count = arrlenu(run->pids);
	run->options.recorder.title = run->title;
	run->options.recorder.title_words = arrlenu(run->title);
	return NULL;
}

/* Keeps our own files out of a closed stdin, stdout or stderr. The command finds them closed. */
static void fill_standard_descriptors(void)
{
	int fd;
	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	cleanup_close(&fd);
}

static void raise_file_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static struct error *prepare(struct run *run)
{
	struct record_options *options = &run->options;
	fill_standard_descriptors();
	TRY(proc_check_namespace());
	if (options->command)
		TRY(command_init(&run->command, options->command));
	raise_file_limit();
	TRY(interruptions_init(&run->interruptions, options->command ? &run->command : NULL));
	TRY(choose_target(run));
	TRY(output_file_init(&run->output, options->output_path));
	options->recorder.output = &run->output;
	return recorder_create(&options->recorder, &run->recorder);
}

static struct error *begin(struct run *run)
{
	TRY(recorder_start(run->recorder));
	if (run->options.attach && !recorder_status(run->recorder).threads)
		return error_new("%s exited before dwell could attach", run->options.attach[0]);
	struct error *error = run->options.command ? command_release(&run->command) : NULL;
	if (error)
		run->exec_status = error->errnum == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	return error ?: output_file_place(&run->output);
}

static bool target_has_ended(struct run *run)
{
	if (run->options.command)
		return command_poll(&run->command);
	return run->options.attach && !recorder_status(run->recorder).threads;
}

static struct error *record(struct run *run)
{
	const struct record_options *options = &run->options;
	AUTO(progress_erase) struct progress progress; /* erased last, since that may block */
	progress_init(&progress, !options->quiet, options->command, options->output_path);
	TRY(begin(run));

	uint64_t start_ns = recorder_status(run->recorder).start_ns;
	uint64_t deadline_ns = options->duration_ns ? start_ns + options->duration_ns : UINT64_MAX;
	while (!target_has_ended(run) && monotonic_ns() < deadline_ns) {
		TRY(recorder_step(run->recorder, run->interruptions.fd, deadline_ns));
		interruptions_take(&run->interruptions);
		if (run->interruptions.last)
			deadline_ns = MIN(deadline_ns,
					  monotonic_ns() + (options->command ? GRACE_NS : 0));
		struct recorder_status status = recorder_status(run->recorder);
		progress_update(&progress, &status);
	}
	struct closing closing = { run->command.has_exited, run->command.exit_status };
	TRY(recorder_finish(run->recorder, &closing));
	return output_file_restore(&run->output);
}

static void name_survivors(const struct survivor *survivors)
{
	size_t count = arrlenu(survivors);
	if (!count)
		return;
	AUTO_FREE char *list = xstrdup("");
	for (size_t i = 0; i < MIN(count, SURVIVORS_NAMED); i++) {
		AUTO_FREE char *before = list, *name = text_printable(survivors[i].name);
		list = xasprintf("%s%s%s (%d)", before, i ? ", " : "", name, survivors[i].pid);
	}
	say("The command left %zu process%s running: %s%s\nTo record on: dwell record -p %d", count,
	    count == 1 ? "" : "es", list, count > SURVIVORS_NAMED ? ", ..." : "", survivors[0].pid);
}

/* The recording is safe by now, so a summary that cannot be shown changes no exit status. */
static void conclude(struct run *run, bool is_readable)
{
	struct error *error = NULL;
	if (is_readable && recorder_awaits_jitdumps(run->recorder))
		name_from_finished_jitdumps(run->options.output_path);
	if (!run->options.quiet && is_readable)
		error = print_summary(run->options.output_path, stderr);
	if (error)
		fail_with(0, error);
	if (run->options.recorder.capture.target == TARGET_COMMAND && run->command.has_exited)
		name_survivors(recorder_survivors(run->recorder));
}

/* Returns the exit status. */
static int await_command(struct run *run)
{
	struct interruptions *interruptions = &run->interruptions;
	if (!command_poll(&run->command) && !interruptions_demand_exit(interruptions) &&
	    !run->options.quiet)
		say("The recording has ended. Waiting for %s to exit.", run->command.program);
	while (!command_poll(&run->command)) {
		if (interruptions_demand_exit(interruptions)) {
			say("%s (%d) runs on.", run->command.program, run->command.pid);
			return 128 + interruptions->last;
		}
		poll(&(struct pollfd){ .fd = interruptions->fd, .events = POLLIN }, 1, -1);
		interruptions_take(interruptions);
	}
	return run->command.exit_status;
}

int record_main(int argc, char **argv)
{
	struct run run = { .interruptions.fd = -1, .output = { .fd = -1, .folder = -1 } };
	parse_record_options(argc, argv, &run.options);

	struct error *error = prepare(&run);
	error = error ?: record(&run);
	bool is_readable = !run.output.is_device;
	output_file_deinit(&run.output);
	if (!error)
		conclude(&run, is_readable);
	recorder_destroy(run.recorder);

	int status = error ? fail_with(run.exec_status ?: EXIT_RECORD_FAILED, error) : 0;
	if (run.command.pid && run.command.gate < 0 && !run.exec_status) {
		int command_status = await_command(&run);
		status = status ?: command_status;
	}
	command_deinit(&run.command);
	interruptions_deinit(&run.interruptions);
	arrfree(run.options.attach);
	counter_plan_deinit(&run.options.counters);
	arrfree(run.pids);
	free(run.cgroup_folder);
	arrfree(run.title);
	return status;
}
