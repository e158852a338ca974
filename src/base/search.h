/* Binary search, over anything that can be indexed. */
#pragma once
#include <stddef.h>

/*
 * The first index below `count` for which `condition` holds, or `count` if there is none. The
 * condition is an expression in `index`, a name that the macro declares, and once it holds it must
 * hold for every later index:
 *
 *	size_t next = search_first(i, arrlenu(spans), spans[i].start_ns > time_ns);
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): `index` is a name that the macro declares. */
#define search_first(index, count, condition)                                                      \
	({                                                                                         \
		size_t search_low_ = 0;                                                            \
		for (size_t search_left_ = (count); search_left_; search_left_ /= 2) {             \
			size_t index = search_low_ + search_left_ / 2;                             \
			/* No branch, since a CPU would guess it wrong half the time. */           \
			search_low_ += -(size_t) !(condition) & (search_left_ - search_left_ / 2); \
		}                                                                                  \
		search_low_;                                                                       \
	})
/* NOLINTEND(bugprone-macro-parentheses) */
