#include "render/reports/report.h"
#include "analysis/profile/tasks.h"
#include "base/containers.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/read/reading.h"
#include "cli/record/summary.h"
#include "render/reports/conditions.h"

#define OVERVIEW_ROWS 12
#define TABLE_ROWS 40

enum {
	OPTION_CSV = 0x100,
	OPTION_BY,
	OPTION_LONGEST,
	OPTION_CONDITIONS,
};

struct request {
	struct reading reading;
	bool csv, conditions;
	enum report_key key;
	size_t longest; /* 0 for a table instead */
};

static const struct argp_option options[] = {
	{ "by", OPTION_BY, "KEY", 0,
	  "One table: thread, process, function, stack, kind, object, command or task", 0 },
	{ "limit", READING_LIMIT, "N", 0, "At most N rows in a table; 0 for all", 0 },
	{ "longest", OPTION_LONGEST, "N", 0, "The N longest single waits, with their wakers", 0 },
	{ "event", READING_EVENT, "NAME", 0, "Where the event of 'record --sample-on' happens", 0 },
	{ "conditions", OPTION_CONDITIONS, NULL, 0,
	  "What it ran under: input, limits, load, machine...", 0 },
	{ "json", READING_JSON, NULL, 0, "Every table, as JSON", 0 },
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

static enum report_key parse_key(const char *word)
{
	const char *names[REPORT_KEY_COUNT];
	for (int key = 0; key < REPORT_KEY_COUNT; key++)
		names[key] = report_key_name(key);
	return parse_choice("--by", word, names, REPORT_KEY_COUNT);
}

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
	case OPTION_CSV:
		request->csv = true;
		return 0;
	case OPTION_BY:
		request->key = parse_key(value);
		return 0;
	case OPTION_LONGEST:
		request->longest = parse_limit("--longest", value);
		return 0;
	case OPTION_CONDITIONS:
		request->conditions = true;
		return 0;
	case ARGP_KEY_END:
		if (request->conditions && !request->reading.json &&
		    (request->csv || request->key || request->longest ||
		     request->reading.event_name))
			fail_usage(
				"--conditions does not go with --csv, --by, --longest or --event");
		if (request->reading.event_name && !request->reading.json)
			check_event_table(request);
		if (request->reading.json && request->csv)
			fail_usage("give --json or --csv, not both");
		if (request->longest && request->key && !request->reading.json)
			fail_usage("give --by or --longest, not both");
		return 0;
	default:
		return parse_reading_option(key, value, state, &request->reading);
	}
}

static struct error *report(struct request *request)
{
	struct reading *reading = &request->reading;
	TRY(reading_open(reading));
	AUTO(longest_deinit) struct longest longest = { 0 };
	if (request->longest)
		TRY(longest_init(&longest, reading->profile, request->longest));
	AUTO_ARRAY struct row *tasks = NULL;
	TRY(profile_tasks(reading->profile, &tasks));
	enum table_format format = reading->json ? AS_JSON : request->csv ? AS_CSV : AS_TEXT;
	size_t for_people = request->key ? TABLE_ROWS : OVERVIEW_ROWS;
	AUTO_FREE char *file = recording_argument(reading->path);
	struct report report = {
		.profile = reading->profile,
		.format = format,
		.key = request->key,
		.limit = reading->limit ?: (format == AS_TEXT ? for_people : SIZE_MAX),
		.longest = request->longest ? &longest : NULL,
		.tasks = tasks,
		.file = file,
		.event = reading->event_name ? &reading->event : NULL,
	};
	struct screen screen = screen_of(stdout);
	if (request->conditions && !reading->json)
		render_conditions(&screen, reading->recording);
	else
		render_report(&screen, report);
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
