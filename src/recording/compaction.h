/*
 * Rids a dictionary of the entries that nobody holds any more. Between init and finish, each number
 * that is still held is shown to it exactly once, and comes back as that entry's new number.
 */
#pragma once
#include <stdbool.h>

#include "recording/events.h"

struct compaction {
	struct dictionary *dictionary, kept;
	uint32_t *new_ids[TABLE_COUNT]; /* 0 for what is not kept yet */
};

void compaction_init(struct compaction *compaction, struct dictionary *dictionary);
/* Leaves the dictionary with just what was kept. */
void compaction_finish(struct compaction *compaction);

/* Keeps the entry, and all that it refers to. */
void compaction_keep(struct compaction *compaction, enum table_id table, uint32_t *id);
void compaction_keep_chunk(struct compaction *compaction, struct chunk *chunk);
void compaction_keep_sample(struct compaction *compaction, struct sample *sample);

/* By its old number. */
static inline bool compaction_has_kept(const struct compaction *compaction, enum table_id table,
				       uint32_t id)
{
	return compaction->new_ids[table][id];
}
