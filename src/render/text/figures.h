/* Quantities in words. A figure lasts to the end of the expression that made it. */
#pragma once
#include <stdint.h>

#include "base/error.h"

struct figure {
	char text[48];
};

PRINTF_LIKE(1) struct figure figure_of(const char *format, ...);

/* Three digits and a unit. */
struct figure figure_time(double ns);
/* With "~" in front if enough of it is estimated to change those digits. */
struct figure figure_estimate(double ns, double estimated_ns);
/* Only nothing is "0%", and only everything "100%". */
struct figure figure_percent(double part, double whole);
/* "14:03:27.120", in the local time zone. */
struct figure figure_time_of_day(uint64_t realtime_ns);
/* RFC 3339 in UTC, to the microsecond. */
struct figure figure_timestamp(uint64_t realtime_ns);
/* "12,345" or "1.23G". */
struct figure figure_events(double events);
struct figure figure_bytes(double bytes);
/* "1 process", "2 processes". */
struct figure figure_count(double count, const char *one, const char *many);
