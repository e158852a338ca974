#include "base/clock.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>

#include "base/containers.h"

/* What our time namespace adds to the kernel's clocks. It cannot change once we are in it. */
static int64_t monotonic_offset_ns, boottime_offset_ns;

/* The file tells of our children's namespace, which before Linux 6.1 an exec does not enter. */
static bool shares_clocks_with_children(void)
{
	struct stat ours, theirs;
	return stat("/proc/self/ns/time", &ours) == 0 &&
	       stat("/proc/self/ns/time_for_children", &theirs) == 0 &&
	       ours.st_ino == theirs.st_ino;
}

/* Before main(), so that no thread or sandbox has to. */
static __attribute__((constructor)) void read_offsets(void)
{
	AUTO_FCLOSE FILE *file =
		shares_clocks_with_children() ? fopen("/proc/self/timens_offsets", "re") : NULL;
	int64_t *const offsets[] = { &monotonic_offset_ns, &boottime_offset_ns };
	char line[128];
	for (size_t i = 0; file && i < COUNT_OF(offsets) && fgets(line, sizeof line, file); i++) {
		char *at = strchrnul(line, ' '); /* after the clock's name */
		*offsets[i] = strtoll(at, &at, 10) * (int64_t)NS_PER_S;
		*offsets[i] += strtoll(at, NULL, 10);
	}
}

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

uint64_t monotonic_ns(void)
{
	return without_monotonic_offset(read_clock(CLOCK_MONOTONIC));
}

struct timespec monotonic_deadline(uint64_t time_ns)
{
	time_ns = MAX((int64_t)time_ns + monotonic_offset_ns, 1); /* 0 would disarm a timer */
	return (struct timespec){ time_ns / NS_PER_S, time_ns % NS_PER_S };
}

uint64_t without_monotonic_offset(uint64_t time_ns)
{
	return time_ns - monotonic_offset_ns;
}

uint64_t without_boottime_offset(uint64_t time_ns)
{
	return MAX((int64_t)time_ns - boottime_offset_ns, 0);
}

uint64_t realtime_ns(void)
{
	return read_clock(CLOCK_REALTIME);
}

struct error *parse_duration(const char *text, uint64_t *duration_ns)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "", 1e9 },     { "ns", 1 },	{ "us", 1e3 }, { "µs", 1e3 },
		      { "ms", 1e6 },   { "s", 1e9 },	{ "m", 60e9 }, { "min", 60e9 },
		      { "h", 3600e9 }, { "d", 86400e9 } };
	char *unit;
	double number = strtod(text, &unit);
	bool is_number = unit != text && (isdigit((unsigned char)*text) || *text == '.');
	while (*unit == ' ')
		unit++;
	for (size_t i = 0; is_number && i < COUNT_OF(units); i++) {
		if (strcasecmp(unit, units[i].name) != 0)
			continue;
		if (number * units[i].ns > 0x1p61)
			return error_new("'%s' is too long a time", text);
		*duration_ns = (uint64_t)(number * units[i].ns + 0.5);
		return NULL;
	}
	return error_new("'%s' is not a length of time\n"
			 "Give seconds, or a number with a unit: 250ms, 2m, 1h.",
			 text);
}

bool parse_rfc3339(const char *text, uint64_t *realtime_ns)
{
	struct tm fields = { 0 }, zone = { 0 };
	const char *at = strptime(text, "%Y-%m-%d", &fields);
	at = at && *at && strchr("Tt ", *at) ? strptime(at + 1, "%H:%M:%S", &fields) : NULL;
	if (!at)
		return false;
	uint64_t fraction_ns = 0, digit_ns = NS_PER_S;
	if (*at == '.')
		while (isdigit((unsigned char)*++at))
			fraction_ns += (*at - '0') * (digit_ns /= 10);
	at = *at == 'z' ? at + 1 : strptime(at, "%z", &zone);
	int day = fields.tm_mday;
	time_t seconds = timegm(&fields) - zone.tm_gmtoff;
	/* timegm() turns 31 April into 1 May. */
	if (!at || *at || day != fields.tm_mday)
		return false;
	*realtime_ns = MIN(MAX(seconds, 0), UINT32_MAX) * NS_PER_S + fraction_ns;
	return true;
}
