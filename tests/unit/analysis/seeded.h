/* Random numbers that any language can make again, for comparing with its statistics. */
#pragma once
#include <stdint.h>

static inline double seeded_uniform(uint64_t *seed)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return (double)(*seed >> 11) / 0x1p53;
}

/* Nearly so. */
static inline double seeded_normal(uint64_t *seed)
{
	double sum = 0;
	for (int i = 0; i < 12; i++)
		sum += seeded_uniform(seed);
	return sum - 6;
}
