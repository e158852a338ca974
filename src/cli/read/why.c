#include "render/reports/why.h"

#include <string.h>

#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/read/reading.h"
#include "cli/read/requests.h"
#include "render/text/advice.h"

#define DEFAULT_ROWS 15

enum {
	OPTION_CUT = 0x100,
};

struct request {
	struct reading reading;
	struct cut *cuts;
};

static const struct argp_option options[] = {
	{ "cut", OPTION_CUT, "FUNCTION=PERCENT", 0,
	  "Predict the elapsed time with that share of the function's time removed; may be "
	  "repeated",
	  0 },
	{ "limit", READING_LIMIT, "N", 0, "At most N rows in a list; 0 for all", 0 },
	{ "json", READING_JSON, NULL, 0, "All of it, as JSON", 0 },
	{ 0 },
};

static const char help[] =
	"Show what set the elapsed time: each wait of the main thread is replaced by what its "
	"waker was doing. FILE is " DEFAULT_RECORDING " by default.\v"
	"--thread and --pid choose another thread to start from. The path itself goes wherever it "
	"leads.\n\n"
	"Examples:\n"
	"  dwell why                          The critical path of the command\n"
	"  dwell why --cut parse=50           What a parse twice as fast would gain\n"
	"  dwell why --thread 4711 --from 2 --to 2.5";

/* The last "=" counts, since a name may have one: operator==. */
static struct cut parse_cut(char *text)
{
	char *sign = strrchr(text, '='), *end = NULL;
	double percent = sign ? strtod(sign + 1, &end) : 0;
	if (!sign || sign == text || end == sign + 1 || (*end && strcmp(end, "%") != 0) ||
	    !(percent >= 0 && percent <= 100))
		fail_usage("--cut: '%s' is not FUNCTION=PERCENT\n"
			   "PERCENT is from 0 to 100: parse=50 halves the time in parse.",
			   text);
	*sign = '\0';
	return (struct cut){ text, percent / 100 };
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	switch (key) {
	case OPTION_CUT:
		arrput(request->cuts, parse_cut(value));
		return 0;
	default:
		return parse_reading_option(key, value, state, &request->reading);
	}
}

/* Leaves the filters that choose a thread and a range. The others are for the path's parts. */
static struct filter take_part_filter(struct filter *filter)
{
	struct filter parts = { .states = filter->states,
				.kinds = filter->kinds,
				.objects = TAKE(filter->objects),
				.functions = TAKE(filter->functions),
				.min_wait_ns = filter->min_wait_ns };
	filter->states = filter->kinds = filter->min_wait_ns = 0;
	return parts;
}

static struct error *check_cuts(const struct recording *recording, const struct cut *cuts)
{
	array_each(cut, cuts)
		if (!cut_applies(&recording->dictionary, cut))
			return error_new("--cut: no stack has a function '%s'\n"
					 "A name must match as a whole; '*part*' matches a part.",
					 cut->function);
	return NULL;
}

static struct error *explain(struct request *request)
{
	struct reading *reading = &request->reading;
	if (filter_names_requests(&reading->filter) && request->cuts)
		fail_usage("--cut does not go with --request or --slower-than");
	if (filter_names_requests(&reading->filter))
		return explain_selected_requests(reading);
	AUTO(filter_deinit) struct filter part_filter = take_part_filter(&reading->filter);
	TRY(reading_open(reading));
	if (!recording_has(reading->recording, HAS_SAMPLES))
		return error_new("%s has sums from a server, and no timeline to follow\nUse a "
				 "recording from the host itself.",
				 reading->path);
	TRY(check_cuts(reading->recording, request->cuts));
	AUTO(explanation_deinit) struct explanation explanation = { 0 };
	TRY(explanation_init(&explanation, reading->recording, reading->profile, &part_filter,
			     request->cuts));
	if (!explanation.path.subject)
		return error_new("there is no thread to explain");
	if (reading->json) {
		render_why_json(stdout, &explanation);
	} else {
		struct screen screen = screen_of(stdout);
		render_why_text(&screen, &explanation, reading->limit);
	}
	TRY(finish_output(stdout, "standard output"));
	if (!request->cuts || explanation.has_prediction)
		return NULL;
	AUTO_FREE char *missing = describe_missing_turns(reading->recording);
	return error_new("cannot predict: %s", missing);
}

int why_main(int argc, char **argv)
{
	struct request request = { .reading.limit = DEFAULT_ROWS };
	parse_reading_command(argc, argv, options, parse_option, help, &request);
	struct error *error = explain(&request);
	reading_deinit(&request.reading);
	arrfree(request.cuts);
	return error ? fail_with(EXIT_FAILURE, error) : EXIT_SUCCESS;
}
