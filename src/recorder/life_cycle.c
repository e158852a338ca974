#include "recorder/life_cycle.h"

#include <poll.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/containers.h"

/* A signal that ends dwell often ends the command too, which then belongs in the recording. */
#define GRACE_NS (300 * NS_PER_MS)
/* A process that is younger when the command exits may be the middle one of a double fork. */
#define SETTLING_NS (40 * NS_PER_MS)

void life_cycle_init(struct life_cycle *life)
{
	*life = (struct life_cycle){ .interruptions.fd = -1, .output = { .fd = -1, .folder = -1 } };
}

static void raise_file_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static const struct account *chosen_account(const struct life_cycle *life)
{
	return life->account.name ? &life->account : NULL;
}

struct error *life_cycle_hold(struct life_cycle *life, char *const *command, const char *user)
{
	if (user)
		TRY(account_init(&life->account, user));
	if (command)
		TRY(command_init(&life->command, command, chosen_account(life)));
	raise_file_limit();
	return interruptions_init(&life->interruptions, command ? &life->command : NULL);
}

struct error *life_cycle_create_file(struct life_cycle *life, const char *path)
{
	return output_file_init(&life->output, path);
}

struct error *life_cycle_prepare(struct life_cycle *life, struct life_plan plan)
{
	life->plan = plan;
	plan.recorder->capture.own_child = life->interruptions.group.pid;
	plan.recorder->output = &life->output;
	plan.recorder->account = chosen_account(life);
	return recorder_create(plan.recorder, &life->recorder);
}

static struct error *begin(struct life_cycle *life)
{
	const struct recorder_options *options = life->plan.recorder;
	TRY(recorder_start(life->recorder));
	if (options->capture.target == TARGET_PROCESSES && !recorder_status(life->recorder).threads)
		return error_new("%s exited before dwell could attach", options->title[1]);
	struct error *error = life->command.pid ? command_release(&life->command) : NULL;
	life->failed_to_start = error;
	life->exec_errnum = error ? error->errnum : 0;
	return error ?: output_file_place(&life->output);
}

static bool has_newborn(const struct life_cycle *life)
{
	AUTO_ARRAY struct survivor *living = recorder_living(life->recorder);
	array_each(process, living)
		if (process->pid != life->command.pid &&
		    process->start_ns + SETTLING_NS > monotonic_ns())
			return true;
	return false;
}

/* Records until it is clear which processes the command has left behind. */
static struct error *let_daemons_settle(struct life_cycle *life)
{
	if (life->plan.recorder->capture.target != TARGET_COMMAND)
		return NULL;
	uint64_t give_up_ns = monotonic_ns() + 2 * SETTLING_NS;
	TRY(recorder_catch_up(life->recorder));
	if (!has_newborn(life))
		return NULL;
	while (has_newborn(life) && monotonic_ns() < give_up_ns)
		TRY(recorder_step(life->recorder, -1, monotonic_ns() + SETTLING_NS / 8));
	return recorder_catch_up(life->recorder);
}

/* An engine that polls may know that a parent has exited before it has found the child. */
static struct error *check_deserted(struct life_cycle *life, bool *is_deserted)
{
	for (int look = 0; look < 2 && !recorder_status(life->recorder).threads; look++)
		TRY(recorder_catch_up(life->recorder));
	*is_deserted = life->plan.pids && !recorder_status(life->recorder).threads;
	return NULL;
}

/* From here on the recording has nothing more to do with the command, or with the caller. */
static struct error *go_on_alone(struct life_cycle *life, const struct life_watcher *watcher,
				 bool *is_deserted)
{
	struct capture_options *capture = &life->plan.recorder->capture;
	TRY(recorder_catch_up(life->recorder));
	TRY(check_deserted(life, is_deserted));
	if (*is_deserted)
		return NULL;
	life->is_alone = true;
	interruptions_forget_command(&life->interruptions);
	command_deinit(&life->command);
	capture->own_child = 0; /* other processes may get these two pids */
	if (capture->target == TARGET_COMMAND)
		life->plan.pids[0] = 0;
	AUTO_ARRAY struct survivor *living =
		life->plan.pids ? recorder_living(life->recorder) : NULL;
	watcher->went_on_alone(watcher->context, living);
	return NULL;
}

static struct error *check_target(struct life_cycle *life, const struct life_watcher *watcher,
				  bool *has_ended)
{
	*has_ended = false;
	if (life->command.pid && !command_poll(&life->command))
		return NULL;
	if (!life->is_alone)
		TRY(let_daemons_settle(life));
	if (life->plan.goes_on_alone && !life->is_alone && !life->interruptions.last)
		return go_on_alone(life, watcher, has_ended);
	if (life->command.pid)
		*has_ended = true;
	else if (life->plan.pids)
		TRY(check_deserted(life, has_ended));
	return NULL;
}

struct error *life_cycle_record(struct life_cycle *life, const struct life_watcher *watcher)
{
	TRY(begin(life));
	watcher->began(watcher->context);

	uint64_t start_ns = recorder_status(life->recorder).start_ns;
	uint64_t deadline_ns =
		life->plan.duration_ns ? start_ns + life->plan.duration_ns : UINT64_MAX;
	for (bool has_ended;;) {
		TRY(check_target(life, watcher, &has_ended));
		if (has_ended || life->interruptions.must_stop || monotonic_ns() >= deadline_ns)
			break;
		TRY(recorder_step(life->recorder, life->interruptions.fd, deadline_ns));
		interruptions_take(&life->interruptions);
		if (life->interruptions.last)
			deadline_ns = MIN(deadline_ns,
					  monotonic_ns() + (life->command.pid ? GRACE_NS : 0));
		struct recorder_status status = recorder_status(life->recorder);
		watcher->progressed(watcher->context, &status);
	}
	struct closing closing = { life->command.has_exited, life->command.exit_status };
	TRY(recorder_finish(life->recorder, &closing));
	return output_file_restore(&life->output);
}

void life_cycle_close_file(struct life_cycle *life)
{
	output_file_deinit(&life->output);
}

void life_cycle_unload(struct life_cycle *life)
{
	recorder_destroy(TAKE(life->recorder));
}

bool life_cycle_has_command(const struct life_cycle *life)
{
	return life->command.pid && life->command.gate < 0 && !life->failed_to_start;
}

bool life_cycle_await_command(struct life_cycle *life)
{
	struct interruptions *interruptions = &life->interruptions;
	while (!command_poll(&life->command)) {
		if (interruptions_demand_exit(interruptions))
			return false;
		poll(&(struct pollfd){ .fd = interruptions->fd, .events = POLLIN }, 1, -1);
		interruptions_take(interruptions);
	}
	return true;
}

void life_cycle_deinit(struct life_cycle *life)
{
	command_deinit(&life->command);
	interruptions_deinit(&life->interruptions);
	account_deinit(&life->account);
}
