#include <ctype.h>

#include "base/containers.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/read/reading.h"
#include "render/reports/conditions.h"
#include "render/reports/report.h"

#define OVERVIEW_ROWS 12
#define TABLE_ROWS 40

enum {
	OPTION_JSON = 0x100,
	OPTION_CSV,
	OPTION_BY,
	OPTION_LIMIT,
	OPTION_LONGEST,
	OPTION_EVENT,
	OPTION_CONDITIONS,
};

struct request {
	struct reading reading;
	bool json, csv, conditions;
	enum report_key key;
	size_t limit;	/* 0 for the default */
	size_t longest; /* 0 for a table instead */
	const char *event;
};

static const char *const key_names[REPORT_KEY_COUNT] = {
	[REPORT_BY_THREAD] = "thread",	   [REPORT_BY_PROCESS] = "process",
	[REPORT_BY_FUNCTION] = "function", [REPORT_BY_STACK] = "stack",
	[REPORT_BY_KIND] = "kind",	   [REPORT_BY_OBJECT] = "object",
};

static const struct argp_option options[] = {
	{ "by", OPTION_BY, "KEY", 0, "One table: thread, process, function, stack, kind or object",
	  0 },
	{ "limit", OPTION_LIMIT, "N", 0, "At most N rows in a table; 0 for all", 0 },
	{ "longest", OPTION_LONGEST, "N", 0, "The N longest single waits, with their wakers", 0 },
	{ "event", OPTION_EVENT, "NAME", 0, "Where the event of 'record --sample-on' happens", 0 },
	{ "conditions", OPTION_CONDITIONS, NULL, 0,
	  "What it ran under: input, limits, load, machine...", 0 },
	{ "json", OPTION_JSON, NULL, 0, "Every table, as JSON", 0 },
	{ "csv", OPTION_CSV, NULL, 0, "One table as CSV: functions, unless --by is given", 0 },
	{ 0 },
};

static const char help[] =
	"Show where the time in a recording went. FILE is " DEFAULT_RECORDING " by default.\n"
	"A time with ~ before it is estimated from samples.\v"
	"Examples:\n"
	"  dwell report                       Threads, call paths and functions\n"
	"  dwell report --state running       Only time on a CPU\n"
	"  dwell report --function parse      Its callers and callees\n"
	"  dwell report --by process          The slow files of a build\n"
	"  dwell report --longest 10          Latency spikes\n"
	"  dwell report --event page-faults   The functions that cause them\n"
	"  dwell report --kind network --by object\n"
	"  dwell report --thread 'worker*' --kind lock --by stack\n"
	"  dwell report --from 2 --to 2.5 --json old.rec";

static void check_event_table(const struct request *request)
{
	enum report_key key = request->key;
	if (request->longest)
		fail_usage("give --event or --longest, not both");
	if (key && key != REPORT_BY_FUNCTION && key != REPORT_BY_STACK)
		fail_usage("--event goes with --by function or --by stack\n"
			   "Without it, --by thread and --by process show every count.");
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->reading;
		return 0;
	case OPTION_JSON:
		request->json = true;
		return 0;
	case OPTION_CSV:
		request->csv = true;
		return 0;
	case OPTION_BY:
		request->key = parse_choice("--by", value, key_names, REPORT_KEY_COUNT);
		return 0;
	case OPTION_LIMIT:
		request->limit = parse_limit("--limit", value);
		return 0;
	case OPTION_LONGEST:
		request->longest = parse_limit("--longest", value);
		return 0;
	case OPTION_EVENT:
		request->event = value;
		return 0;
	case OPTION_CONDITIONS:
		request->conditions = true;
		return 0;
	case ARGP_KEY_END:
		if (request->conditions && !request->json &&
		    (request->csv || request->key || request->longest || request->event))
			fail_usage(
				"--conditions does not go with --csv, --by, --longest or --event");
		if (request->event && !request->json)
			check_event_table(request);
		if (request->json && request->csv)
			fail_usage("give --json or --csv, not both");
		if (request->longest && request->key && !request->json)
			fail_usage("give --by or --longest, not both");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static size_t text_limit(const struct request *request)
{
	return request->limit ?: (request->key ? TABLE_ROWS : OVERVIEW_ROWS);
}

static void report_event(const struct request *request, const struct screen *screen,
			 counter_id counter)
{
	const struct profile *profile = request->reading.profile;
	AUTO(attribution_deinit) struct attribution attribution;
	attribution_init(&attribution, profile, counter);
	if (request->csv)
		render_event_csv(screen->out, &attribution, request->key,
				 request->limit ?: SIZE_MAX);
	else
		render_event_text(screen, profile, &attribution, request->key, text_limit(request));
}

static struct error *report(struct request *request)
{
	TRY(reading_open(&request->reading));
	const struct profile *profile = request->reading.profile;
	counter_id counter = 0;
	if (request->event)
		TRY(find_sampled_counter(profile, request->event, &counter));
	AUTO(longest_deinit) struct longest longest = { 0 };
	if (request->longest)
		TRY(longest_init(&longest, profile, request->longest));
	struct screen screen = screen_of(stdout);
	if (request->json)
		render_json(stdout, profile, request->longest ? &longest : NULL,
			    request->limit ?: SIZE_MAX);
	else if (request->conditions)
		render_conditions(&screen, profile->recording);
	else if (request->event)
		report_event(request, &screen, counter);
	else if (request->csv && request->longest)
		render_longest_csv(stdout, profile, &longest);
	else if (request->csv)
		render_csv(stdout, profile, request->key, request->limit ?: SIZE_MAX);
	else if (request->longest)
		render_longest_text(&screen, profile, &longest);
	else
		render_text(&screen, profile, request->key, text_limit(request));
	return finish_output(stdout, "standard output");
}

int report_main(int argc, char **argv)
{
	struct request request = { 0 };
	parse_reading_command(argc, argv, options, parse_option, help, &request);
	struct error *error = report(&request);
	reading_deinit(&request.reading);
	return error ? fail_with(EXIT_FAILURE, error) : EXIT_SUCCESS;
}
