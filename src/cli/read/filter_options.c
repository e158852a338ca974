#include "cli/read/filter_options.h"

#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "cli/choices.h"
#include "query/filter.h"

enum {
	OPTION_THREAD = 0x200,
	OPTION_PID,
	OPTION_HOST,
	OPTION_STATE,
	OPTION_KIND,
	OPTION_OBJECT,
	OPTION_FUNCTION,
	OPTION_MIN_WAIT,
	OPTION_REQUEST,
	OPTION_SLOWER_THAN,
	OPTION_FROM,
	OPTION_TO,
	OPTION_LAST,
	OPTION_NATIVE,
};

static const struct argp_option options[] = {
	{ "thread", OPTION_THREAD, "NAME|TID", 0, "Only these threads", 0 },
	{ "pid", OPTION_PID, "PID", 0, "Only this process", 0 },
	{ "host", OPTION_HOST, "NAME", 0, "Only this host, of a merged recording", 0 },
	{ "state", OPTION_STATE, "STATE", 0, "running, runnable or blocked", 0 },
	{ "kind", OPTION_KIND, "KIND", 0,
	  "Only waits of a kind: network, disk, lock, condition, pipe, poll, sleep, child, "
	  "page-fault, terminal, stopped, gc, memory or other",
	  0 },
	{ "object", OPTION_OBJECT, "NAME", 0, "Only waits for this object", 0 },
	{ "min-wait", OPTION_MIN_WAIT, "TIME", 0, "Only waits at least this long, such as 10ms",
	  0 },
	{ "function", OPTION_FUNCTION, "NAME", 0, "Only stacks with this function in any frame",
	  0 },
	{ "request", OPTION_REQUEST, "ID", 0, "Only the time of this request", 0 },
	{ "slower-than", OPTION_SLOWER_THAN, "TIME", 0,
	  "Only the time of requests that took longer", 0 },
	{ "from", OPTION_FROM, "TIME", 0,
	  "Begin at an offset (2.5, 1m), a time of day (14:30:05) or an RFC 3339 time", 0 },
	{ "to", OPTION_TO, "TIME", 0, "End at such a time", 0 },
	{ "last", OPTION_LAST, "TIME", 0, "Only the recording's last TIME", 0 },
	{ "native", OPTION_NATIVE, NULL, 0, "Keep an interpreter's own C functions in stacks", 0 },
	{ 0 },
};

static struct moment parse_moment(const char *option, const char *text)
{
	struct moment moment = { .base = MOMENT_REALTIME };
	if (parse_rfc3339(text, &moment.ns))
		return moment;
	AUTO_FREE char *on_first_day = xasprintf("1970-01-01T%sZ", text);
	if (parse_rfc3339(on_first_day, &moment.ns))
		return (struct moment){ MOMENT_OF_DAY, moment.ns };
	/* The start of a wait that began before the recording. */
	char *end;
	if (strtod(text, &end) < 0 && !*end)
		return (struct moment){ MOMENT_OFFSET, 0 };
	if (strchr(text, ':') || (strchr(text, '-') && *end))
		fail_usage("%s: '%s' is not a time\nGive an offset from the start, such as 2.5 or "
			   "1m, or a time such as\n14:30:00.250 or 2026-03-01T14:30:00+01:00.",
			   option, text);
	return (struct moment){ MOMENT_OFFSET, parse_time_option(option, text) };
}

static void add_pids(struct filter *filter, char *list)
{
	while (list) {
		char *word = strsep(&list, ","), *end;
		unsigned long pid = strtoul(word, &end, 10);
		if (*end || !pid || pid > INT32_MAX)
			fail_usage("--pid: '%s' is not a process id\n--thread selects by name.",
				   word);
		arrput(filter->pids, pid);
	}
}

static void add_requests(struct filter *filter, char *list)
{
	while (list) {
		char *word = strsep(&list, ","), *end;
		uint64_t id = strtoull(word, &end, 10);
		if (*end || !id || *word == '-')
			fail_usage("--request: '%s' is not an id\n'dwell requests' lists the "
				   "slowest, with their ids.",
				   word);
		arrput(filter->requests, id);
	}
}

/* Zero would mean that it is unset, and everything lasts a nanosecond. */
static void lower_least(const char *option, const char *text, uint64_t *least_ns)
{
	uint64_t ns = MAX(parse_time_option(option, text), 1);
	*least_ns = *least_ns ? MIN(*least_ns, ns) : ns;
}

static uint32_t parse_mask(const char *option, char *list, const char *const *names, size_t count)
{
	uint32_t mask = 0;
	while (list)
		mask |= 1u << parse_choice(option, strsep(&list, ","), names, count);
	return mask;
}

static uint32_t parse_states(char *list)
{
	const char *names[STATE_COUNT];
	for (int state = 0; state < STATE_COUNT; state++)
		names[state] = thread_state_name(state);
	return parse_mask("--state", list, names, STATE_COUNT);
}

static uint32_t parse_kinds(char *list)
{
	const char *names[KIND_COUNT] = { 0 };
	for (int kind = KIND_NONE + 1; kind < KIND_COUNT; kind++)
		names[kind] = wait_kind_name(kind);
	return parse_mask("--kind", list, names, KIND_COUNT);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct filter *filter = state->input;
	switch (key) {
	case OPTION_THREAD:
		arrput(filter->threads, value);
		return 0;
	case OPTION_HOST:
		arrput(filter->hosts, value);
		return 0;
	case OPTION_PID:
		add_pids(filter, value);
		return 0;
	case OPTION_STATE:
		filter->states |= parse_states(value);
		return 0;
	case OPTION_KIND:
		filter->kinds |= parse_kinds(value);
		return 0;
	case OPTION_OBJECT:
		arrput(filter->objects, value);
		return 0;
	case OPTION_FUNCTION:
		arrput(filter->functions, value);
		return 0;
	case OPTION_MIN_WAIT:
		lower_least("--min-wait", value, &filter->min_wait_ns);
		return 0;
	case OPTION_REQUEST:
		add_requests(filter, value);
		return 0;
	case OPTION_SLOWER_THAN:
		lower_least("--slower-than", value, &filter->slower_than_ns);
		return 0;
	case OPTION_FROM:
		filter->from = parse_moment("--from", value);
		return 0;
	case OPTION_TO:
		filter->to = parse_moment("--to", value);
		return 0;
	case OPTION_LAST:
		filter->last_ns = parse_time_option("--last", value);
		if (!filter->last_ns)
			fail_usage("--last must be more than 0");
		return 0;
	case OPTION_NATIVE:
		filter->native = true;
		return 0;
	case ARGP_KEY_END:
		/* Times of day may lie on either side of midnight. */
		if (filter->to.base && filter->to.base != MOMENT_OF_DAY &&
		    filter->from.base == filter->to.base && filter->from.ns >= filter->to.ns)
			fail_usage("--from must be earlier than --to");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp filter_argp = { .options = options, .parser = parse_option };
