#include "cli/fleet/selection_options.h"

#include "base/clock.h"
#include "base/containers.h"
#include "cli/choices.h"

enum {
	OPTION_SERVICE = 0x420,
	OPTION_HOST,
	OPTION_LABEL,
	OPTION_FROM,
	OPTION_TO,
	OPTION_LAST,
};

static const struct argp_option options_table[] = {
	{ "service", OPTION_SERVICE, "NAME", 0, "Only this service", 0 },
	{ "host", OPTION_HOST, "NAME", 0, "Only these hosts; * and ? match anything", 0 },
	{ "label", OPTION_LABEL, "NAME=VALUE", 0,
	  "Only with this label; a repeated NAME means either", 0 },
	{ "from", OPTION_FROM, "TIME", 0, "From an RFC 3339 time, such as 2026-03-01T22:00:00Z",
	  0 },
	{ "to", OPTION_TO, "TIME", 0, "Until such a time", 0 },
	{ "last", OPTION_LAST, "TIME", 0, "From that long ago, such as 1h", 0 },
	{ 0 },
};

static uint64_t parse_time_of_day(const char *option, const char *text)
{
	uint64_t realtime_ns;
	if (!parse_rfc3339(text, &realtime_ns))
		fail_usage("%s: '%s' is not a time\nGive one such as 2026-03-01T14:30:00+01:00, or "
			   "use --last.",
			   option, text);
	return realtime_ns;
}

/* The bucket that has the moment is in. */
static uint32_t bucket_start_s(uint64_t realtime_ns)
{
	return realtime_ns / NS_PER_S / BUCKET_SECONDS * BUCKET_SECONDS;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct selection_options *options = state->input;
	struct selection *selection = &options->selection;
	uint64_t now_ns = realtime_ns(), ns;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->server;
		return 0;
	case OPTION_SERVICE:
		selection->service = value;
		return 0;
	case OPTION_HOST:
		arrput(selection->hosts, value);
		return 0;
	case OPTION_LABEL:
		arrput(selection->labels, parse_label(value));
		return 0;
	case OPTION_FROM:
		selection->from_s = bucket_start_s(parse_time_of_day("--from", value));
		return 0;
	case OPTION_TO:
		ns = parse_time_of_day("--to", value);
		selection->to_s = MAX(MIN(howmany(ns, NS_PER_S), UINT32_MAX), 1);
		return 0;
	case OPTION_LAST:
		ns = parse_time_option("--last", value);
		selection->from_s = bucket_start_s(now_ns - MIN(now_ns, ns));
		return 0;
	case ARGP_KEY_END:
		if (selection->to_s && selection->to_s <= selection->from_s)
			fail_usage("the range ends before it begins");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp selection_argp = { .options = options_table,
				     .parser = parse_option,
				     .children = (const struct argp_child[]){
					     { .argp = &server_argp }, { 0 } } };
