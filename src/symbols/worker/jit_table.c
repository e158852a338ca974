#include "symbols/worker/jit_table.h"

#include <string.h>

#include "base/containers.h"
#include "symbols/protocol.h"

enum {
	PAGE_BITS = 12,
	PAGE_BYTES = 1 << PAGE_BITS,
	PAGE_COST_BYTES = 96, /* of a slot in the map, and of its array */
	MAX_FUNCTION_BYTES = 64 << 20,
	MAX_COST_BYTES = 32 << 20,
	MAX_HISTORY_COST_BYTES = 128 << 20,
	MAX_SEARCH_STEPS = 1 << 14,
};

static void drop_index(struct jit_table *table)
{
	map_each(page, table->by_page)
		arrfree(page->value);
	hmfree(table->by_page);
}

void jit_table_deinit(struct jit_table *table)
{
	array_each(function, table->functions)
		free(function->name);
	arrfree(table->functions);
	drop_index(table);
}

static void insert(struct jit_table *table, struct jit_function function)
{
	uint32_t index = arrlenu(table->functions);
	arrput(table->functions, function);
	table->cost_bytes += sizeof function + strlen(function.name);
	uint64_t last = (function.start + function.size - 1) >> PAGE_BITS;
	for (uint64_t page = function.start >> PAGE_BITS; page <= last; page++) {
		uint32_t *indexes = hmget(table->by_page, page);
		table->cost_bytes += indexes ? sizeof index : PAGE_COST_BYTES;
		arrput(indexes, index);
		hmput(table->by_page, page, indexes);
	}
}

/* Takes the name from each of the first `count` functions that a later one of them overlaps. */
static void forget_replaced(struct jit_table *table, size_t count)
{
	map_each(page, table->by_page) {
		uint8_t is_taken[PAGE_BYTES] = { 0 };
		uint64_t base = page->key << PAGE_BITS;
		for (ptrdiff_t i = arrlen(page->value) - 1; i >= 0; i--) {
			if (page->value[i] >= count)
				continue;
			struct jit_function *function = &table->functions[page->value[i]];
			size_t from = MAX(function->start, base) - base;
			size_t to =
				MIN(function->start + function->size - base, (uint64_t)PAGE_BYTES);
			if (memchr(is_taken + from, true, to - from))
				free(TAKE(function->name));
			memset(is_taken + from, true, to - from);
		}
	}
}

/*
 * Of the first `count` functions, forgets those that were replaced; and until half of all are gone,
 * the oldest that no stack has been in. With none replaced left, no older name comes to light.
 */
static void forget(struct jit_table *table, size_t count, bool spares_found)
{
	forget_replaced(table, count);
	AUTO_ARRAY struct jit_function *functions = TAKE(table->functions);
	ptrdiff_t surplus = -arrlen(functions) / 2;
	array_each(function, functions)
		surplus += !!function->name;
	drop_index(table);
	table->cost_bytes = 0;
	table->has_forgotten = true;
	for (size_t i = 0; i < arrlenu(functions); i++) {
		struct jit_function *function = &functions[i];
		if (i < count)
			table->forgot_until_ns =
				MAX(table->forgot_until_ns, function->time.latest_ns);
		if (i < count && function->name && !(spares_found && function->was_found) &&
		    surplus-- > 0)
			free(TAKE(function->name));
		if (function->name)
			insert(table, *function);
	}
}

void jit_table_add(struct jit_table *table, uint64_t start, uint64_t size, struct jit_time time,
		   const char *name, size_t name_bytes)
{
	if (table->overflowed || !size || size > MAX_FUNCTION_BYTES || start + size < start)
		return;
	char *own_name = xstrndup(name, MIN(name_bytes, (size_t)MAX_TEXT_BYTES));
	insert(table,
	       (struct jit_function){ start, size, time, own_name, ++table->last_serial, false });
	size_t limit = table->keeps_more ? MAX_HISTORY_COST_BYTES : MAX_COST_BYTES;
	if (table->cost_bytes <= limit)
		return;
	/* Stacks come a little late, so the newest quarter replaces nothing yet. */
	forget(table, arrlenu(table->functions) / 4 * 3, true);
	while (table->cost_bytes > limit / 8 * 7)
		forget(table, arrlenu(table->functions), false);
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
	struct jit_function *found = NULL;
	for (ptrdiff_t i = arrlen(indexes) - 1; i >= 0; i--) {
		struct jit_function *function = &table->functions[indexes[i]];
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
	/* What it may not yet have replaced is forgotten. */
	if (!found || (found->time.latest_ns > time_ns && time_ns < table->forgot_until_ns))
		return NULL;
	found->was_found = true;
	return *found->name ? found : NULL;
}

bool jit_table_is_silent(struct jit_table *table, uint64_t address, uint64_t time_ns)
{
	const uint32_t *indexes = indexes_near(table, address);
	if (table->overflowed || table->has_forgotten || arrlen(indexes) > MAX_SEARCH_STEPS)
		return false;
	array_each(index, indexes) {
		const struct jit_function *function = &table->functions[*index];
		if (address - function->start < function->size &&
		    function->time.earliest_ns <= time_ns)
			return false;
	}
	return true;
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
