#include "cli/record/counter_options.h"

#include <string.h>

#include "base/memory.h"
#include "capture/counters/choose.h"
#include "capture/counters/event_list.h"
#include "cli/choices.h"
#include "cli/messages.h"

enum {
	OPTION_COUNTERS = 0x400,
	OPTION_SAMPLE_ON,
};

static void check(struct error *error)
{
	if (error)
		exit(fail_with(argp_err_exit_status, error));
}

static void add_events(struct counter_plan *plan, const char *list)
{
	AUTO_FREE char *copy = xstrdup(list);
	char *rest, *name = strtok_r(copy, ", \t\r\n", &rest);
	if (!name)
		fail_usage("-e takes the names of events\n'dwell events' lists them.");
	for (; name; name = strtok_r(NULL, ", \t\r\n", &rest))
		check(plan_add_counter(plan, name, DOMAIN_ALL, NULL));
}

static void sample_on(struct counter_plan *plan, const char *text)
{
	if (strchr(text, ','))
		fail_usage("--sample-on takes one event, not '%s'", text);
	const char *slash = strchrnul(text, '/');
	uint64_t period =
		*slash ? parse_amount("--sample-on's period", slash + 1, false, 1, 1000000000000)
		       : 0;
	AUTO_FREE char *name = xstrndup(text, slash - text);
	check(plan_sample_on(plan, name, period));
	if (plan->sample_period > period)
		say("%s is sampled every %ju ns: more often would slow the whole machine", name,
		    (uintmax_t)plan->sample_period);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	switch (key) {
	case 'e':
		add_events(state->input, value);
		return 0;
	case OPTION_COUNTERS:
		check(plan_add_event_list(state->input, value));
		return 0;
	case OPTION_SAMPLE_ON:
		sample_on(state->input, value);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "sample-on", OPTION_SAMPLE_ON, "EVENT[/N]", 0,
	  "Count EVENT, and take a stack for every N of them", 0 },
	{ "event", 'e', "EVENT,...", 0, "perf, PAPI or libpfm4 names; see 'dwell events'", 0 },
	{ "counters", OPTION_COUNTERS, "FILE.xml", 0, "The events of a PerfSuite event list", 0 },
	{ 0 },
};

const struct argp counter_argp = { .options = options, .parser = parse_option };
const struct argp counter_names_argp = { .options = options + 1, .parser = parse_option };
