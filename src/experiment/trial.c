#include "experiment/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/memory.h"
#include "experiment/input.h"
#include "recording/output_file.h"
#include "render/text/figures.h"

#define GLANCE_NS (2 * NS_PER_MS)
#define RETRY_NS (25 * NS_PER_MS)
/* A client that tells the server to exit may outlast it by a little. */
#define FAREWELL_NS NS_PER_S
#define CLOSING_NS (60 * NS_PER_S)

/* The load generators of one run. They are forked beforehand, so that they all start at once. */
struct load {
	struct child *generators; /* in shared memory */
	unsigned count;
	int gate[2];
};

static void set_number(const char *variable, unsigned number)
{
	AUTO_FREE char *text = xasprintf("%u", number);
	setenv(variable, text, true);
}

static __attribute__((noreturn)) void generate(const struct load *load, const struct cell *cell,
					       unsigned index)
{
	if (cell->load_session == SESSION_NEW)
		setsid();
	else
		setpgid(0, 0); /* its `kill 0` is its own affair */
	set_number("DWELL_LOAD_INDEX", index + 1);
	set_number("DWELL_LOAD_COUNT", load->count);
	/* Nobody reads the byte, so it wakes them all. Without one, the keeper has died. */
	struct pollfd gate = { .fd = load->gate[0], .events = POLLIN };
	if (TEMP_FAILURE_RETRY(poll(&gate, 1, -1)) > 0 && gate.revents & POLLIN)
		child_run_script(cell->hooks[HOOK_LOAD]);
	_exit(1);
}

/* A session can only be joined by a fork from within it. Returns an errno. */
static int fork_generators(const struct load *load, const struct cell *cell, struct streams streams)
{
	close(load->gate[1]);
	if (cell->load_session == SESSION_OTHER)
		setsid();
	child_settle(streams);
	for (unsigned i = 0; i < load->count; i++) {
		pid_t pid = fork();
		if (pid < 0)
			return errno;
		if (pid == 0)
			generate(load, cell, i);
		load->generators[i].pid = pid;
	}
	return 0;
}

struct conduct {
	const struct trial *trial;
	struct keeping *keeping;
	struct child recorder, hook;
	struct load load;
	uint64_t deadline_ns;
};

/* Fill in `generators` first. They become the keeper's children, held before their exec. */
static struct error *load_hold(struct load *load, struct keeping *keeping, const struct cell *cell,
			       struct streams streams)
{
	load->count = cell->generators;
	if (!load->count)
		return NULL;
	pid_t parent = pipe2(load->gate, O_CLOEXEC) < 0 ? -1 : fork();
	if (parent == 0)
		_exit(fork_generators(load, cell, streams));
	int status;
	if (parent < 0 || waitpid(parent, &status, 0) < 0)
		return error_errno(errno, "cannot start the load");
	if (status)
		return error_errno(WIFEXITED(status) ? WEXITSTATUS(status) : EINTR,
				   "cannot start %u load generators", load->count);
	for (unsigned i = 0; i < load->count; i++)
		keeping_watch(keeping, &load->generators[i]);
	return NULL;
}

static void load_release(const struct load *load)
{
	if (load->count)
		(void)!write(load->gate[1], "", 1);
}

static bool load_has_exited(const struct load *load)
{
	for (unsigned i = 0; i < load->count; i++)
		if (!load->generators[i].exit_ns)
			return false;
	return true;
}

static uint64_t after(uint64_t limit_ns)
{
	return limit_ns ? monotonic_ns() + limit_ns : UINT64_MAX;
}

/* Fails if the run may not go on. */
static struct error *pause_until(struct conduct *conduct, uint64_t until_ns)
{
	if (conduct->keeping->must_stop) {
		conduct->trial->outcome->is_interrupted = true;
		return error_new("interrupted");
	}
	if (monotonic_ns() >= conduct->deadline_ns)
		return error_new("timed out after %s",
				 figure_time(conduct->trial->cell->timeout_ns).text);
	keeping_wait(conduct->keeping, MIN(until_ns, conduct->deadline_ns));
	return NULL;
}

static void start_hook(struct conduct *conduct, enum hook hook)
{
	keeping_start_hook(conduct->keeping, conduct->trial->cell->hooks[hook],
			   conduct->trial->hook_streams, &conduct->hook);
}

static struct error *prepare(struct conduct *conduct)
{
	if (!conduct->trial->cell->hooks[HOOK_PREPARE])
		return NULL;
	start_hook(conduct, HOOK_PREPARE);
	while (!conduct->hook.exit_ns)
		TRY(pause_until(conduct, UINT64_MAX));
	if (!conduct->hook.status)
		return NULL;
	conduct->trial->outcome->is_hooks_fault = true;
	return error_new("--prepare exited with %d", conduct->hook.status);
}

static __attribute__((noreturn)) void become_recorder(const struct conduct *conduct, int input)
{
	const struct trial *trial = conduct->trial;
	const char **argv = NULL, *start[] = { program_invocation_name, "record", "-q", "-o",
					       trial->recording_path };
	for (size_t i = 0; i < COUNT_OF(start); i++)
		arrput(argv, start[i]);
	array_each(word, trial->cell->record_words)
		arrput(argv, *word);
	arrput(argv, NULL);
	/* As a shell starts a job in the foreground. */
	setpgid(0, 0);
	if (conduct->keeping->terminal >= 0)
		tcsetpgrp(input, getpid());
	child_settle(
		(struct streams){ input, trial->target_streams.out, trial->target_streams.err });
	execv("/proc/self/exe", (char **)argv);
	_exit(126);
}

/* The recorder gives its file its name once the command has started. */
static struct error *start_recorder(struct conduct *conduct, int input)
{
	pid_t pid = fork();
	if (pid < 0)
		return error_errno(errno, "cannot start the recorder");
	if (pid == 0)
		become_recorder(conduct, input);
	conduct->recorder.pid = pid;
	keeping_watch(conduct->keeping, &conduct->recorder);
	while (!conduct->recorder.exit_ns && access(conduct->trial->recording_path, F_OK) < 0)
		TRY(pause_until(conduct, after(GLANCE_NS)));
	conduct->deadline_ns = after(conduct->trial->cell->timeout_ns);
	return NULL;
}

static bool is_recording(const struct conduct *conduct)
{
	if (!conduct->recorder.pid || conduct->recorder.exit_ns)
		return false;
	AUTO_CLOSE int fd = open(conduct->trial->recording_path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && output_file_is_held(fd);
}

static struct error *await_ready(struct conduct *conduct)
{
	const struct cell *cell = conduct->trial->cell;
	const struct child *hook = &conduct->hook;
	if (!cell->hooks[HOOK_READY])
		return NULL;
	uint64_t give_up_ns = after(cell->ready_timeout_ns);
	start_hook(conduct, HOOK_READY);
	while (!hook->exit_ns || hook->status) {
		if (conduct->recorder.exit_ns)
			return error_new("the command exited before --ready succeeded");
		if (monotonic_ns() >= give_up_ns) {
			conduct->trial->outcome->is_hooks_fault = true;
			return error_new("--ready did not succeed within %s",
					 figure_time(cell->ready_timeout_ns).text);
		}
		if (hook->exit_ns && monotonic_ns() >= hook->exit_ns + RETRY_NS)
			start_hook(conduct, HOOK_READY);
		TRY(pause_until(conduct, hook->exit_ns ? hook->exit_ns + RETRY_NS : give_up_ns));
	}
	return NULL;
}

static struct error *await_end(struct conduct *conduct)
{
	const struct plan *plan = conduct->trial->plan;
	while (!conduct->recorder.exit_ns) {
		if ((plan->until_load_exits && load_has_exited(&conduct->load)) ||
		    (plan->has_duration && !is_recording(conduct)))
			return NULL;
		TRY(pause_until(conduct, plan->has_duration ? after(4 * RETRY_NS) : UINT64_MAX));
	}
	uint64_t give_up_ns = after(FAREWELL_NS);
	while (plan->until_load_exits && !load_has_exited(&conduct->load)) {
		if (conduct->recorder.status || monotonic_ns() >= give_up_ns)
			return error_new("the command exited before the load did");
		TRY(pause_until(conduct, give_up_ns));
	}
	return NULL;
}

static struct error *run(struct conduct *conduct)
{
	const struct trial *trial = conduct->trial;
	TRY(prepare(conduct));
	TRY(load_hold(&conduct->load, conduct->keeping, trial->cell, trial->load_streams));
	int input; /* a terminal would hang up if it were closed */
	TRY(input_open(conduct->keeping, trial->cell->input, &input));
	TRY(start_recorder(conduct, input));
	if (conduct->keeping->terminal < 0)
		close(input);
	TRY(await_ready(conduct));
	if (!conduct->recorder.exit_ns) {
		trial->outcome->load_ns = monotonic_ns();
		load_release(&conduct->load);
	}
	return await_end(conduct);
}

/* The recording is closed first, so that the target's ending is no part of it. */
static void finish(struct conduct *conduct)
{
	struct outcome *outcome = conduct->trial->outcome;
	struct keeping *keeping = conduct->keeping;
	outcome->stop_ns = monotonic_ns();
	outcome->recorder_status = conduct->recorder.status;
	if (conduct->recorder.pid && !conduct->recorder.exit_ns)
		kill(conduct->recorder.pid, SIGUSR1); /* as `dwell stop` does */
	while (is_recording(conduct) && !keeping->must_hurry &&
	       monotonic_ns() < outcome->stop_ns + CLOSING_NS)
		keeping_wait(keeping, after(GLANCE_NS));
	outcome->ending =
		keeping_end_all(keeping, conduct->recorder.exit_ns ? 0 : conduct->recorder.pid,
				conduct->trial->cell->grace_ns);
}

void conduct_trial(struct keeping *keeping, void *trial)
{
	struct conduct conduct = { .trial = trial, .keeping = keeping, .deadline_ns = UINT64_MAX };
	struct outcome *outcome = conduct.trial->outcome;
	conduct.load.generators = outcome->generators;
	AUTO_ERROR struct error *error = run(&conduct);
	if (error)
		snprintf(outcome->failure, sizeof outcome->failure, "%s", error->message);
	finish(&conduct);
}
