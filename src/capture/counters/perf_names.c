/* The events that the kernel names alike on every CPU, as perf spells them. */
#include <string.h>

#include "capture/counters/catalog.h"

#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id

static const struct generic_event {
	const char *name, *alias;
	uint32_t type, config;
	const char *description;
} generic_events[] = {
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "Nanoseconds on a CPU, by the task's clock" },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Nanoseconds on a CPU, by the CPU's clock" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults of any kind" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for I/O" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Times a thread left its CPU" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another CPU" },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "Switches to another cgroup's task" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS),
	  "Unaligned accesses that the kernel mended" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS),
	  "Instructions that the kernel emulated" },
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "Core cycles" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions retired" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES),
	  "Cache accesses; the level depends on the CPU" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), "Misses among cache-references" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branches retired" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Mispredicted branches" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Cycles of the bus clock" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Cycles at a fixed reference frequency" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "Cycles stalled on fetching and decoding" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "Cycles stalled on execution or memory" },
};

#define LOADS (1 << PERF_COUNT_HW_CACHE_OP_READ)
#define STORES (1 << PERF_COUNT_HW_CACHE_OP_WRITE)
#define PREFETCHES (1 << PERF_COUNT_HW_CACHE_OP_PREFETCH)

static const struct {
	const char *name, *description;
	unsigned operations;
} caches[] = {
	[PERF_COUNT_HW_CACHE_L1D] = { "L1-dcache", "L1 data cache", LOADS | STORES | PREFETCHES },
	[PERF_COUNT_HW_CACHE_L1I] = { "L1-icache", "L1 instruction cache", LOADS | PREFETCHES },
	[PERF_COUNT_HW_CACHE_LL] = { "LLC", "Last-level cache", LOADS | STORES | PREFETCHES },
	[PERF_COUNT_HW_CACHE_DTLB] = { "dTLB", "Data TLB", LOADS | STORES | PREFETCHES },
	[PERF_COUNT_HW_CACHE_ITLB] = { "iTLB", "Instruction TLB", LOADS },
	[PERF_COUNT_HW_CACHE_BPU] = { "branch", "Branch predictor", LOADS },
	[PERF_COUNT_HW_CACHE_NODE] = { "node", "Local memory", LOADS | STORES | PREFETCHES },
};

/* By operation, and then by result. */
static const char *const outcomes[][2] = {
	{ "loads", "load-misses" },
	{ "stores", "store-misses" },
	{ "prefetches", "prefetch-misses" },
};

#define CACHE_EVENTS (COUNT_OF(caches) * COUNT_OF(outcomes) * 2)

struct cache_event {
	char name[32];
	const char *cache, *outcome;
	uint64_t config;
};

/* False if that cache has no such operation. */
static bool nth_cache_event(size_t n, struct cache_event *event)
{
	size_t result = n % 2, operation = n / 2 % COUNT_OF(outcomes);
	size_t cache = n / 2 / COUNT_OF(outcomes);
	event->cache = caches[cache].description;
	event->outcome = outcomes[operation][result];
	event->config = cache | operation << 8 | result << 16;
	snprintf(event->name, sizeof event->name, "%s-%s", caches[cache].name, event->outcome);
	return caches[cache].operations >> operation & 1;
}

static void define(const char *name, uint32_t type, uint64_t config, struct definition *definition)
{
	definition->name = xstrdup(name);
	definition->terms[definition->term_count++] = (struct defined_term){
		.event = { .attr = { .size = sizeof(struct perf_event_attr),
				     .type = type,
				     .config = config },
			   .name = xstrdup(name) },
		.factor = 1,
	};
}

static bool is_raw(const char *name)
{
	if (strncasecmp(name, "r", 1) != 0)
		return false;
	const char *digits = name + (strncasecmp(name, "r0x", 3) == 0 ? 3 : 1);
	size_t length = strspn(digits, "0123456789abcdefABCDEF");
	return length && length <= 16 && !digits[length];
}

void define_perf_event(const char *name, struct definition *definition)
{
	for (size_t i = 0; i < COUNT_OF(generic_events); i++) {
		const struct generic_event *event = &generic_events[i];
		if (!strcasecmp(name, event->name) ||
		    !strcasecmp(name, event->alias ?: event->name))
			define(event->name, event->type, event->config, definition);
	}
	struct cache_event event;
	for (size_t i = 0; i < CACHE_EVENTS; i++)
		if (nth_cache_event(i, &event) && strcasecmp(name, event.name) == 0)
			define(event.name, PERF_TYPE_HW_CACHE, event.config, definition);
	if (is_raw(name)) {
		uint64_t config = strtoull(name + 1, NULL, 16);
		AUTO_FREE char *canonical = xasprintf("r%jx", config);
		define(canonical, PERF_TYPE_RAW, config, definition);
	}
}

void list_perf_events(struct catalog_entry **catalog)
{
	for (size_t i = 0; i < COUNT_OF(generic_events); i++) {
		const struct generic_event *event = &generic_events[i];
		struct catalog_entry entry = { event->type == PERF_TYPE_SOFTWARE ? FAMILY_SOFTWARE
										 : FAMILY_HARDWARE,
					       xstrdup(event->name), event->alias,
					       xstrdup(event->description) };
		arrput(*catalog, entry);
	}
	struct cache_event event;
	for (size_t i = 0; i < CACHE_EVENTS; i++) {
		if (!nth_cache_event(i, &event))
			continue;
		struct catalog_entry entry = { FAMILY_CACHE, xstrdup(event.name), NULL,
					       xasprintf("%s: %s", event.cache, event.outcome) };
		arrput(*catalog, entry);
	}
}
