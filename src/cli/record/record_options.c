#include "cli/record/record_options.h"

#include <argp.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/record/counter_options.h"
#include "target/cgroup.h"
#include "target/lookup.h"

enum {
	OPTION_CGROUP = 256,
	OPTION_CONTAINER,
	OPTION_NO_CHILDREN,
	OPTION_ARGS,
	OPTION_NO_ARGS,
	OPTION_ENGINE,
	OPTION_BUFFER,
	OPTION_TIMELINE,
	OPTION_MAX_SIZE,
	OPTION_KEEP,
	OPTION_SAVE_SLOW,
	OPTION_FOLLOW,
	OPTION_DETACH,
	OPTION_USER,
	OPTION_PUSH,
	OPTION_PUSH_INTERVAL,
	OPTION_ENV,
};

static const struct argp_option options_table[] = {
	{ .doc = "What to record, if not CMD:" },
	{ "pid", 'p', "PID|NAME,...", 0, "Running processes, and their descendants", 0 },
	{ "cgroup", OPTION_CGROUP, "PATH", 0, "Everything in a cgroup (version 2)", 0 },
	{ "container", OPTION_CONTAINER, "ID", 0, "Everything in a container", 0 },
	{ "all", 'a', NULL, 0, "The whole machine", 0 },
	{ .doc = "Daemons:" },
	{ "follow", OPTION_FOLLOW, NULL, 0, "Record on until CMD's descendants have exited too",
	  0 },
	{ "detach", OPTION_DETACH, NULL, 0,
	  "As --follow, but return when CMD does. See `dwell stop`", 0 },
	{ "user", OPTION_USER, "NAME", 0, "Run CMD as this user", 0 },
	{ "max-size", OPTION_MAX_SIZE, "SIZE", 0, "Drop the oldest data to stay within 100M, 2G...",
	  0 },
	{ "keep", OPTION_KEEP, "TIME", 0, "Drop data that is older than 30m, 2d...", 0 },
	{ "save-slow", OPTION_SAVE_SLOW, "TIME", 0,
	  "Also save the seconds around each request slower than 100ms, 2s..., as STEM.slow-N.rec",
	  0 },
	{ .doc = "How:" },
	{ "output", 'o', "FILE", 0, "Where to save (dwell.rec); an existing file becomes FILE.old",
	  0 },
	{ "duration", 'd', "TIME", 0, "End the recording, but not CMD, after 10, 250ms, 2m...", 0 },
	{ "frequency", 'F', "HZ", 0, "On-CPU samples a second (499)", 0 },
	{ "no-children", OPTION_NO_CHILDREN, NULL, 0, "Leave out descendants", 0 },
	{ "args", OPTION_ARGS, NULL, 0,
	  "Store whole command lines and paths, with any secrets in them", 0 },
	{ "no-args", OPTION_NO_ARGS, NULL, 0, "Store no arguments, not even the harmless ones", 0 },
	{ "env", OPTION_ENV, "NAME,...", 0,
	  "Store the values of these variables too, as in 'APP_*'", 0 },
	{ "engine", OPTION_ENGINE, "NAME", 0, "auto (the best that works), bpf, perf or proc", 0 },
	{ "buffer", OPTION_BUFFER, "SIZE", 0, "The kernel's buffer for stacks (16M, or 1M a CPU)",
	  0 },
	{ "timeline", OPTION_TIMELINE, "WHEN", 0,
	  "Each switch, for `why`: auto (up to 30,000 a second), full or off", 0 },
	{ "quiet", 'q', NULL, 0, "Print no progress and no summary", 0 },
	{ NULL, 'g', NULL, 0, "Accepted, as in perf; stacks are always recorded", 0 },
	{ .doc = "Sending to ClickHouse, as `dwell push` does:", .group = 6 },
	{ "push", OPTION_PUSH, NULL, 0, "Do so while recording", 6 },
	{ "push-interval", OPTION_PUSH_INTERVAL, "TIME", 0, "How often (10s)", 6 },
	{ 0 },
};

static const char *const timelines[TIMELINE_COUNT] = { "auto", "full", "off" };

static const char help[] =
	"Record where every thread spends its time: running, waiting for a CPU, or blocked."
	"\v"
	"Examples:\n"
	"  sudo dwell record -- make -j8            A command and its descendants\n"
	"  sudo dwell record -p 1234 -d 30          A running process, for 30 seconds\n"
	"  sudo dwell record -p redis-server -- redis-benchmark\n"
	"                                           A server, while a client runs\n"
	"  sudo dwell record --detach -- nginx      A daemon, until `dwell stop`\n"
	"  sudo dwell record --cgroup system.slice/nginx.service\n"
	"                                           A service, until Ctrl-C\n\n"
	"The exit status is CMD's, or 128+N if signal N ended it (after SIGINT, dwell dies of it "
	"too); 125 if dwell failed, 126 if CMD "
	"cannot be run, and 127 if it was not found.";

static uint64_t parse_length(const char *option, const char *text)
{
	uint64_t duration_ns = parse_time_option(option, text);
	if (!duration_ns)
		fail_usage("%s takes a time above zero", option);
	return duration_ns;
}

static void add_variables(struct recorder_options *options, char *names)
{
	while (names) {
		char *name = strsep(&names, ",");
		if (!*name || strchr(name, '='))
			fail_usage("--env takes the names of variables whose values to store\n"
				   "To set one: dwell record -- env NAME=VALUE CMD");
		arrput(options->variables, name);
	}
}

static void check_target(const struct record_options *options)
{
	int ways = !!options->attach + !!options->cgroup + !!options->container + options->all;
	if (ways > 1)
		fail_usage("-p, --cgroup, --container and --all exclude each other");
	if (!ways && !options->command)
		fail_usage("nothing to record\nGive a command, as in 'dwell record -- make', "
			   "or -p PID.");
	if ((options->push.is_given || options->push.server.address) && !options->pushes)
		fail_usage("the options for a server need --push");
	if (options->recorder.whole_arguments && !options->recorder.capture.arguments)
		fail_usage("--args and --no-args exclude each other");
	if (options->user && !options->command)
		fail_usage("--user says who runs CMD, and there is none");
	if (!ways && (options->follow || options->detach) && !options->recorder.capture.descendants)
		fail_usage("--no-children leaves nothing for %s to record once CMD returns",
			   options->detach ? "--detach" : "--follow");
}

static error_t parse_capture_option(int key, const char *value, struct capture_options *capture)
{
	switch (key) {
	case 'F':
		capture->frequency_hz = parse_amount("-F", value, false, 1, 20000);
		return 0;
	case OPTION_NO_CHILDREN:
		capture->descendants = false;
		return 0;
	case OPTION_NO_ARGS:
		capture->arguments = false;
		return 0;
	case OPTION_BUFFER:
		capture->buffer_bytes = parse_amount("--buffer", value, true, 64 << 10, 1 << 30);
		return 0;
	case OPTION_SAVE_SLOW:
		capture->slow_request_ns = parse_length("--save-slow", value);
		return 0;
	case OPTION_TIMELINE:
		capture->timeline = parse_choice("--timeline", value, timelines, TIMELINE_COUNT);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct record_options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->stacks;
		state->child_inputs[1] = &options->counters;
		state->child_inputs[2] = &options->push;
		return 0;
	case 'p':
		while (value)
			arrput(options->attach, strsep(&value, ","));
		return 0;
	case OPTION_CGROUP:
		options->cgroup = value;
		return 0;
	case OPTION_CONTAINER:
		options->container = value;
		return 0;
	case 'a':
		options->all = true;
		return 0;
	case 'o':
		options->output_path = value;
		return 0;
	case 'd':
		options->duration_ns = parse_length("-d", value);
		return 0;
	case OPTION_MAX_SIZE:
		options->recorder.max_bytes =
			parse_amount("--max-size", value, true, 256 << 10, UINT64_C(1) << 42);
		return 0;
	case OPTION_ARGS:
		options->recorder.whole_arguments = true;
		return 0;
	case OPTION_FOLLOW:
		options->follow = true;
		return 0;
	case OPTION_DETACH:
		options->detach = true;
		return 0;
	case OPTION_PUSH:
		options->pushes = true;
		return 0;
	case OPTION_PUSH_INTERVAL:
		options->push_interval_ns = parse_length("--push-interval", value);
		options->push.is_given = true;
		return 0;
	case OPTION_USER:
		options->user = value;
		return 0;
	case OPTION_ENV:
		add_variables(&options->recorder, value);
		return 0;
	case OPTION_KEEP:
		options->recorder.keep_ns = parse_length("--keep", value);
		return 0;
	case OPTION_ENGINE:
		options->recorder.engine = value;
		return 0;
	case 'q':
		options->quiet = true;
		return 0;
	case 'g':
		return 0;
	case ARGP_KEY_ARG: /* the rest is the command's */
		options->command = state->argv + state->next - 1;
		state->next = state->argc;
		return 0;
	default:
		return parse_capture_option(key, value, &options->recorder.capture);
	}
}

const struct argp record_argp = {
	.options = options_table,
	.parser = parse_option,
	.args_doc = "[--] CMD...\n-p PID|NAME [[--] CMD...]",
	.doc = help,
	.children =
		(const struct argp_child[]){
			{ .argp = &stack_argp, .header = "Taking stacks:", .group = 4 },
			{ .argp = &counter_argp, .header = "Counting events:", .group = 5 },
			{ .argp = &push_argp, .group = 6 },
			{ 0 } }
};

void parse_record_options(int argc, char **argv, struct record_options *options)
{
	*options = (struct record_options){
		.output_path = "dwell.rec",
		.push_interval_ns = 10 * NS_PER_S,
		.recorder = { .engine = "auto",
			      .capture = { .descendants = true,
					   .arguments = true,
					   .wants_requests = true,
					   .frequency_hz = 499,
					   .counters = &options->counters } },
	};
	argp_err_exit_status = EXIT_RECORD_FAILED;
	argp_parse(&record_argp, argc, argv, ARGP_IN_ORDER, NULL, options);
	check_target(options);
}

struct error *record_target_choose(struct record_target *target, struct record_options *options,
				   pid_t command)
{
	struct capture_options *capture = &options->recorder.capture;
	if (options->attach) {
		capture->target = TARGET_PROCESSES;
		arrput(target->title, "-p");
		array_each(word, options->attach) {
			TRY(find_processes(*word, &target->pids));
			arrput(target->title, *word);
		}
	} else if (options->cgroup) {
		capture->target = TARGET_CGROUP;
		TRY(find_cgroup(options->cgroup, &target->cgroup_folder));
		arrput(target->title, "--cgroup");
		arrput(target->title, options->cgroup);
	} else if (options->container) {
		capture->target = TARGET_CGROUP;
		TRY(find_container(options->container, &target->cgroup_folder));
		arrput(target->title, "--container");
		arrput(target->title, options->container);
	} else if (options->all) {
		capture->target = TARGET_ALL;
		arrput(target->title, "--all");
	} else {
		capture->target = TARGET_COMMAND;
		arrput(target->pids, command);
		for (char **word = options->command; *word; word++)
			if (capture->arguments || word == options->command)
				arrput(target->title, *word);
	}
	capture->cgroup_folder = target->cgroup_folder;
	capture->may_stop_threads = options->stacks.may_stop_threads;
	capture->stack_limit_bytes = options->stacks.limit_bytes;
	capture->workers = options->stacks.workers;
	capture->pids = target->pids;
	capture->pid_count = arrlenu(target->pids);
	options->recorder.title = target->title;
	options->recorder.title_words = arrlenu(target->title);
	return NULL;
}

void record_target_deinit(struct record_target *target)
{
	arrfree(target->pids);
	arrfree(target->title);
	free(target->cgroup_folder);
}
