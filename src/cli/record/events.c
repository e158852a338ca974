#include <fnmatch.h>
#include <string.h>

#include "capture/counters/catalog.h"
#include "capture/counters/choose.h"
#include "capture/counters/trial.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/read/reading.h"
#include "cli/record/counter_options.h"
#include "render/table/json.h"
#include "render/text/screen.h"

#define SCHEMA 1
#define NAME_COLUMNS 27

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

struct event_row {
	const struct catalog_entry *entry; /* or NULL, for a name that the catalog does not list */
	const struct counter_plan *plan;   /* after try_plan() */
	const struct planned_counter *counter;
};

static const struct {
	const char *key, *title;
} families[FAMILY_COUNT] = {
	[FAMILY_SOFTWARE] = { "software", "Software events" },
	[FAMILY_HARDWARE] = { "hardware", "Hardware events" },
	[FAMILY_CACHE] = { "cache", "Cache events" },
	[FAMILY_PRESET] = { "preset", "PAPI presets" },
	[FAMILY_NATIVE] = { "native", "Native events" },
};

static enum event_family family_of(const struct event_row *row)
{
	return row->entry ? row->entry->family : FAMILY_NATIVE;
}

static const char *reason_of(const struct event_row *row)
{
	return why_unavailable(row->plan, row->counter);
}

static enum count_domain domain_of(const struct event_row *row)
{
	enum count_domain domain = DOMAIN_ALL;
	array_each(term, row->counter->terms) {
		const struct kernel_event *event = &row->plan->events[term->event];
		if (domain == DOMAIN_ALL && !event_ignores_domain(event))
			domain = kernel_event_domain(event);
	}
	return domain;
}

static void print_formula(const struct screen *screen, const struct event_row *row)
{
	array_each(term, row->counter->terms) {
		const char *name = row->plan->events[term->event].name;
		char sign = term == row->counter->terms ? '=' : term->factor < 0 ? '-' : '+';
		AUTO_FREE char *line = abs(term->factor) == 1 ? xasprintf("%c %s", sign, name)
							      : xasprintf("%c %d * %s", sign,
									  abs(term->factor), name);
		screen_indented(screen, INK_FAINT, NAME_COLUMNS, line);
	}
}

static void print_row(const struct screen *screen, const struct event_row *row)
{
	static const char *const modes[DOMAIN_COUNT] = { "", " (user mode)", " (kernel mode)" };
	const char *alias = row->entry ? row->entry->alias : NULL, *reason = reason_of(row);
	AUTO_FREE char *name =
		xasprintf("%s%s%s", row->counter->name, alias ? ", " : "", alias ?: "");
	AUTO_FREE char *about = xasprintf("%s%s", row->entry ? row->entry->description : "As given",
					  reason ? "" : modes[domain_of(row)]);
	if (strlen(name) + 3 < NAME_COLUMNS && NAME_COLUMNS + (int)strlen(about) <= screen->width) {
		fprintf(screen->out, "  %-*s%s\n", NAME_COLUMNS - 2, name, about);
	} else {
		screen_indented(screen, INK_PLAIN, 2, name);
		screen_indented(screen, INK_PLAIN, NAME_COLUMNS, about);
	}
	if (row->counter->is_preset)
		print_formula(screen, row);
	if (reason) {
		AUTO_FREE char *line = xasprintf("unavailable: %s", reason);
		screen_indented(screen, INK_YELLOW, NAME_COLUMNS, line);
	}
}

static void print_reasons(const struct screen *screen, const struct event_row *rows)
{
	struct {
		const char *key;
		size_t value;
	} *counts = NULL;
	array_each(row, rows) {
		const char *reason = reason_of(row);
		if (!reason)
			continue;
		size_t count = shget(counts, reason) + 1;
		shput(counts, reason, count);
	}
	if (shlen(counts))
		screen_paragraph(screen, INK_BOLD, "Unavailable (--all names them)");
	for (ptrdiff_t i = 0; i < shlen(counts); i++) {
		AUTO_FREE char *line = xasprintf("%zu event%s: %s", counts[i].value,
						 counts[i].value == 1 ? "" : "s", counts[i].key);
		screen_indented(screen, INK_PLAIN, 2, line);
	}
	shfree(counts);
}

/* Both take an stb_ds array. The text sums up those that are unavailable, unless `each` is set. */
static void print_events_text(const struct screen *screen, const struct event_row *rows, bool each)
{
	bool has_printed = false, has_hidden = false;
	for (enum event_family family = 0; family < FAMILY_COUNT; family++) {
		bool has_title = false;
		array_each(row, rows) {
			bool is_hidden = !each && reason_of(row);
			has_hidden |= is_hidden;
			if (family_of(row) != family || is_hidden)
				continue;
			if (!has_title) {
				fputs(has_printed ? "\n" : "", screen->out);
				screen_paragraph(screen, INK_BOLD, "%s", families[family].title);
			}
			has_title = has_printed = true;
			print_row(screen, row);
		}
	}
	if (has_hidden) {
		fputs(has_printed ? "\n" : "", screen->out);
		print_reasons(screen, rows);
	}
}

/* The configs are text, since JSON's numbers do not hold 64 bits. */
static json_t *json_terms(const struct event_row *row)
{
	json_t *terms = json_array();
	array_each(term, row->counter->terms) {
		const struct kernel_event *event = &row->plan->events[term->event];
		json_array_append_new(
			terms,
			json_pack("{so si sI so so}", "event", json_text(event->name), "factor",
				  term->factor, "type", (json_int_t)event->attr.type, "config",
				  json_sprintf("0x%llx", event->attr.config), "config1",
				  json_sprintf("0x%llx", event->attr.config1)));
	}
	return terms;
}

static void print_events_json(FILE *out, const struct event_row *rows)
{
	static const char *const domains[DOMAIN_COUNT] = { "all", "user", "kernel" };
	json_t *events = json_array();
	array_each(row, rows) {
		const char *reason = reason_of(row);
		json_array_append_new(events,
				      json_pack("{so ss? ss ss? sb ss? ss? so}", "name",
						json_text(row->counter->name), "alias",
						row->entry ? row->entry->alias : NULL, "kind",
						families[family_of(row)].key, "description",
						row->entry ? row->entry->description : NULL,
						"available", !reason, "reason", reason, "domain",
						reason ? NULL : domains[domain_of(row)], "terms",
						json_terms(row)));
	}
	json_auto_t *root = json_pack("{si so}", "schema", SCHEMA, "events", events);
	json_print(out, root);
}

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
