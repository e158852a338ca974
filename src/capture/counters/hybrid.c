#include "capture/counters/hybrid.h"

#include <glob.h>
#include <string.h>

#include "base/containers.h"

struct core_kinds find_core_kinds(const char *pmu_folder)
{
	struct core_kinds kinds = { 0 };
	AUTO_FREE char *pattern =
		xasprintf("%s/*/cpus", pmu_folder); /* which only cores' PMUs have */
	AUTO(globfree) glob_t found = { 0 };
	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && kinds.count < MOST_CORE_KINDS; i++) {
		char *path = found.gl_pathv[i], line[16];
		memcpy(strrchr(path, '/'), "/type", sizeof "/type");
		AUTO_FCLOSE FILE *file = fopen(path, "re");
		if (file && fgets(line, sizeof line, file))
			kinds.pmu_types[kinds.count++] = strtoul(line, NULL, 10);
	}
	return kinds;
}

struct event_parts split_by_core(const struct core_kinds *kinds, struct perf_event_attr event,
				 bool (*can_open)(struct perf_event_attr))
{
	struct event_parts whole = { .count = 1, .configs = { event.config } }, parts = { 0 };
	if (kinds->count < 2)
		return whole;
	bool is_generic = event.type == PERF_TYPE_HARDWARE || event.type == PERF_TYPE_HW_CACHE;
	whole.misses_cores = is_generic || event.type == PERF_TYPE_RAW;
	for (size_t i = 0; i < kinds->count; i++) {
		whole.misses_cores |= event.type == kinds->pmu_types[i];
		struct perf_event_attr part = event;
		part.config |= (uint64_t)kinds->pmu_types[i] << PERF_PMU_TYPE_SHIFT;
		if (is_generic && !(event.config >> PERF_PMU_TYPE_SHIFT) && can_open(part))
			parts.configs[parts.count++] = part.config;
	}
	parts.misses_cores = parts.count < kinds->count;
	return parts.count ? parts : whole;
}

void counts_add_parts(struct observed_counts *counts, uint32_t event,
		      const struct event_parts *parts, const struct reading *gains)
{
	struct reading sum = { .enabled_ns = gains[0].enabled_ns };
	for (size_t i = 0; i < parts->count; i++) {
		sum.value += gains[i].value;
		sum.running_ns += gains[i].running_ns;
	}
	/* The parts are read one after another, while the thread runs on. */
	if (parts->count > 1 && sum.running_ns >= sum.enabled_ns - sum.enabled_ns / 100)
		sum.running_ns = sum.enabled_ns;
	if (parts->misses_cores && sum.running_ns < sum.enabled_ns) {
		counts->missed |= 1U << event;
		sum.running_ns = sum.enabled_ns;
	}
	counts_add_gain(counts, event, sum);
}
