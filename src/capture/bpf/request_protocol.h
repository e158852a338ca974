/* What the request hooks and the engine share: each endpoint's histogram. */
#pragma once
#include "capture/observations.h"

#define SLOW_REQUEST_NS UINT64_C(10000000)
#define MAX_CONNECTIONS (1 << 17)
#define MAX_ENDPOINTS 1024

/* The numbers of the endpoints that stand for all beyond that limit. */
enum {
	OTHER_LISTENERS,
	OTHER_PEERS,
	FIRST_ENDPOINT,
};

/* Sixteen bars to each doubling, from 4 µs to 20 hours; below that, they are 256 ns wide. */
#define BARS_PER_DOUBLING 16
#define NARROWEST_SHIFT 8
#define BAR_COUNT (35 * BARS_PER_DOUBLING)
/* One addition counts a request, and sums where in its bar it lies, in 256ths. */
#define BAR_COUNT_SHIFT 36

struct histogram {
	struct endpoint endpoint;
	uint32_t has_news;
	uint64_t unanswered, out_of_turn;
	uint64_t bars[BAR_COUNT];
};

static inline __attribute__((always_inline)) uint32_t bar_width_shift(uint32_t bar)
{
	return NARROWEST_SHIFT + (bar < BARS_PER_DOUBLING ? 0 : bar / BARS_PER_DOUBLING - 1);
}

static inline __attribute__((always_inline)) uint64_t bar_low_ns(uint32_t bar)
{
	uint64_t widths =
		bar < BARS_PER_DOUBLING ? bar : BARS_PER_DOUBLING + bar % BARS_PER_DOUBLING;
	return widths << bar_width_shift(bar);
}

/* Without branches, each of which the verifier would follow. It is 0 for 0. */
static inline __attribute__((always_inline)) uint32_t floor_log2(uint64_t value)
{
	uint32_t log = 0;
	for (uint32_t bits = 32; bits; bits /= 2) {
		uint64_t high = value >> bits;
		__asm__("" : "+r"(high));
		uint64_t sign = -high;
		__asm__("" : "+r"(sign));
		uint32_t shift = (sign >> 63) * bits;
		value >>= shift;
		log += shift;
	}
	return log;
}

/* It may be BAR_COUNT or more. */
static inline __attribute__((always_inline)) uint64_t bar_of(uint64_t ns)
{
	uint64_t units = ns >> NARROWEST_SHIFT, doublings = floor_log2(units / BARS_PER_DOUBLING);
	return doublings * BARS_PER_DOUBLING + (units >> doublings);
}

/*
 * How many a request stands for if it is kept, which it is with the inverse of that chance. The
 * rarer its latency has been since the last checkpoint, the likelier that is.
 */
static inline __attribute__((always_inline)) uint32_t thinning_of(uint64_t earlier_in_bar)
{
	return 1U << floor_log2(earlier_in_bar / 4);
}

#define FOLLOWED_BITS 12

struct shared_requests {
	uint64_t last_connection;
	uint64_t endpoints; /* numbers handed out, from FIRST_ENDPOINT on */
	uint32_t has_connections;
	uint32_t has_lost_connections, has_lost_requests;
	bool may_be_followed[1 << FOLLOWED_BITS]; /* by a hash of the socket's address */
};

/* The request that a thread works on, as far as can be told. */
struct serving {
	uint64_t sock, connection, number;
	bool owes_answer;
	bool interleaves; /* it has read a request before it had answered the last */
	/* Calls of a thread that answers what another has read. Its next answer takes them. */
	uint64_t unclaimed_since_ns;
	struct observed_calls unclaimed[PEERS_PER_REQUEST];
};
