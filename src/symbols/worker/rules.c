#include "symbols/worker/rules.h"

#include "base/containers.h"

void rule_cache_deinit(struct rule_cache *cache)
{
	map_each(entry, cache->by_place) {
		for (int i = 0; i < entry->value->saved_count; i++)
			arrfree(entry->value->saved[i].location);
		arrfree(entry->value->cfa_expression);
		free(entry->value);
	}
	hmfree(cache->by_place);
	arrfree(cache->likely_entries);
	free(cache->recent);
}
