/*
 * Growable arrays and hash maps, from stb_ds. NULL is an empty one. A struct used as a key must
 * have no padding. A look-up in a NULL map allocates it, so look up through the owning variable.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/memory.h"

#define STBDS_REALLOC(context, pointer, size) xrealloc(pointer, size)
#define STBDS_FREE(context, pointer) free(pointer)
#include <stb/stb_ds.h>

#define COUNT_OF(fixed) (sizeof(fixed) / sizeof *(fixed))

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name that the macro declares. */
#define array_each(item, array)                                                                    \
	for (typeof(&*(array)) item = (array); item && item < (array) + arrlen(array); item++)
#define map_each(item, map)                                                                        \
	for (typeof(&*(map)) item = (map); item && item < (map) + hmlen(map); item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* stb_ds's own takes the address of a member through the map, which may be NULL. */
#define map_remove(map, which) ((map) ? (void)hmdel(map, which) : (void)0)

/* stb_ds's own does not compile without warnings. */
#define array_insert(array, index, item)                                                           \
	((void)arraddnptr(array, 1),                                                               \
	 memmove((array) + (index) + 1, (array) + (index),                                         \
		 (arrlenu(array) - 1 - (index)) * sizeof *(array)),                                \
	 (array)[index] = (item))
#define array_clear(array) ((array) ? (void)(stbds_header(array)->length = 0) : (void)0)
#define array_sort(array, compare)                                                                 \
	((array) ? qsort(array, arrlenu(array), sizeof *(array), compare) : (void)0)

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline void cleanup_array(void *array)
{
	arrfree(*(char **)array);
}
#define AUTO_ARRAY AUTO(cleanup_array)
