#include <math.h>
#include <string.h>

#include "analysis/compare/compare.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/read/diff_sides.h"
#include "cli/read/filter_options.h"
#include "cli/read/reading.h"
#include "render/page/diff_page.h"

#define LEVEL 0.01
#define DEFAULT_ROWS 10

struct request {
	char *paths[SIDE_COUNT];
	struct filter filter;
	const char *page;
	size_t limit;
	double least_part, fail_part; /* the latter is NAN if not given */
	bool json, shows_all;
};

enum {
	OPTION_JSON = 0x100,
	OPTION_FAIL_ABOVE,
	OPTION_MIN_CHANGE,
	OPTION_LIMIT,
	OPTION_ALL,
};

static const struct argp_option options[] = {
	{ "json", OPTION_JSON, NULL, 0, "Print everything, as JSON", 0 },
	{ "output", 'o', "OUT.html", 0,
	  "Also write a page: a differential flame graph and both timelines", 0 },
	{ "fail-above", OPTION_FAIL_ABOVE, "PERCENT", 0,
	  "Exit with 3 if B takes that much longer, beyond the noise", 0 },
	{ "min-change", OPTION_MIN_CHANGE, "PERCENT", 0, "The smallest change worth reporting (2)",
	  0 },
	{ "all", OPTION_ALL, NULL, 0, "List what did not change, too", 0 },
	{ "limit", OPTION_LIMIT, "N", 0, "Rows in a table (10); 0 for all", 0 },
	{ 0 },
};

static const char help[] =
	"Show what changed from A to B, and why. Each is a recording, a folder of them, or a "
	"sweep.\v"
	"Examples:\n"
	"  dwell diff by-hand.rec from-script.rec\n"
	"  dwell diff runs/mode=split runs/mode=queue -o diff.html\n"
	"  dwell diff --fail-above 5 last-release this-commit\n\n"
	"It takes two or more runs a side to tell a change from noise; 'dwell sweep' makes them.";

static double parse_percent(const char *option, const char *text)
{
	char *end;
	double percent = strtod(text, &end);
	if (end == text || (*end && strcmp(end, "%") != 0) || !isfinite(percent) || percent < 0)
		fail_usage("%s takes a percentage, such as 5, not '%s'", option, text);
	return percent / 100;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->filter;
		return 0;
	case OPTION_JSON:
		request->json = true;
		return 0;
	case 'o':
		request->page = value;
		return 0;
	case OPTION_FAIL_ABOVE:
		request->fail_part = parse_percent("--fail-above", value);
		return 0;
	case OPTION_MIN_CHANGE:
		request->least_part = parse_percent("--min-change", value);
		return 0;
	case OPTION_ALL:
		request->shows_all = true;
		return 0;
	case OPTION_LIMIT:
		request->limit = parse_limit("--limit", value);
		return 0;
	case ARGP_KEY_ARG:
		if (state->arg_num >= SIDE_COUNT)
			fail_usage("'%s' is one too many\nPut the runs of each side in a folder.",
				   value);
		request->paths[state->arg_num] = value;
		return 0;
	case ARGP_KEY_END:
		if (state->arg_num < SIDE_COUNT)
			fail_usage("diff compares two recordings, or two folders of them");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct error *write_page(const struct request *request, const struct diff *diffs)
{
	AUTO(output_deinit) struct output output;
	TRY(output_open(&output, request->page));
	TRY(render_diff_page(output.stream, diffs, &request->filter));
	return output_finish(&output);
}

static struct error *print_diffs(const struct request *request, const struct diff *diffs)
{
	struct screen screen = screen_of(stdout);
	if (request->json)
		render_diff_json(stdout, diffs);
	for (size_t i = 0; !request->json && i < arrlenu(diffs); i++) {
		fputs(i ? "\n\n" : "", stdout);
		render_diff_text(&screen, &diffs[i], request->limit, request->shows_all);
	}
	return finish_output(stdout, "standard output");
}

static bool exceeds(const struct diff *diff, double most_part)
{
	const struct change *elapsed = find_total(&diff->comparison, MEASURE_ELAPSED, 0);
	double part = elapsed->test.difference / elapsed->sides[BEFORE].mean;
	bool is_tested = knows_noise(&diff->comparison), is_over = part > most_part;
	if (is_over && is_tested && !elapsed->test.is_rejected) {
		say("warning: %s takes %.1f%% longer, but that is within the noise\nMore runs "
		    "would tell.",
		    diff->names[AFTER], 100 * part);
		return false;
	}
	if (is_over)
		say("%s takes %.1f%% longer, which is above %g%%%s", diff->names[AFTER], 100 * part,
		    100 * most_part,
		    is_tested ? "" : "\nWith one run on a side, that may be noise.");
	return is_over;
}

static struct error *diff_sides(const struct request *request, int *status)
{
	AUTO(diffs_cleanup) struct diff *diffs = NULL;
	TRY(load_diffs(request->paths, &request->filter, &diffs));
	array_each(diff, diffs) {
		diff->comparison.level = LEVEL / arrlen(diffs);
		diff->comparison.least_part = request->least_part;
		compare(&diff->comparison);
	}
	TRY(print_diffs(request, diffs));
	if (request->page)
		TRY(write_page(request, diffs));
	array_each(diff, diffs)
		*status = exceeds(diff, request->fail_part) ? EXIT_THRESHOLD : *status;
	return NULL;
}

int diff_main(int argc, char **argv)
{
	struct request request = { .limit = DEFAULT_ROWS, .least_part = 0.02, .fail_part = NAN };
	const struct argp_child children[] = { { &filter_argp, 0, FILTER_HEADING, 1 }, { 0 } };
	const struct argp argp = { options, parse_option, "A B", help, children, NULL, NULL };
	argp_err_exit_status = EXIT_USAGE;
	argp_parse(&argp, argc, argv, 0, NULL, &request);
	int status = EXIT_SUCCESS;
	struct error *error = diff_sides(&request, &status);
	filter_deinit(&request.filter);
	return error ? fail_with(EXIT_FAILURE, error) : status;
}
