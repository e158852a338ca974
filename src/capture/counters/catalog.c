#include "capture/counters/catalog.h"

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

void catalog_deinit(struct catalog_entry **catalog)
{
	array_each(entry, *catalog) {
		free(entry->name);
		free(entry->description);
	}
	arrfree(*catalog);
}
