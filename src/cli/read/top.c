#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/read/reading.h"
#include "render/text/figures.h"
#include "top/view.h"

#define USUAL_WINDOW_NS (5 * NS_PER_S)
#define LEAST_KEPT_NS (60 * NS_PER_S)

enum {
	OPTION_ENGINE = 256,
	OPTION_PTRACE,
};

struct request {
	struct reading reading;
	const char **record_options; /* stb_ds array */
	bool attaches;
	struct feed *feed;
};

static const struct argp_option options[] = {
	{ NULL, 'p', "PID|NAME,...", 0, "Watch running processes, and their descendants", 0 },
	{ "engine", OPTION_ENGINE, "NAME", 0, "With -p: auto, bpf, perf or proc", 0 },
	{ "frequency", 'F', "HZ", 0, "With -p: on-CPU samples a second (499)", 0 },
	{ "ptrace", OPTION_PTRACE, "WHEN", 0,
	  "With -p: whether an engine may stop threads for their stacks: auto (no), always or "
	  "never",
	  0 },
	{ 0 },
};

static const char help[] =
	"Watch threads, hot functions and waits live: those of running processes, or of a "
	"recording (dwell.rec) while it is made. It shows the last 5 seconds, or --last."
	"\v"
	"Examples:\n"
	"  sudo dwell top -p redis-server           A running server\n"
	"  sudo dwell top -p 1234 --kind lock       Only its waits for locks\n"
	"  dwell top --last 30s                     A recording in progress\n\n"
	"Press ? for the keys, and q to quit.";

static void pass_on(struct request *request, const char *option, const char *value)
{
	arrput(request->record_options, option);
	arrput(request->record_options, value);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	static const char *const whens[] = { "auto", "always", "never" };
	struct request *request = state->input;
	switch (key) {
	case 'p':
		request->attaches = true;
		pass_on(request, "-p", value);
		return 0;
	case OPTION_ENGINE:
		pass_on(request, "--engine", value);
		return 0;
	case 'F':
		parse_amount("-F", value, false, 1, 20000);
		pass_on(request, "-F", value);
		return 0;
	case OPTION_PTRACE:
		parse_choice("--ptrace", value, whens, COUNT_OF(whens));
		pass_on(request, "--ptrace", value);
		return 0;
	case ARGP_KEY_END:
		if (request->attaches && request->reading.path)
			fail_usage("-p and a recording exclude each other");
		if (!request->attaches && request->record_options)
			fail_usage("%s needs -p", request->record_options[0]);
		return 0;
	default:
		return parse_reading_option(key, value, state, &request->reading);
	}
}

static struct error *attach(struct request *request, struct source *source)
{
	struct figure keep =
		figure_of("%.0fs", MAX(2.0 * source->filter->last_ns, LEAST_KEPT_NS) / NS_PER_S);
	pass_on(request, "--keep", keep.text);
	pass_on(request, "--timeline", "off");
	arrput(request->record_options, "-q");
	TRY(feed_create(request->record_options, &request->feed));
	source->feed = request->feed;
	source->path = request->feed->path;
	return NULL;
}

static struct error *open_file(const char *path, struct source *source)
{
	source->path = path ?: DEFAULT_RECORDING;
	if (!path && access(source->path, F_OK) < 0 && errno == ENOENT)
		return error_new("there is no %s here\nName a recording, or watch a process with "
				 "'dwell top -p PID'.",
				 source->path);
	source_refresh(source);
	return TAKE(source->trouble);
}

/* Returns a descriptor that can be read once one of them has come. */
static int catch_endings(void)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGQUIT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

static struct error *run(struct request *request)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return error_new("top needs a terminal\nFor a script or a pipe, record, and read "
				 "with 'dwell report --last 5s'.");
	struct filter *filter = &request->reading.filter;
	if (!filter_has_range(filter))
		filter->last_ns = USUAL_WINDOW_NS;
	AUTO(source_deinit) struct source source = { .filter = filter };
	TRY(request->attaches ? attach(request, &source)
			      : open_file(request->reading.path, &source));
	AUTO_CLOSE int endings = catch_endings();
	if (endings < 0)
		return error_errno(errno, "cannot wait for signals");
	TRY(watch(&source, screen_of(stdout), endings));
	if (!source.feed || !source.feed->has_ended)
		return NULL;
	return feed_failure(source.feed) ?: TAKE(source.trouble);
}

int top_main(int argc, char **argv)
{
	struct request request = { 0 };
	parse_reading_command(argc, argv, options, parse_option, help, &request);
	struct error *error = run(&request);
	feed_destroy(request.feed);
	arrfree(request.record_options);
	reading_deinit(&request.reading);
	return error ? fail_with(1, error) : 0;
}
