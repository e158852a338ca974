/* What a reader makes of a merged recording as a whole, from what its members say. */
#pragma once
#include "recording/recording.h"

/* Takes in a chunk that begins at `offset`. */
void members_add_chunk(struct recording *recording, const struct chunk *chunk, uint64_t offset);
/*
 * At the end of each member, whose conditions the recording then has. They move to `common`, an
 * stb_ds map, where those that members disagree on become unavailable.
 */
void members_pool_conditions(struct recording *recording, struct condition **common);
