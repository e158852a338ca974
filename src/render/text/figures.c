#include "render/text/figures.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "base/containers.h"

struct figure figure_of(const char *format, ...)
{
	struct figure figure;
	va_list args;
	va_start(args, format);
	vsnprintf(figure.text, sizeof figure.text, format, args);
	va_end(args);
	return figure;
}

static struct figure three_digits(double value, const char *unit)
{
	return figure_of("%.*f %s", (value < 9.995) + (value < 99.95), value, unit);
}

struct figure figure_time(double ns)
{
	if (ns < 999.5)
		return figure_of("%.0f ns", ns);
	if (ns < 999.5e3)
		return three_digits(ns / 1e3, "us");
	if (ns < 999.5e6)
		return three_digits(ns / 1e6, "ms");
	return ns < 99999.5e9 ? three_digits(ns / 1e9, "s") : three_digits(ns / 3600e9, "h");
}

struct figure figure_estimate(double ns, double estimated_ns)
{
	return figure_of("%s%s", estimated_ns > ns / 100 ? "~" : "", figure_time(ns).text);
}

struct figure figure_percent(double part, double whole)
{
	double percent = whole > 0 ? 100 * part / whole : 0;
	if (percent > 0 && percent <= 0.5)
		return figure_of("<1%%");
	if (percent >= 99.5 && percent < 99.9999)
		return figure_of(">99%%");
	return figure_of("%.0f%%", percent);
}

struct figure figure_time_of_day(uint64_t realtime_ns)
{
	struct tm day = { 0 };
	localtime_r(&(time_t){ realtime_ns / NS_PER_S }, &day);
	return figure_of("%02d:%02d:%02d.%03d", day.tm_hour, day.tm_min, day.tm_sec,
			 (int)(realtime_ns % NS_PER_S / NS_PER_MS));
}

struct figure figure_timestamp(uint64_t realtime_ns)
{
	struct tm day = { 0 };
	gmtime_r(&(time_t){ realtime_ns / NS_PER_S }, &day);
	struct figure seconds;
	strftime(seconds.text, sizeof seconds.text, "%FT%T", &day);
	return figure_of("%s.%06dZ", seconds.text, (int)(realtime_ns % NS_PER_S / NS_PER_US));
}

struct figure figure_events(double events)
{
	if (events < 999.5)
		return figure_of("%.0f", events);
	if (events < 999999.5)
		return figure_of("%ld,%03ld", lround(events) / 1000, lround(events) % 1000);
	const char *unit = "MGTPE";
	for (events /= 1e6; events >= 999.5 && unit[1]; unit++)
		events /= 1e3;
	return figure_of("%.*f%c", (events < 9.995) + (events < 99.95), events, *unit);
}

struct figure figure_bytes(double bytes)
{
	if (bytes < 1000)
		return figure_of("%.0f bytes", bytes);
	if (bytes < 999.5e3)
		return figure_of("%.0f KB", bytes / 1e3);
	return bytes < 999.5e6 ? three_digits(bytes / 1e6, "MB") : three_digits(bytes / 1e9, "GB");
}

struct figure figure_count(double count, const char *one, const char *many)
{
	return figure_of("%.0f %s", count, count >= 0.5 && count < 1.5 ? one : many);
}
