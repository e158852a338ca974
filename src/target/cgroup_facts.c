#include "target/cgroup_facts.h"

#include <math.h>
#include <string.h>

#include "base/containers.h"
#include "target/proc.h"

#define HIDDEN "its cgroup is not mounted here"
#define THROTTLING_STEP_PERCENT 10
/* Version 1 writes "no limit" as a number near 2^63. */
#define NO_MEMORY_LIMIT 0x1p62

struct place {
	char *folder; /* NULL if it cannot be reached */
	size_t mount_length;
	bool is_version_1;
};

static void place_deinit(struct place *place)
{
	free(place->folder);
}

/* Cuts the folder to its parent. False at the top. */
static bool ascend(const struct place *place, char *folder)
{
	char *slash = strrchr(folder + place->mount_length, '/');
	if (slash)
		*slash = '\0';
	return slash;
}

static bool lists(const char *list, const char *word)
{
	AUTO_FREE char *padded = xasprintf(",%s,", list), *wanted = xasprintf(",%s,", word);
	return strstr(padded, wanted);
}

/* Lines are ID:CONTROLLERS:PATH, and version 2 has "" for its controllers. NULL if none has it. */
static char *find_membership(const char *memberships, const char *controller)
{
	AUTO_FREE char *copy = xstrdup(memberships);
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");
		const char *controllers = strsep(&line, ":");
		if (line && lists(controllers, controller))
			return xstrdup(line);
	}
	return NULL;
}

/* A line of mountinfo is ID PARENT DEVICE ROOT FOLDER ... - TYPE SOURCE OPTIONS. */
static void try_mount(struct place *place, char *line, const char *controller, const char *path)
{
	const char *type = strstr(line, place->is_version_1 ? " - cgroup " : " - cgroup2 ");
	if (!type || (place->is_version_1 && !lists(strrchr(type, ' ') + 1, controller)))
		return;
	for (int skipped = 0; skipped < 3; skipped++)
		strsep(&line, " ");
	const char *root = strsep(&line, " "), *folder = strsep(&line, " ");
	size_t length = folder && strcmp(root, "/") != 0 ? strlen(root) : 0;
	if (!folder || strncmp(path, root, length) != 0 || (path[length] && path[length] != '/'))
		return;
	place->folder = xasprintf("%s%s", folder, strcmp(path, "/") == 0 ? "" : path + length);
	place->mount_length = strlen(folder);
}

static struct place locate(const char *memberships, const char *mounts, const char *controller)
{
	AUTO_FREE char *path = find_membership(memberships, controller), *copy = xstrdup(mounts);
	struct place place = { .is_version_1 = path };
	path = path ?: find_membership(memberships, "");
	if (!path || strncmp(path, "/..", 3) == 0) /* outside our cgroup namespace */
		return place;
	for (char *rest = copy, *line; !place.folder && (line = strsep(&rest, "\n"));)
		try_mount(&place, line, controller, path);
	return place;
}

/* The number in a file; infinite for "max", -1 and a missing file. `second` may be NULL. */
static double read_limit(const char *folder, const char *name, double *second)
{
	AUTO_FREE char *text = read_setting("%s/%s", folder, name);
	char *end = NULL;
	double limit = text ? strtod(text, &end) : 0;
	if (second && end)
		*second = strtod(end, NULL);
	return limit > 0 || (end != text && limit == 0) ? limit : INFINITY;
}

static bool has_file(const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	return access(path, F_OK) == 0;
}

static bool read_periods(const char *path, uint64_t *periods, uint64_t *throttled)
{
	AUTO_FREE char *text = read_setting("%s", path);
	const char *all = text ? strstr(text, "nr_periods ") : NULL;
	const char *some = text ? strstr(text, "nr_throttled ") : NULL;
	if (!all || !some)
		return false;
	*periods = strtoull(strchr(all, ' '), NULL, 10);
	*throttled = strtoull(strchr(some, ' '), NULL, 10);
	return true;
}

static void describe_quota(struct facts *facts, const struct place *place,
			   struct throttling *throttling)
{
	AUTO_FREE char *folder = xstrdup(place->folder);
	double least = INFINITY;
	do {
		double period = 0;
		double quota = read_limit(
			folder, place->is_version_1 ? "cpu.cfs_quota_us" : "cpu.max", &period);
		if (isfinite(quota) && place->is_version_1)
			period = read_limit(folder, "cpu.cfs_period_us", NULL);
		if (isinf(quota) || quota / period >= least)
			continue;
		least = quota / period;
		free(throttling->path);
		throttling->path = xasprintf("%s/cpu.stat", folder);
	} while (ascend(place, folder));
	if (!throttling->path) {
		facts_set(facts, "cpu_quota", "none");
		return;
	}
	facts_set(facts, "cpu_quota", "%.4g CPUs", least);
	throttling->is_unknown =
		!read_periods(throttling->path, &throttling->periods, &throttling->throttled);
}

/* The scheduler groups by session only what is in the CPU controller's true root. */
static void describe_grouping(struct facts *facts, const struct place *place)
{
	AUTO_FREE char *folder = xstrdup(place->folder);
	double weight;
	do
		weight =
			read_limit(folder, place->is_version_1 ? "cpu.shares" : "cpu.weight", NULL);
	while (isinf(weight) && ascend(place, folder));
	bool is_in_root = place->is_version_1 ? has_file(folder, "release_agent") : isinf(weight);
	if (is_in_root || isinf(weight))
		facts_set(facts, "cpu_weight", "none");
	else /* on version 2's scale */
		facts_set(facts, "cpu_weight", "%.0f", weight / (place->is_version_1 ? 10.24 : 1));

	AUTO_FREE char *enabled = read_setting("/proc/sys/kernel/sched_autogroup_enabled");
	if (!enabled || *enabled == '0')
		facts_set(facts, "autogroup", "off");
	else if (!is_in_root)
		facts_set(facts, "autogroup", "overridden by a cgroup");
	else if (!place->is_version_1 && has_file(folder, "cgroup.type"))
		facts_lack(facts, "autogroup", "the cgroups above this container are hidden");
	else
		facts_set(facts, "autogroup", "in force");
}

static void describe_cpu(struct facts *facts, const struct place *place,
			 struct throttling *throttling)
{
	throttling_deinit(throttling);
	*throttling = (struct throttling){ .is_unknown = !place->folder };
	if (place->folder) {
		facts_identify(facts, "cgroup", "%s", place->folder);
		describe_quota(facts, place, throttling);
		describe_grouping(facts, place);
		return;
	}
	static const char *const keys[] = { "cgroup", "cpu_quota", "cpu_weight", "autogroup" };
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		facts_lack(facts, keys[i], HIDDEN);
}

static void describe_memory(struct facts *facts, const struct place *place)
{
	if (!place->folder) {
		facts_lack(facts, "memory_limit", HIDDEN);
		return;
	}
	AUTO_FREE char *folder = xstrdup(place->folder);
	double least = INFINITY;
	do
		least = fmin(least, place->is_version_1
					    ? read_limit(folder, "memory.limit_in_bytes", NULL)
					    : fmin(read_limit(folder, "memory.max", NULL),
						   read_limit(folder, "memory.high", NULL)));
	while (ascend(place, folder));
	if (least < NO_MEMORY_LIMIT)
		facts_set(facts, "memory_limit", "%.0f MiB", least / (1 << 20));
	else
		facts_set(facts, "memory_limit", "none");
}

void describe_cgroups_of(struct facts *facts, pid_t pid, struct throttling *throttling)
{
	AUTO_FREE char *memberships = proc_read(pid, "cgroup", 64 << 10, NULL);
	AUTO_FREE char *mounts = proc_read(getpid(), "mountinfo", 1 << 20, NULL);
	AUTO(place_deinit) struct place cpu = locate(memberships ?: "", mounts ?: "", "cpu");
	AUTO(place_deinit) struct place memory = locate(memberships ?: "", mounts ?: "", "memory");
	describe_cpu(facts, &cpu, throttling);
	describe_memory(facts, &memory);
}

void describe_cgroup(struct facts *facts, const char *folder, struct throttling *throttling)
{
	AUTO(place_deinit) struct place place = { .folder = realpath(folder, NULL) };
	AUTO_FREE char *above = xstrdup(place.folder ?: "");
	size_t top = 0;
	do
		top = has_file(above, "cgroup.procs") ? strlen(above) : top;
	while (ascend(&place, above));
	place.mount_length = top;
	describe_cpu(facts, &place, throttling);
	describe_memory(facts, &place);
}

void measure_throttling(struct facts *facts, const struct throttling *throttling)
{
	uint64_t periods = 0, throttled = 0;
	if (throttling->is_unknown) {
		facts_lack(facts, "throttled", "its cgroup's cpu.stat cannot be read");
		return;
	}
	if (throttling->path && !read_periods(throttling->path, &periods, &throttled))
		return; /* the cgroup is gone, and the last reading stands */
	double percent = periods > throttling->periods
				 ? 100.0 * (throttled - throttling->throttled) /
					   (periods - throttling->periods)
				 : 0;
	AUTO_FREE char *text = xasprintf("in %.0f%% of periods", percent);
	facts_measure(facts, "throttled", percent, THROTTLING_STEP_PERCENT,
		      percent > 0 ? text : "never");
}

void throttling_deinit(struct throttling *throttling)
{
	free(throttling->path);
}
