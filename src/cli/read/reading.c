#include "cli/read/reading.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include "analysis/requests/selection.h"
#include "base/containers.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/read/filter_options.h"
#include "render/text/caveats.h"
#include "render/text/figures.h"

#define WIDEST_SCREEN 200

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct reading *reading = state->input;
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &reading->filter;
	else if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;
	else if (reading->path)
		fail_usage("'%s' is one file too many: give one recording", value);
	else
		reading->path = value;
	return 0;
}

static const struct argp reading_argp = {
	.parser = parse_option,
	.args_doc = "[FILE]",
	.children = (const struct argp_child[]){ { &filter_argp, 0, FILTER_HEADING, 1 }, { 0 } },
};

void parse_reading_command(int argc, char **argv, const struct argp_option *options,
			   argp_parser_t parser, const char *help, void *request)
{
	const struct argp_child children[] = { { .argp = &reading_argp }, { 0 } };
	const struct argp argp = {
		.options = options, .parser = parser, .doc = help, .children = children
	};
	argp_err_exit_status = EXIT_USAGE;
	argp_parse(&argp, argc, argv, 0, NULL, request);
}

error_t parse_reading_option(int key, char *value, struct argp_state *state,
			     struct reading *reading)
{
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = reading;
	else if (key == READING_JSON)
		reading->json = true;
	else if (key == READING_LIMIT)
		reading->limit = parse_limit("--limit", value);
	else if (key == READING_EVENT)
		reading->event_name = value;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static bool takes_any_thread(const struct reading *reading)
{
	const struct dictionary *dictionary = &reading->recording->dictionary;
	for (thread_id id = 1; id < dictionary_size(dictionary, TABLE_THREAD); id++)
		if (filter_takes_thread(&reading->filter, dictionary, id))
			return true;
	return false;
}

static void explain_emptiness(const struct reading *reading)
{
	const struct filter *filter = &reading->filter;
	const struct recording *recording = reading->recording;
	if (!filter_is_set(filter))
		say("%s has no thread's time in it", reading->path);
	else if (profile_duration_ns(reading->profile) <= 0)
		say("nothing matches the time range: the recording lasts %s",
		    figure_time(recording->end_ns - recording->start_ns).text);
	else if (!takes_any_thread(reading))
		say("nothing matches the filter: there is no such thread or process\n"
		    "'dwell report --by thread' and '--by process' list them.");
	else if (arrlen(filter->intervals) == 1)
		say("nothing matches the filter: no request took that long\n'dwell requests' shows "
		    "how long they took.");
	else if (filter->objects)
		say("nothing matches the filter\n'dwell report --by object' lists the objects.");
	else if (filter->functions)
		say("nothing matches the filter\nA name must match as a whole; '*part*' matches a "
		    "part.");
	else
		say("nothing matches the filter");
}

struct error *reading_open(struct reading *reading)
{
	bool is_default = !reading->path;
	reading->path = is_default ? DEFAULT_RECORDING : reading->path;
	if (is_default && access(reading->path, F_OK) < 0 && errno == ENOENT)
		return error_new("there is no %s here\nName a recording, or make one with "
				 "'dwell record -- COMMAND'.",
				 reading->path);
	TRY(recording_open_tail(reading->path, reading->filter.last_ns ?: UINT64_MAX,
				&reading->recording));
	if (!reading->traces_requests)
		TRY(select_requests(reading->recording, &reading->filter));
	TRY((reading->is_detailed ? profile_create_detailed : profile_create)(
		reading->recording, &reading->filter, &reading->profile));
	AUTO_FREE char *incomplete = describe_incomplete(reading->recording);
	if (incomplete)
		say("warning: %s %s", reading->path, incomplete);
	if (reading->filter.unlisted_part >= 0.01)
		say("warning: only a sample of the requests under 10 ms is kept, so this lacks "
		    "about "
		    "%s of the time of those that match\n'dwell requests' weighs them for the "
		    "rest.",
		    figure_percent(reading->filter.unlisted_part, 1).text);
	if (!reading->profile->threads && !reading->traces_requests)
		explain_emptiness(reading);
	if (reading->event_name) {
		counter_id counter;
		TRY(find_sampled_counter(reading->profile, reading->event_name, &counter));
		attribution_init(&reading->event, reading->profile, counter);
	}
	return NULL;
}

void reading_deinit(struct reading *reading)
{
	attribution_deinit(&reading->event);
	profile_destroy(reading->profile);
	recording_close(reading->recording);
	filter_deinit(&reading->filter);
}

static const char *variable(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

struct screen screen_of(FILE *out)
{
	struct screen screen = { .out = out, .width = PLAIN_WIDTH };
	struct winsize size;
	if (ioctl(fileno(out), TIOCGWINSZ, &size) < 0)
		return screen;
	const char *locale = variable("LC_ALL") ?: variable("LC_CTYPE") ?: variable("LANG") ?: "";
	screen.width = MIN(MAX(size.ws_col, PLAIN_WIDTH), WIDEST_SCREEN);
	screen.colour = !variable("NO_COLOR") && strcmp(variable("TERM") ?: "", "dumb") != 0;
	screen.unicode = strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
	return screen;
}

struct error *finish_output(FILE *out, const char *name)
{
	if (fflush(out) == 0 && !ferror(out))
		return NULL;
	return error_errno(errno ? errno : EIO, "cannot write to %s", name);
}
