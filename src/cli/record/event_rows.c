#include "cli/record/event_rows.h"

#include <string.h>

#include "capture/counters/trial.h"
#include "render/table/json.h"

#define SCHEMA 1
#define NAME_COLUMNS 27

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

void print_events_text(const struct screen *screen, const struct event_row *rows, bool each)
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

void print_events_json(FILE *out, const struct event_row *rows)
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
