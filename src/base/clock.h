/* Time, in nanoseconds. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "base/error.h"

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* The kernel's own CLOCK_MONOTONIC, as BPF and perf give it: no time namespace shifts it. */
uint64_t monotonic_ns(void);
uint64_t realtime_ns(void);

/* Such a time, for a call that waits until then on CLOCK_MONOTONIC. */
struct timespec monotonic_deadline(uint64_t time_ns);
/* For a time that was read in our time namespace, as those in /proc are. */
uint64_t without_monotonic_offset(uint64_t time_ns);
uint64_t without_boottime_offset(uint64_t time_ns);

/* Reads "2.5" (seconds), or a number with one of ns, us, ms, s, m, h and d. */
MUST_CHECK struct error *parse_duration(const char *text, uint64_t *duration_ns);
/* Such as 2026-03-01T14:30:00.5+01:00, to the time since the Unix epoch. */
bool parse_rfc3339(const char *text, uint64_t *realtime_ns);
