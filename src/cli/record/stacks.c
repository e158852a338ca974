#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>

#include "analysis/profile/processes.h"
#include "base/clock.h"
#include "base/containers.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/read/reading.h"
#include "cli/record/stack_options.h"
#include "recorder/recorder.h"
#include "recorder/secrets.h"
#include "render/reports/stacks.h"
#include "target/interruptions.h"
#include "target/lookup.h"
#include "target/proc.h"
#include "target/task.h"

#define CANDIDATES_NAMED 20
#define RECORDING_NAME "the recording of the rounds"

enum {
	OPTION_JSON = 0x100,
	OPTION_FULL,
	OPTION_NATIVE,
};

struct request {
	struct stack_options stacks;
	const char *target;
	uint32_t rounds;
	uint64_t interval_ns;
	bool json, full, native;
};

static const struct argp_option options[] = {
	{ "times", 'n', "TIMES", 0, "Take so many rounds, and show what recurs", 0 },
	{ "interval", 'i', "TIME", 0, "From one round to the next (200ms)", 0 },
	{ "pid", 'p', "PID|NAME", 0, "The process; -p may be left out", 0 },
	{ "full", OPTION_FULL, NULL, 0, "Every frame, thread and stack", 0 },
	{ "native", OPTION_NATIVE, NULL, 0, "Keep an interpreter's own C functions in stacks", 0 },
	{ "json", OPTION_JSON, NULL, 0, "Everything, as JSON", 0 },
	{ 0 },
};

static const char help[] =
	"Show what every thread of a process is doing now. Identical stacks are grouped.\n"
	"No thread is woken or stopped, unless you say --ptrace always.\v"
	"Examples:\n"
	"  dwell stacks 1234                  Why does it hang?\n"
	"  dwell stacks -n 10 redis-server    What recurs, and which threads never move";

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->stacks;
		return 0;
	case 'n':
		request->rounds = parse_amount("-n", value, false, 1, 1000000);
		return 0;
	case 'i':
		request->interval_ns = parse_time_option("-i", value);
		return 0;
	case OPTION_FULL:
		request->full = true;
		return 0;
	case OPTION_NATIVE:
		request->native = true;
		return 0;
	case OPTION_JSON:
		request->json = true;
		return 0;
	case 'p':
	case ARGP_KEY_ARG:
		if (request->target)
			fail_usage("give one process, not '%s' and '%s'", request->target, value);
		request->target = value;
		return 0;
	case ARGP_KEY_END:
		if (!request->target)
			fail_usage("give the pid or name of a process\nAs in: dwell stacks 1234");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* The command line of a live process, without its secrets. */
static words_id add_command_line(struct dictionary *dictionary, pid_t pid)
{
	size_t size;
	bool is_cut;
	AUTO_FREE char *arguments = proc_read_arguments(pid, &size, &is_cut);
	AUTO_ARRAY const char **words = NULL;
	for (const char *word = arguments; word < arguments + size; word += strlen(word) + 1)
		arrput(words, word);
	return add_redacted_words(dictionary, words, arrlenu(words), pid);
}

static struct error *list_candidates(const char *name, const pid_t *pids)
{
	AUTO(dictionary_deinit) struct dictionary dictionary;
	dictionary_init(&dictionary);
	const struct screen plain = { .width = PLAIN_WIDTH };
	AUTO_FREE char *list = xstrdup("");
	for (size_t i = 0; i < MIN(arrlenu(pids), CANDIDATES_NAMED); i++) {
		AUTO_FREE char *before = list;
		AUTO_FREE char *words =
			join_words(&dictionary, add_command_line(&dictionary, pids[i]));
		AUTO_FREE char *title = screen_fit(&plain, words, PLAIN_WIDTH - 11, false);
		list = xasprintf("%s\n%7d  %s", before, pids[i], title);
	}
	return error_new("%zu processes are named '%s'; give one's pid%s%s", arrlenu(pids), name,
			 list, arrlenu(pids) > CANDIDATES_NAMED ? "\n    ..." : "");
}

static struct error *find_one_process(const char *target, pid_t *pid)
{
	TRY(proc_check_namespace());
	AUTO_ARRAY pid_t *pids = NULL;
	TRY(find_processes(target, &pids));
	if (arrlen(pids) != 1)
		return list_candidates(target, pids);
	*pid = pids[0];
	struct task_stat stat;
	if (task_read_stat(&(struct task){ .pid = *pid, .tid = *pid }, &stat) &&
	    stat.is_kernel_thread)
		return error_new("process %d (%s) is a kernel thread, which has no user stack\n"
				 "For its kernel stack: sudo cat /proc/%d/stack",
				 *pid, stat.name, *pid);
	return NULL;
}

/* A signal that is ignored, as under nohup, stays so. */
static int catch_interruptions(sigset_t *signals)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGHUP };
	sigemptyset(signals);
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (!signal_is_ignored(endings[i]))
			sigaddset(signals, endings[i]);
	sigprocmask(SIG_BLOCK, signals, NULL);
	return signalfd(-1, signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* So that dwell can be ended while its output is held up. */
static void release_interruptions(int fd, const sigset_t *signals)
{
	for (struct signalfd_siginfo taken; read(fd, &taken, sizeof taken) > 0;)
		continue;
	sigprocmask(SIG_UNBLOCK, signals, NULL);
}

static struct error *print_dump(const struct request *request, const struct dump *dump)
{
	if (!hmlen(dump->counts))
		return dump->end == DUMP_INTERRUPTED
			       ? error_new("interrupted before any stack was taken")
			       : error_new("process %u exited before dwell could look at it",
					   dump->pid);
	struct screen screen = screen_of(stdout);
	if (request->json)
		render_dump_json(stdout, dump);
	else
		render_dump_text(&screen, dump, request->full);
	return finish_output(stdout, "standard output");
}

/* Until the rounds are done, the process is gone, or a signal comes. */
static struct error *run_recorder(struct recorder *recorder, const struct rounds *rounds,
				  int interruptions, enum dump_end *end)
{
	TRY(recorder_start(recorder));
	while (rounds->left && !*end) {
		TRY(recorder_step(recorder, interruptions, UINT64_MAX));
		if (!recorder_status(recorder).threads)
			*end = DUMP_TARGET_EXITED;
		else if (rounds->left &&
			 poll(&(struct pollfd){ .fd = interruptions, .events = POLLIN }, 1, 0) > 0)
			*end = DUMP_INTERRUPTED;
	}
	return recorder_finish(recorder, &(struct closing){ 0 });
}

static struct error *record_rounds(const struct request *request, pid_t pid, int file,
				   enum dump_end *end)
{
	struct rounds rounds = { request->rounds, request->interval_ns };
	struct recorder_options wanted = {
		.engine = "proc",
		.capture = { .rounds = &rounds,
			     .target = TARGET_PROCESSES,
			     .pids = &pid,
			     .pid_count = 1,
			     .may_stop_threads = request->stacks.may_stop_threads,
			     .workers = request->stacks.workers,
			     .arguments = true,
			     .stack_limit_bytes = request->stacks.limit_bytes,
			     .counters = &(struct counter_plan){ 0 } },
		.output = &(struct output_file){ .fd = file,
						 .is_device = true,
						 .folder = -1,
						 .path = RECORDING_NAME },
	};
	sigset_t signals;
	AUTO_CLOSE int interruptions = catch_interruptions(&signals);
	if (interruptions < 0)
		return error_errno(errno, "cannot wait for signals");
	struct recorder *recorder = NULL;
	struct error *error = recorder_create(&wanted, &recorder);
	error = error ?: run_recorder(recorder, &rounds, interruptions, end);
	recorder_destroy(recorder);
	release_interruptions(interruptions, &signals);
	return error;
}

static struct error *show_stacks(const struct request *request)
{
	pid_t pid = 0;
	TRY(find_one_process(request->target, &pid));
	AUTO(dump_deinit)
	struct dump dump = { .pid = pid,
			     .debugger_pid =
				     task_read_tracer(&(struct task){ .pid = pid, .tid = pid }) };
	AUTO_CLOSE int file = memfd_create("dwell-stacks", MFD_CLOEXEC);
	if (file < 0)
		return error_errno(errno, "cannot make room for " RECORDING_NAME);
	TRY(record_rounds(request, pid, file, &dump.end));
	AUTO(recording_cleanup) struct recording *recording = NULL;
	TRY(recording_open_fd(take_fd(&file), RECORDING_NAME, &recording));
	if (request->native)
		recording_unfold(recording);
	TRY(dump_read(&dump, recording));
	return print_dump(request, &dump);
}

int stacks_main(int argc, char **argv)
{
	const struct argp_child children[] = { { .argp = &stack_argp }, { 0 } };
	const struct argp argp = { .options = options,
				   .parser = parse_option,
				   .args_doc = "PID|NAME",
				   .doc = help,
				   .children = children };
	struct request request = { .rounds = 1, .interval_ns = 200 * NS_PER_MS };
	argp_err_exit_status = EXIT_USAGE;
	argp_parse(&argp, argc, argv, 0, NULL, &request);
	struct error *error = show_stacks(&request);
	return error ? fail_with(EXIT_FAILURE, error) : EXIT_SUCCESS;
}
