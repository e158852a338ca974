/* A profile's time in fixed stretches of the time of day, summed over threads of one name. */
#pragma once
#include "analysis/profile/profile.h"

#define BUCKET_SECONDS 10

struct bucket_entry {
	struct bucket_key {
		uint32_t time_s; /* the bucket's start, since the Unix epoch */
		string_id executable, thread;
		stack_id user_stack, kernel_stack;
		string_id object, operation;
		uint8_t state, kind;
		uint16_t gap;
	} key;
	double ns, estimated_ns, waits;
	double switches, preemptions; /* its thread's, shared out by time */
};

/*
 * They add up to the profile's shares. The result is an stb_ds array by time, for the caller to
 * free even after a failure.
 */
MUST_CHECK struct error *list_buckets(const struct profile *profile, struct bucket_entry **result);

/* The part of the profile's window that a bucket has. */
struct window bucket_window(const struct profile *profile, uint32_t time_s);
