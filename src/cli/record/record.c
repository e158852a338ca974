#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <syslog.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/read/symbolize.h"
#include "cli/record/detachment.h"
#include "cli/record/pushing.h"
#include "cli/record/record_options.h"
#include "cli/record/summary.h"
#include "cli/record/survivors.h"
#include "recorder/life_cycle.h"
#include "recorder/recorder.h"
#include "target/proc.h"

#define REDRAW_NS (200 * NS_PER_MS)

/* The line that shows a recording's progress on a terminal. */
struct progress {
	bool is_live, is_drawn;
	uint64_t next_ns;
};

struct run {
	struct record_options options;
	struct record_target target;
	struct life_cycle life;
	struct detachment detachment;
	struct pushing pushing;
	struct progress progress;
};

static bool owns_terminal(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	return foreground < 0 ? isatty(STDERR_FILENO) : foreground == getpgrp();
}

/* A command may write to the terminal at any moment, so beside one the line is not redrawn. */
static void progress_init(struct progress *progress, bool wanted, bool beside_command,
			  const char *path)
{
	*progress = (struct progress){ .is_live = wanted && !beside_command };
	if (wanted && beside_command && owns_terminal())
		say("Recording to %s until the command exits, or Ctrl-C.", path);
}

static void progress_update(struct progress *progress, const struct recorder_status *status)
{
	uint64_t now_ns = monotonic_ns();
	if (!progress->is_live || now_ns < progress->next_ns)
		return;
	progress->next_ns = now_ns + REDRAW_NS;
	/* A write to a terminal that is paused would hold up the recording. */
	if (!owns_terminal() ||
	    poll(&(struct pollfd){ .fd = STDERR_FILENO, .events = POLLOUT }, 1, 0) <= 0)
		return;

	char lost[40] = "";
	if (status->lost_samples)
		snprintf(lost, sizeof lost, " (%ju lost)", (uintmax_t)status->lost_samples);
	char line[160];
	snprintf(line, sizeof line,
		 "Recording: %.1f s, %zu thread%s, %ju samples%s, %ju KB. Ctrl-C ends it.",
		 (double)(now_ns - status->start_ns) / NS_PER_S, status->threads,
		 status->threads == 1 ? "" : "s", (uintmax_t)status->samples, lost,
		 (uintmax_t)(status->file_bytes + 999) / 1000);
	struct winsize size = { 0 };
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	fprintf(stderr, "\r%.*s\033[K", (size.ws_col ?: 80) - 1, line);
	progress->is_drawn = true;
}

static void progress_erase(struct progress *progress)
{
	if (progress->is_drawn)
		fputs("\r\033[K", stderr);
	progress->is_drawn = false;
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

static struct error *check_device(const struct record_options *options)
{
	if (options->detach)
		return error_new("--detach needs a file, by which 'dwell stop' finds the recorder, "
				 "and %s is a device",
				 options->output_path);
	if (options->pushes)
		return error_new("--push sends from a file, and %s is a device\nTo keep the file "
				 "small, add --keep 10m.",
				 options->output_path);
	return NULL;
}

static struct error *prepare(struct run *run)
{
	struct record_options *options = &run->options;
	fill_standard_descriptors();
	TRY(proc_check_namespace());
	if (options->detach)
		TRY(detachment_begin(&run->detachment));
	TRY(life_cycle_hold(&run->life, options->command, options->user));
	detachment_withdraw(&run->detachment); /* what was forked stays in the caller's group */
	TRY(record_target_choose(&run->target, options, run->life.command.pid));
	TRY(life_cycle_create_file(&run->life, options->output_path));
	if (run->life.output.is_device)
		TRY(check_device(options));
	if (options->pushes)
		TRY(pushing_init(&run->pushing, options));
	options->recorder.push_pid = run->pushing.pid;
	struct life_plan plan = {
		.recorder = &options->recorder,
		.pids = run->target.pids,
		.duration_ns = options->duration_ns,
		.goes_on_alone = options->detach || (options->follow && options->command),
	};
	return life_cycle_prepare(&run->life, plan);
}

static int status_of(const struct command *command)
{
	return command->was_interrupted ? EXIT_BY_SIGINT : command->exit_status;
}

static void on_began(void *context)
{
	pushing_begin(&((struct run *)context)->pushing);
}

static void on_progressed(void *context, const struct recorder_status *status)
{
	progress_update(&((struct run *)context)->progress, status);
}

static void on_alone(void *context, const struct survivor *living)
{
	struct run *run = context;
	if (!run->options.quiet)
		announce_following(living, run->options.output_path, run->options.detach);
	detachment_release(&run->detachment, status_of(&run->life.command));
}

static struct error *record(struct run *run)
{
	const struct record_options *options = &run->options;
	progress_init(&run->progress, !options->quiet && !options->detach, options->command,
		      options->output_path);
	struct life_watcher watcher = { run, on_began, on_progressed, on_alone };
	struct error *error = life_cycle_record(&run->life, &watcher);
	progress_erase(&run->progress); /* last, since that may block */
	return error;
}

/* The recording is safe by now, so a summary that cannot be shown changes no exit status. */
static void conclude(struct run *run, bool is_readable)
{
	const struct record_options *options = &run->options;
	const struct life_cycle *life = &run->life;
	bool is_of_command = options->recorder.capture.target == TARGET_COMMAND;
	/* Whoever reads a terminal has just typed it there. A log must not get its secrets. */
	bool shows_typed =
		is_of_command && options->recorder.capture.arguments && isatty(STDERR_FILENO);
	struct error *error = NULL;
	if (is_readable && recorder_awaits_jitdumps(life->recorder))
		name_from_finished_jitdumps(options->output_path, options->recorder.max_bytes);
	if (!options->quiet && is_readable && !run->detachment.is_released)
		error = print_summary(options->output_path, shows_typed ? options->command : NULL,
				      stderr);
	if (error)
		fail_with(0, error);
	if (is_of_command && life->command.has_exited && !life->is_alone)
		announce_left_behind(recorder_survivors(life->recorder));
}

static int report_failure(const struct run *run, struct error *error)
{
	int errnum = run->life.exec_errnum;
	if (run->detachment.is_released) /* nobody is left to hear of it otherwise */
		syslog(LOG_ERR, "%s: %s", run->options.output_path, error->message);
	return fail_with(!errnum	    ? EXIT_RECORD_FAILED
			 : errnum == ENOENT ? EXIT_NOT_FOUND
					    : EXIT_CANNOT_RUN,
			 error);
}

/* Returns the exit status. */
static int await_command(struct run *run)
{
	struct life_cycle *life = &run->life;
	if (!command_poll(&life->command) && !interruptions_demand_exit(&life->interruptions) &&
	    !run->options.quiet)
		say("The recording has ended. Waiting for %s to exit.", life->command.program);
	if (life_cycle_await_command(life))
		return status_of(&life->command);
	say("%s (%d) runs on.", life->command.program, life->command.pid);
	return 128 + life->interruptions.last;
}

int record_main(int argc, char **argv)
{
	struct run run = { .detachment.caller = -1 };
	parse_record_options(argc, argv, &run.options);
	life_cycle_init(&run.life);

	struct error *error = prepare(&run);
	error = error ?: record(&run);
	bool is_readable = !run.life.output.is_device;
	life_cycle_close_file(&run.life);
	if (!error)
		conclude(&run, is_readable);
	life_cycle_unload(&run.life);
	pushing_finish(&run.pushing);

	int status = error ? report_failure(&run, error) : status_of(&run.life.command);
	if (life_cycle_has_command(&run.life)) {
		int command_status = await_command(&run);
		status = status ?: command_status;
	}
	/* It may also have died while it was held, which fails the start. */
	if (run.life.command.pid && command_poll(&run.life.command) &&
	    run.life.command.was_interrupted)
		status = EXIT_BY_SIGINT;
	life_cycle_deinit(&run.life);
	arrfree(run.options.attach);
	arrfree(run.options.push.labels.labels);
	arrfree(run.options.recorder.variables);
	counter_plan_deinit(&run.options.counters);
	record_target_deinit(&run.target);
	detachment_release(&run.detachment, status);
	return final_status(status);
}
