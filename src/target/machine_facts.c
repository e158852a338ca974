#include <string.h>
#include <sys/utsname.h>

#include "base/containers.h"
#include "target/facts.h"

#define CPU_FOLDER "/sys/devices/system/cpu/"

static const struct {
	const char *key, *path, *if_missing;
} settings[] = {
	{ "governor", CPU_FOLDER "cpu0/cpufreq/scaling_governor",
	  "the kernel does not control the CPU's frequency" },
	{ "smt", CPU_FOLDER "smt/control", "the kernel does not say" },
	{ "huge_pages", "/sys/kernel/mm/transparent_hugepage/enabled",
	  "the kernel has no transparent huge pages" },
	{ "clock_source", "/sys/devices/system/clocksource/clocksource0/current_clocksource",
	  "the kernel does not say" },
};

/* Only the first CPU's entry is read: on a large machine the whole file takes long. */
static void describe_cpu(struct facts *facts)
{
	static const char *const labels[] = { "model name\t: ", "CPU part\t: " };
	AUTO_FREE char *text = read_setting("/proc/cpuinfo");
	for (size_t i = 0; text && i < COUNT_OF(labels); i++) {
		const char *line = strstr(text, labels[i]);
		if (!line)
			continue;
		line += strlen(labels[i]);
		facts_set(facts, "cpu", "%.*s", (int)strcspn(line, "\n"), line);
		return;
	}
	facts_lack(facts, "cpu", "/proc/cpuinfo names no model");
}

void describe_machine(struct facts *facts)
{
	struct utsname names = { 0 };
	uname(&names);
	facts_set(facts, "kernel", "%s %s", names.release, names.machine);
	describe_cpu(facts);
	facts_set(facts, "cpus", "%ld", sysconf(_SC_NPROCESSORS_ONLN));
	for (size_t i = 0; i < COUNT_OF(settings); i++) {
		AUTO_FREE char *text = read_setting("%s", settings[i].path);
		const char *bracket = text ? strchr(text, '[') : NULL; /* always [madvise] never */
		const char *chosen = bracket ? bracket + 1 : text;
		if (chosen)
			facts_set(facts, settings[i].key, "%.*s", (int)strcspn(chosen, "]"),
				  chosen);
		else
			facts_lack(facts, settings[i].key, "%s", settings[i].if_missing);
	}
}
