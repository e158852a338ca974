/* The limits that cgroups of either version put on a target, with those of their ancestors. */
#pragma once
#include <stdint.h>

#include "target/facts.h"

/* Zeros stand for a target without a quota. */
struct throttling {
	bool is_unknown;
	char *path;		     /* of cpu.stat, in the cgroup whose quota is the tightest */
	uint64_t periods, throttled; /* when that was found */
};

void throttling_deinit(struct throttling *throttling);

/* These replace what `throttling` had. */
void describe_cgroups_of(struct facts *facts, pid_t pid, struct throttling *throttling);
void describe_cgroup(struct facts *facts, const char *folder, struct throttling *throttling);

void measure_throttling(struct facts *facts, const struct throttling *throttling);
