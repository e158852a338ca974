#include "recording/compaction.h"

#include <string.h>

#include "base/containers.h"
#include "recording/schema.h"

void compaction_init(struct compaction *compaction, struct dictionary *dictionary)
{
	compaction->dictionary = dictionary;
	dictionary_init(&compaction->kept);
	for (int table = 0; table < TABLE_COUNT; table++)
		compaction->new_ids[table] =
			xcalloc(dictionary_size(dictionary, table), sizeof(uint32_t));
}

void compaction_finish(struct compaction *compaction)
{
	dictionary_deinit(compaction->dictionary);
	*compaction->dictionary = compaction->kept;
	for (int table = 0; table < TABLE_COUNT; table++)
		free(compaction->new_ids[table]);
}

static void keep_fields(struct compaction *compaction, const struct schema *schema, void *record)
{
	for (const struct field *field = schema->fields; field->type; field++)
		if (field->type == FIELD_REFERENCE)
			compaction_keep(compaction, field->limit,
					(uint32_t *)((char *)record + field->offset));
}

static uint32_t copy_entry(struct compaction *compaction, enum table_id table, uint32_t id)
{
	const struct dictionary *old = compaction->dictionary;
	if (table == TABLE_STRING)
		return dictionary_add_string(&compaction->kept, dictionary_text(old, id));
	union any_entry entry;
	memcpy(&entry, dictionary_entry(old, table, id), entry_sizes[table].whole);
	keep_fields(compaction, &table_schemas[table], &entry);
	return dictionary_add(&compaction->kept, table, &entry);
}

void compaction_keep(struct compaction *compaction, enum table_id table, uint32_t *id)
{
	uint32_t *new_ids = compaction->new_ids[table];
	/* Lists are copied from their start, since recursion would go as deep as they do. */
	AUTO_ARRAY uint32_t *missing = NULL;
	for (uint32_t at = *id; at && !new_ids[at];) {
		arrput(missing, at);
		at = entry_predecessor(table, dictionary_entry(compaction->dictionary, table, at));
	}
	while (arrlen(missing)) {
		uint32_t at = arrpop(missing);
		new_ids[at] = copy_entry(compaction, table, at);
	}
	*id = new_ids[*id];
}

void compaction_keep_chunk(struct compaction *compaction, struct chunk *chunk)
{
	struct event event = { .chunk = *chunk };
	keep_fields(compaction, &event_schemas[EVENT_CHUNK], &event);
	*chunk = event.chunk;
}

void compaction_keep_sample(struct compaction *compaction, struct sample *sample)
{
	struct event event = { .sample = *sample };
	keep_fields(compaction, &event_schemas[EVENT_SAMPLE], &event);
	*sample = event.sample;
}
