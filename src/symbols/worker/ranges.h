/* An array of address ranges that can be searched. */
#pragma once
#include <stdint.h>

struct range {
	uint64_t start, end;
	uint64_t value; /* the owner's */
};

/* By start, then by value. */
void ranges_sort(struct range *ranges);
/* The last one that starts at or before the address, or NULL. */
const struct range *ranges_floor(const struct range *sorted, uint64_t address);
/* That same one, if it holds the address. */
const struct range *ranges_find(const struct range *sorted, uint64_t address);
