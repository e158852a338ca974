#include "render/reports/conditions.h"

#include <string.h>

#include "base/containers.h"
#include "base/text.h"

#define KEY_COLUMNS 22

/* A key is in the first section whose prefix it has, from the end. */
static const struct {
	const char *prefix, *title;
} sections[] = {
	{ "", "Conditions" },
	{ "limit.", "Resource limits" },
	{ "build.", "Builds of other files in the stacks" },
	{ "env.", "Environment" },
};

static size_t section_of(const char *key)
{
	size_t i = COUNT_OF(sections) - 1;
	while (strncmp(key, sections[i].prefix, strlen(sections[i].prefix)) != 0)
		i--;
	return i;
}

/* A value is never cut: it may be a command or an id to copy. */
static void print_condition(const struct screen *screen, const struct dictionary *dictionary,
			    const struct condition *condition, const char *key)
{
	AUTO_FREE char *name = text_printable(key);
	AUTO_FREE char *text = text_printable(
		dictionary_text(dictionary, condition->unavailable ?: condition->value));
	fprintf(screen->out, "  %s%*s", name, MAX(KEY_COLUMNS - text_columns(name), 2), "");
	if (condition->unavailable)
		screen_write(screen, INK_FAINT, "unknown: ");
	screen_write(screen, condition->unavailable ? INK_FAINT : INK_PLAIN, text);
	fputc('\n', screen->out);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void print_names(const struct screen *screen, const char **names)
{
	AUTO_FREE char *text = NULL;
	array_sort(names, compare_names);
	array_each(name, names)
		phrase_add(&text, "%s%s", text ? " " : "", *name);
	if (!text)
		return;
	screen_indented(screen, INK_FAINT, 2, "Also set ('record --env NAME' stores a value):");
	screen_indented(screen, INK_PLAIN, 4, text);
}

static void print_section(const struct screen *screen, const struct recording *recording,
			  size_t section)
{
	const struct dictionary *dictionary = &recording->dictionary;
	AUTO_ARRAY const char **names = NULL;
	bool has_title = false;
	map_each(condition, recording->conditions) {
		const char *key = dictionary_text(dictionary, condition->key);
		const char *value = dictionary_text(dictionary, condition->value);
		if (section_of(key) != section || strcmp(value, VARIABLE_UNSET) == 0)
			continue;
		if (!has_title && section)
			fputc('\n', screen->out);
		if (!has_title)
			screen_paragraph(screen, INK_BOLD, "%s", sections[section].title);
		has_title = true;
		key += strlen(sections[section].prefix);
		if (strcmp(value, VARIABLE_SET) == 0)
			arrput(names, key);
		else
			print_condition(screen, dictionary, condition, key);
	}
	print_names(screen, names);
}

void render_conditions(const struct screen *screen, const struct recording *recording)
{
	if (!hmlen(recording->conditions))
		screen_paragraph(screen, INK_PLAIN,
				 "This recording holds no conditions: an older dwell made it.");
	for (size_t i = 0; i < COUNT_OF(sections); i++)
		print_section(screen, recording, i);
}

void put_conditions(struct table *document, const struct recording *recording)
{
	const struct dictionary *dictionary = &recording->dictionary;
	struct table table = table_within(document, "conditions", SIZE_MAX);
	map_each(condition, recording->conditions) {
		bool is_known = !condition->unavailable;
		const char *text =
			dictionary_text(dictionary, condition->unavailable ?: condition->value);
		table_row(&table);
		table_name(&table, "key", dictionary_text(dictionary, condition->key));
		table_name(&table, "value", is_known ? text : NULL);
		table_name(&table, "unavailable", is_known ? NULL : text);
		table_json(&table, "amount",
			   is_known && (condition->flags & CONDITION_MEASURED)
				   ? json_real(condition->thousandths / 1e3)
				   : json_null());
		table_flag(&table, "identity", condition->flags & CONDITION_IDENTITY);
	}
	table_end(&table);
}
