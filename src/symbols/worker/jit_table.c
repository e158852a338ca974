#include "symbols/worker/jit_table.h"

#include <string.h>

#include "base/containers.h"
#include "symbols/protocol.h"

enum {
	PAGE_BITS = 12,
	PAGE_COST_BYTES = 96, /* of a slot in the map, and of its array */
	MAX_FUNCTION_BYTES = 64 << 20,
	MAX_COST_BYTES = 128 << 20,
	MAX_SEARCH_STEPS = 1 << 14,
};

void jit_table_deinit(struct jit_table *table)
{
	array_each(function, table->functions)
		free(function->name);
	map_each(page, table->by_page)
		arrfree(page->value);
	arrfree(table->functions);
	hmfree(table->by_page);
}

void jit_table_add(struct jit_table *table, uint64_t start, uint64_t size, struct jit_time time,
		   const char *name, size_t name_bytes)
{
	table->overflowed |= table->cost_bytes > MAX_COST_BYTES;
	if (table->overflowed || !size || size > MAX_FUNCTION_BYTES || start + size < start)
		return;
	uint32_t index = arrlenu(table->functions);
	struct jit_function function = { start, size, time,
					 xstrndup(name, MIN(name_bytes, (size_t)MAX_TEXT_BYTES)) };
	arrput(table->functions, function);
	table->cost_bytes += sizeof function + strlen(function.name);
	for (uint64_t page = start >> PAGE_BITS; page <= (start + size - 1) >> PAGE_BITS; page++) {
		uint32_t *indexes = hmget(table->by_page, page);
		table->cost_bytes += indexes ? sizeof index : PAGE_COST_BYTES;
		arrput(indexes, index);
		hmput(table->by_page, page, indexes);
	}
}

static const uint32_t *indexes_near(struct jit_table *table, uint64_t address)
{
	uint64_t page = address >> PAGE_BITS;
	return table->overflowed ? NULL : hmget(table->by_page, page);
}

const struct jit_function *jit_table_find(struct jit_table *table, uint64_t address,
					  uint64_t time_ns)
{
	const uint32_t *indexes = indexes_near(table, address);
	const struct jit_function *found = NULL;
	for (ptrdiff_t i = arrlen(indexes) - 1; i >= 0; i--) {
		const struct jit_function *function = &table->functions[indexes[i]];
		if (arrlen(indexes) - i > MAX_SEARCH_STEPS)
			return NULL;
		if (address - function->start >= function->size ||
		    function->time.earliest_ns > time_ns)
			continue;
		if (found && strcmp(found->name, function->name) != 0)
			return NULL;
		found = function;
		if (function->time.latest_ns <= time_ns)
			break;
	}
	return found && *found->name ? found : NULL;
}

const struct jit_function **jit_table_history(struct jit_table *table, uint64_t address)
{
	const uint32_t *indexes = indexes_near(table, address);
	const struct jit_function **history = NULL;
	if (arrlen(indexes) > MAX_SEARCH_STEPS)
		return NULL;
	array_each(index, indexes) {
		const struct jit_function *function = &table->functions[*index];
		if (address - function->start < function->size)
			arrput(history, function); /* NOLINT(bugprone-sizeof-expression) */
	}
	return history;
}
