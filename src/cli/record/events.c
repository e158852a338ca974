#include <fnmatch.h>
#include <string.h>

#include "capture/counters/choose.h"
#include "capture/counters/trial.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/read/reading.h"
#include "cli/record/counter_options.h"
#include "cli/record/event_rows.h"

enum {
	OPTION_JSON = 0x100,
};

struct request {
	bool json, all;
	const char *pattern;
	struct counter_plan chosen;
};

static const struct argp_option options[] = {
	{ "all", 'a', NULL, 0, "Also name each event that is unavailable, and say why", 0 },
	{ "json", OPTION_JSON, NULL, 0, "The same, as JSON", 0 },
	{ 0 },
};

static const char help[] =
	"List the events that this user can count on this machine, by trying each. PATTERN is a "
	"part of a name or description, and may hold * and ?.\v"
	"Examples:\n"
	"  dwell events                     What 'dwell record -e' can count\n"
	"  dwell events tlb                 Everything about TLBs, available or not\n"
	"  dwell events --counters ev.xml   Check an event list without recording";

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->chosen;
		return 0;
	case 'a':
		request->all = true;
		return 0;
	case OPTION_JSON:
		request->json = true;
		return 0;
	case ARGP_KEY_ARG:
		if (request->pattern)
			fail_usage("events takes one pattern, not also '%s'", value);
		request->pattern = value;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static bool matches(const char *pattern, const char *text)
{
	AUTO_FREE char *anywhere = xasprintf("*%s*", pattern ?: "");
	return text && fnmatch(anywhere, text, FNM_CASEFOLD) == 0;
}

/* The entry of that name, with or without a domain; or NULL. */
static const struct catalog_entry *find_entry(const struct catalog_entry *catalog, const char *name)
{
	array_each(entry, catalog) {
		size_t length = strlen(entry->name);
		if (strncmp(name, entry->name, length) != 0)
			continue;
		const char *rest = name + length;
		if (!*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "uk")]))
			return entry;
	}
	return NULL;
}

static struct event_row *try_chosen(struct request *request, const struct catalog_entry *catalog)
{
	struct event_row *rows = NULL;
	try_plan(&request->chosen);
	array_each(counter, request->chosen.counters) {
		struct event_row row = { find_entry(catalog, counter->name), &request->chosen,
					 counter };
		if (matches(request->pattern, counter->name))
			arrput(rows, row);
	}
	return rows;
}

/* `plans` has an empty one for each entry. */
static struct event_row *try_catalog(const struct request *request,
				     const struct catalog_entry *catalog,
				     struct counter_plan *plans)
{
	struct event_row *rows = NULL;
	bool lists_all = request->all || request->pattern || !request->json;
	array_each(entry, catalog) {
		if (!matches(request->pattern, entry->name) &&
		    !matches(request->pattern, entry->alias) &&
		    !matches(request->pattern, entry->description))
			continue;
		struct counter_plan *plan = &plans[entry - catalog];
		/* Some of libpfm4's unit masks are no event without a second mask or a value. */
		AUTO_ERROR struct error *incomplete =
			plan_add_counter(plan, entry->name, DOMAIN_ALL, NULL);
		if (incomplete)
			continue;
		try_plan(plan);
		if (lists_all || !why_unavailable(plan, plan->counters))
			arrput(rows, ((struct event_row){ entry, plan, plan->counters }));
	}
	return rows;
}

static struct error *print_rows(const struct request *request, const struct event_row *rows)
{
	if (!rows && request->pattern)
		return error_new("no event matches '%s'", request->pattern);
	struct screen screen = screen_of(stdout);
	if (request->json)
		print_events_json(stdout, rows);
	else
		print_events_text(&screen, rows,
				  request->all || request->pattern || request->chosen.counters);
	return finish_output(stdout, "standard output");
}

int events_main(int argc, char **argv)
{
	const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.args_doc = "[PATTERN]",
		.doc = help,
		.children = (const struct argp_child[]){ { .argp = &counter_names_argp,
							   .header = "Check only these:",
							   .group = 1 },
							 { 0 } },
	};
	struct request request = { 0 };
	argp_err_exit_status = EXIT_USAGE;
	argp_parse(&argp, argc, argv, 0, NULL, &request);

	AUTO(catalog_deinit) struct catalog_entry *catalog = NULL;
	list_perf_events(&catalog);
	list_presets(&catalog);
	list_native_events(&catalog);
	AUTO_FREE struct counter_plan *plans = xcalloc(arrlenu(catalog), sizeof *plans);
	AUTO_ARRAY struct event_row *rows = request.chosen.counters
						    ? try_chosen(&request, catalog)
						    : try_catalog(&request, catalog, plans);
	struct error *error = print_rows(&request, rows);
	for (size_t i = 0; i < arrlenu(catalog); i++)
		counter_plan_deinit(&plans[i]);
	counter_plan_deinit(&request.chosen);
	return error ? fail_with(EXIT_FAILURE, error) : EXIT_SUCCESS;
}
