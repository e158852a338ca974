#include <string.h>

#include "base/containers.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/read/reading.h"
#include "render/exports/exports.h"
#include "render/folded.h"
#include "render/perfsuite.h"

static struct error *export_folded(FILE *out, const struct profile *profile)
{
	render_folded(out, profile);
	return NULL;
}

static struct error *export_perfsuite(FILE *out, const struct profile *profile)
{
	if (!profile->recording->counters)
		say("warning: the recording has no counters\nRecord with -e EVENT or --counters "
		    "FILE.xml.");
	return render_perfsuite(out, profile);
}

static const struct format {
	const char *name;
	struct error *(*render)(FILE *out, const struct profile *profile);
	struct error *(*render_folder)(int folder, const struct profile *profile);
	void (*render_event)(FILE *out, const struct attribution *attribution);
	/* If there is one, it may refuse the profile before the output is opened. */
	struct error *(*check)(const struct profile *profile);
	bool is_binary;
} formats[] = {
	{ "folded", export_folded, .render_event = render_event_folded },
	{ "svg", render_svg, .render_event = render_event_svg },
	{ "pprof", render_pprof, .render_event = render_event_pprof, .is_binary = true },
	{ "speedscope", .render = render_speedscope },
	{ "firefox", render_firefox, .check = check_firefox },
	{ "perfetto", render_perfetto, .is_binary = true },
	{ "ctf", .render_folder = render_ctf, .check = check_ctf },
	{ "sqlite", render_sqlite, .is_binary = true },
	{ "perfsuite", export_perfsuite, .check = check_perfsuite },
};

struct request {
	struct reading reading;
	const struct format *format;
	const char *output;
};

enum {
	OPTION_FORMAT = 0x100,
};

static const struct argp_option options[] = {
	{ "format", OPTION_FORMAT, "FORMAT", 0, "One of those below", 0 },
	{ "event", READING_EVENT, "NAME", 0,
	  "Weigh stacks by the event of 'record --sample-on', not by time", 0 },
	{ "output", 'o', "OUT", 0, "Write to OUT instead of standard output", 0 },
	{ 0 },
};

static const char help[] =
	"Write a recording in another tool's format. FILE is " DEFAULT_RECORDING " by default.\v"
	"Formats:\n"
	"  folded      A line for each stack, for flame graph tools\n"
	"  svg         A flame graph\n"
	"  pprof       For `go tool pprof` and the services that take it\n"
	"  speedscope  For speedscope\n"
	"  firefox     For the Firefox Profiler\n"
	"  perfetto    Thread states, wake-ups, stacks and counters, for Perfetto\n"
	"  ctf         A folder with a kernel trace, for Trace Compass and babeltrace2\n"
	"  sqlite      Tables to query\n"
	"  perfsuite   Each process's counters, as PerfSuite's XML\n\n"
	"Examples:\n"
	"  dwell export --format svg -o wall.svg\n"
	"  dwell export --format perfetto --last 5s -o trace.pftrace\n"
	"  dwell export --format folded --state blocked -o waits.folded old.rec\n"
	"  dwell export --format folded --event page-faults -o faults.folded\n"
	"  dwell export --format perfsuite -o counts.xml";

static const struct format *parse_format(const char *word)
{
	const char *names[COUNT_OF(formats)];
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		names[i] = formats[i].name;
	return &formats[parse_choice("--format", word, names, COUNT_OF(formats))];
}

static void check_request(const struct request *request)
{
	const struct format *format = request->format;
	if (!format)
		fail_usage("export needs a format\nTry --format %s.", formats[0].name);
	if (request->reading.event_name && !format->render_event)
		fail_usage("--format %s does not take --event", format->name);
	if (format->render_folder && !request->output)
		fail_usage("--format %s makes a folder\nName it with -o.", format->name);
	if (format->is_binary && !request->output && isatty(STDOUT_FILENO))
		fail_usage("%s is a binary format, and this is a terminal\nName a file with -o.",
			   format->name);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	switch (key) {
	case OPTION_FORMAT:
		request->format = parse_format(value);
		return 0;
	case 'o':
		request->output = strcmp(value, "-") == 0 ? NULL : value;
		return 0;
	case ARGP_KEY_END:
		check_request(request);
		return 0;
	default:
		return parse_reading_option(key, value, state, &request->reading);
	}
}

static struct error *fill_folder(int folder, const void *context)
{
	const struct request *request = context;
	return request->format->render_folder(folder, request->reading.profile);
}

static struct error *export_recording(struct request *request)
{
	const struct format *format = request->format;
	TRY(reading_open(&request->reading));
	const struct profile *profile = request->reading.profile;
	if (format->check)
		TRY(format->check(profile));
	if (format->render_folder)
		return fill_output_folder(request->output, fill_folder, request);

	AUTO(output_deinit) struct output output;
	TRY(output_open(&output, request->output));
	if (format->is_binary && isatty(fileno(output.stream)))
		return error_new("%s is a terminal, and %s a binary format", output.name,
				 format->name);
	if (request->reading.event_name)
		format->render_event(output.stream, &request->reading.event);
	else
		TRY(format->render(output.stream, profile));
	return output_finish(&output);
}

int export_main(int argc, char **argv)
{
	struct request request = { 0 };
	parse_reading_command(argc, argv, options, parse_option, help, &request);
	struct error *error = export_recording(&request);
	reading_deinit(&request.reading);
	return error ? fail_with(EXIT_FAILURE, error) : EXIT_SUCCESS;
}
