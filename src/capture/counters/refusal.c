#include "capture/counters/refusal.h"

#include <errno.h>
#include <glob.h>
#include <string.h>

#include "base/memory.h"

bool machine_has_pmu(void)
{
	/* x86 calls it "cpu"; the PMUs of hybrid and Arm CPUs list their cores in "cpus". */
	glob_t found;
	int status = glob("/sys/bus/event_source/devices/{cpu,cpum_cf,*/cpus}", GLOB_BRACE, NULL,
			  &found);
	globfree(&found);
	return status == 0 || access("/sys/bus/event_source/devices", R_OK) != 0;
}

static int read_paranoid(void)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/sys/kernel/perf_event_paranoid", "re");
	char line[16];
	return file && fgets(line, sizeof line, file) ? strtol(line, NULL, 10) : -1;
}

static char *explain_denial(const struct kernel_event *event, int errnum)
{
	int level = read_paranoid(), needed = event->attr.exclude_kernel ? 2 : 1;
	if (errnum == EACCES && level > needed)
		return xasprintf("perf_event_paranoid is %d; use sudo, or "
				 "'sysctl kernel.perf_event_paranoid=%d'",
				 level, needed);
	return xstrdup("not permitted; it takes CAP_PERFMON, and a container or security policy "
		       "that allows perf_event_open");
}

char *explain_refusal(const struct kernel_event *event, int errnum)
{
	uint32_t type = event->attr.type;
	bool needs_pmu =
		type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;
	/* It comes first, since no privilege would help. */
	if (needs_pmu && !machine_has_pmu())
		return xstrdup(NO_PMU_REASON);
	switch (errnum) {
	case EACCES:
	case EPERM:
		return explain_denial(event, errnum);
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return xstrdup(needs_pmu ? "this CPU has no such event"
					 : "this kernel has no such event");
	case EINVAL:
	case EOPNOTSUPP:
		return xstrdup(needs_pmu ? "this CPU cannot count or sample it in this way"
					 : "this kernel cannot count or sample it in this way");
	case ENOSYS:
		return xstrdup("this kernel or sandbox has no perf_event_open");
	case EBUSY:
		return xstrdup("another program holds the hardware counters");
	case ENOSPC:
		return xstrdup("the CPU has no counter left for it");
	case EMFILE:
	case ENFILE:
		return xstrdup("too many open files; raise 'ulimit -n'");
	default:
		return xasprintf("perf_event_open: %s", strerror(errnum));
	}
}
