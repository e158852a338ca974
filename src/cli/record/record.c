#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <syslog.h>

#include "base/clock.h"
#include "base/containers.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/read/symbolize.h"
#include "cli/record/courier.h"
#include "cli/record/detachment.h"
#include "cli/record/interruptions.h"
#include "cli/record/progress.h"
#include "cli/record/record_target.h"
#include "cli/record/summary.h"
#include "cli/record/survivors.h"
#include "recording/output_file.h"
#include "target/proc.h"

/* A signal that ends dwell often ends the command too, which then belongs in the recording. */
#define GRACE_NS (300 * NS_PER_MS)
/* A process that is younger when the command exits may be the middle one of a double fork. */
#define SETTLING_NS (40 * NS_PER_MS)

struct run {
	struct record_options options;
	struct command command;
	struct interruptions interruptions;
	struct output_file output;
	struct recorder *recorder;
	struct record_target target;
	struct account account;
	struct detachment detachment;
	struct courier courier;
	bool is_alone;	 /* the command has returned, if there was one, and the recording goes on */
	int exec_status; /* if the command could not be run */
};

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
	if (options->user)
		TRY(account_init(&run->account, options->user));
	if (options->detach)
		TRY(detachment_begin(&run->detachment));
	if (options->command)
		TRY(command_init(&run->command, options->command,
				 options->user ? &run->account : NULL));
	raise_file_limit();
	TRY(interruptions_init(&run->interruptions, options->command ? &run->command : NULL));
	detachment_withdraw(&run->detachment); /* the witness stays in the command's group */
	TRY(record_target_choose(&run->target, options, run->command.pid));
	options->recorder.capture.own_child = run->interruptions.witness.pid;
	TRY(output_file_init(&run->output, options->output_path));
	if (options->detach && run->output.is_device)
		return error_new("--detach needs a file, by which 'dwell stop' finds the recorder, "
				 "and %s is a device",
				 options->output_path);
	if (options->pushes && run->output.is_device)
		return error_new("--push sends from a file, and %s is a device\nTo keep the file "
				 "small, add --keep 10m.",
				 options->output_path);
	if (options->pushes)
		TRY(courier_init(&run->courier, options));
	options->recorder.courier = run->courier.pid;
	options->recorder.output = &run->output;
	options->recorder.account = options->user ? &run->account : NULL;
	return recorder_create(&options->recorder, &run->recorder);
}

static struct error *begin(struct run *run)
{
	TRY(recorder_start(run->recorder));
	if (run->options.attach && !recorder_status(run->recorder).threads)
		return error_new("%s exited before dwell could attach", run->options.attach[0]);
	struct error *error = run->options.command ? command_release(&run->command) : NULL;
	if (error && error->errnum)
		run->exec_status = error->errnum == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	else if (error)
		run->exec_status = EXIT_RECORD_FAILED;
	return error ?: output_file_place(&run->output);
}

static bool has_newborn(const struct run *run)
{
	AUTO_ARRAY struct survivor *living = recorder_living(run->recorder);
	array_each(process, living)
		if (process->pid != run->command.pid &&
		    process->start_ns + SETTLING_NS > monotonic_ns())
			return true;
	return false;
}

/* Records until it is clear which processes the command has left, so that the right ones are named.
 */
static struct error *let_daemons_settle(struct run *run)
{
	if (run->options.recorder.capture.target != TARGET_COMMAND)
		return NULL;
	uint64_t give_up_ns = monotonic_ns() + 2 * SETTLING_NS;
	TRY(recorder_catch_up(run->recorder));
	if (!has_newborn(run))
		return NULL;
	while (has_newborn(run) && monotonic_ns() < give_up_ns)
		TRY(recorder_step(run->recorder, -1, monotonic_ns() + SETTLING_NS / 8));
	return recorder_catch_up(run->recorder);
}

/* An engine that polls may know that a parent has exited before it has found the child. */
static struct error *check_deserted(struct run *run, bool *is_deserted)
{
	for (int look = 0; look < 2 && !recorder_status(run->recorder).threads; look++)
		TRY(recorder_catch_up(run->recorder));
	*is_deserted = run->target.pids && !recorder_status(run->recorder).threads;
	return NULL;
}

/* From here on the recording has nothing more to do with the command, or with the caller. */
static struct error *go_on_alone(struct run *run, bool *is_deserted)
{
	const struct record_options *options = &run->options;
	TRY(recorder_catch_up(run->recorder));
	TRY(check_deserted(run, is_deserted));
	if (*is_deserted)
		return NULL;
	run->is_alone = true;
	interruptions_forget_command(&run->interruptions);
	command_deinit(&run->command);
	run->options.recorder.capture.own_child = 0; /* other processes may get these two pids */
	if (options->recorder.capture.target == TARGET_COMMAND)
		run->target.pids[0] = 0;
	AUTO_ARRAY struct survivor *living =
		run->target.pids ? recorder_living(run->recorder) : NULL;
	if (!options->quiet)
		announce_following(living, options->output_path, options->detach);
	detachment_release(&run->detachment, run->command.exit_status);
	return NULL;
}

static struct error *check_target(struct run *run, bool *has_ended)
{
	const struct record_options *options = &run->options;
	bool goes_on = options->detach || (options->follow && options->command);
	*has_ended = false;
	if (options->command && !command_poll(&run->command))
		return NULL;
	if (!run->is_alone)
		TRY(let_daemons_settle(run));
	if (goes_on && !run->is_alone && !run->interruptions.last)
		return go_on_alone(run, has_ended);
	if (options->command && !run->is_alone)
		*has_ended = true;
	else if (run->target.pids)
		TRY(check_deserted(run, has_ended));
	return NULL;
}

static struct error *record(struct run *run)
{
	const struct record_options *options = &run->options;
	AUTO(progress_erase) struct progress progress; /* erased last, since that may block */
	progress_init(&progress, !options->quiet && !options->detach, options->command,
		      options->output_path);
	TRY(begin(run));
	courier_begin(&run->courier);

	uint64_t start_ns = recorder_status(run->recorder).start_ns;
	uint64_t deadline_ns = options->duration_ns ? start_ns + options->duration_ns : UINT64_MAX;
	for (bool has_ended;;) {
		TRY(check_target(run, &has_ended));
		if (has_ended || run->interruptions.must_stop || monotonic_ns() >= deadline_ns)
			break;
		TRY(recorder_step(run->recorder, run->interruptions.fd, deadline_ns));
		interruptions_take(&run->interruptions);
		if (run->interruptions.last)
			deadline_ns = MIN(deadline_ns,
					  monotonic_ns() + (run->command.pid ? GRACE_NS : 0));
		struct recorder_status status = recorder_status(run->recorder);
		progress_update(&progress, &status);
	}
	struct closing closing = { run->command.has_exited, run->command.exit_status };
	TRY(recorder_finish(run->recorder, &closing));
	return output_file_restore(&run->output);
}

/* The recording is safe by now, so a summary that cannot be shown changes no exit status. */
static void conclude(struct run *run, bool is_readable)
{
	struct error *error = NULL;
	if (is_readable && recorder_awaits_jitdumps(run->recorder))
		name_from_finished_jitdumps(run->options.output_path,
					    run->options.recorder.max_bytes);
	if (!run->options.quiet && is_readable && !run->detachment.is_released)
		error = print_summary(run->options.output_path, stderr);
	if (error)
		fail_with(0, error);
	if (run->options.recorder.capture.target == TARGET_COMMAND && run->command.has_exited &&
	    !run->is_alone)
		announce_left_behind(recorder_survivors(run->recorder));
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
	struct run run = { .interruptions.fd = -1,
			   .detachment.caller = -1,
			   .output = { .fd = -1, .folder = -1 } };
	parse_record_options(argc, argv, &run.options);

	struct error *error = prepare(&run);
	error = error ?: record(&run);
	bool is_readable = !run.output.is_device;
	output_file_deinit(&run.output);
	if (!error)
		conclude(&run, is_readable);
	recorder_destroy(run.recorder);
	courier_finish(&run.courier);

	if (error && run.detachment.is_released) /* nobody is left to hear of it otherwise */
		syslog(LOG_ERR, "%s: %s", run.options.output_path, error->message);
	int status = error ? fail_with(run.exec_status ?: EXIT_RECORD_FAILED, error)
			   : run.command.exit_status;
	if (run.command.pid && run.command.gate < 0 && !run.exec_status) {
		int command_status = await_command(&run);
		status = status ?: command_status;
	}
	command_deinit(&run.command);
	interruptions_deinit(&run.interruptions);
	arrfree(run.options.attach);
	arrfree(run.options.push.labels.labels);
	arrfree(run.options.recorder.variables);
	counter_plan_deinit(&run.options.counters);
	record_target_deinit(&run.target);
	account_deinit(&run.account);
	detachment_release(&run.detachment, status);
	return status;
}
