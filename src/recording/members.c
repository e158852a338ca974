#include "recording/members.h"

#include "base/containers.h"

void members_add_chunk(struct recording *recording, const struct chunk *chunk, uint64_t offset)
{
	if (recording->members && arrlast(recording->members).number == chunk->member)
		return;
	arrput(recording->members, ((struct member){ chunk->member, chunk->host, offset }));
	if (arrlen(recording->members) == 1)
		return;

	struct dictionary *dictionary = &recording->dictionary;
	struct chunk *whole = &recording->first_chunk;
	if (chunk->engine != whole->engine)
		whole->engine = dictionary_add_string(dictionary, "mixed");
	if (chunk->title != whole->title)
		whole->title = dictionary_add_word(dictionary, 0, "Merged recordings");
	if (chunk->boot != whole->boot)
		whole->boot = 0;
	if (chunk->host != whole->host) {
		whole->host = 0;
		recording->has_many_hosts = true;
	}

	whole->cpus = MAX(whole->cpus, chunk->cpus);
}

void members_pool_conditions(struct recording *recording, struct condition **common)
{
	string_id reason =
		dictionary_add_string(&recording->dictionary, "the merged recordings differ in it");
	bool is_first = arrlen(recording->members) == 1;
	map_each(condition, *common) {
		const struct condition *own = hmgetp_null(recording->conditions, condition->key);
		if (!own || own->value != condition->value ||
		    own->unavailable != condition->unavailable)
			*condition =
				(struct condition){ .key = condition->key, .unavailable = reason };
	}
	map_each(own, recording->conditions) {
		struct condition added =
			is_first ? *own
				 : (struct condition){ .key = own->key, .unavailable = reason };
		if (hmgeti(*common, own->key) < 0)
			hmputs(*common, added);
	}
	hmfree(recording->conditions);
}
