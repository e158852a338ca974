#include "capture/counters/catalog.h"

#include <ctype.h>
#include <string.h>

static void drop_terms(struct definition *definition)
{
	while (definition->term_count)
		free(definition->terms[--definition->term_count].event.name);
}

void definition_deinit(struct definition *definition)
{
	drop_terms(definition);
	free(definition->name);
	free(definition->absence);
}

void definition_set_absent(struct definition *definition, char *reason)
{
	drop_terms(definition);
	free(definition->absence);
	definition->absence = reason;
}

static bool is_alike(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b) ||
	       (strchr("-_", a) && strchr("-_", b));
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t count_edits(const char *a, const char *b)
{
	size_t width = strlen(b) + 1, i = 0;
	AUTO_FREE size_t *rows = xcalloc(3 * width, sizeof *rows);
	for (size_t j = 0; j < width; j++)
		rows[j] = j;
	while (a[i++]) {
		size_t *row = rows + i % 3 * width, *above = rows + (i + 2) % 3 * width;
		const size_t *two_above = rows + (i + 1) % 3 * width;
		row[0] = i;
		for (size_t j = 1; j < width; j++) {
			row[j] = above[j - 1] + !is_alike(a[i - 1], b[j - 1]);
			row[j] = MIN(row[j], MIN(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && is_alike(a[i - 1], b[j - 2]) &&
			    is_alike(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[(i - 1) % 3 * width + width - 1];
}

char *nearest_event_name(const char *whole)
{
	/* Each letter is compared with each letter of tens of thousands of names. */
	enum {
		MOST_LETTERS = 100
	};
	AUTO_FREE char *misspelt = xstrndup(whole, MOST_LETTERS);
	AUTO(catalog_deinit) struct catalog_entry *catalog = NULL;
	list_perf_events(&catalog);
	list_presets(&catalog);
	list_native_guesses(misspelt, &catalog);
	const char *nearest = "";
	size_t fewest = SIZE_MAX;
	array_each(entry, catalog) {
		size_t edits = count_edits(misspelt, entry->name);
		if (entry->alias)
			edits = MIN(edits, count_edits(misspelt, entry->alias));
		if (entry->family == FAMILY_PRESET)
			edits = MIN(edits, count_edits(misspelt, entry->name + strlen("PAPI_")));
		if (edits < fewest) {
			fewest = edits;
			nearest = entry->name;
		}
	}
	return xstrdup(nearest);
}

void catalog_deinit(struct catalog_entry **catalog)
{
	array_each(entry, *catalog) {
		free(entry->name);
		free(entry->description);
	}
	arrfree(*catalog);
}
