#include "target/load.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/containers.h"
#include "target/proc.h"
#include "target/task.h"

/* /proc/stat counts in hundredths of a second. */
#define SHORTEST_NS (100 * NS_PER_MS)
#define GLANCE_INTERVAL_NS (100 * NS_PER_MS)
/* While the machine gets no busier, counting takes one part in this many of a CPU. */
#define COUNT_COST_RATIO 1000
/* One or two are often runnable by chance, such as the other end of a pipe. */
#define SESSION_STEP 3
/* A recorder in a crowded session gets little CPU, so it reads only a sample of the states. */
#define MOST_ASKED 50

struct machine_times read_machine_times(void)
{
	enum {
		IDLE = 3,
		IOWAIT = 4,
		STEAL = 7
	};
	AUTO_FREE char *text = read_setting("/proc/stat");
	if (!text || strncmp(text, "cpu ", 4) != 0)
		return (struct machine_times){ 0 };
	uint64_t ns[STEAL + 1];
	char *at = text + 4;
	for (size_t i = 0; i < COUNT_OF(ns); i++)
		ns[i] = strtoull(at, &at, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK));
	return (struct machine_times){ monotonic_ns(), ns[IDLE] + ns[IOWAIT], ns[STEAL] };
}

static uint64_t read_clock_ns(clockid_t clock)
{
	struct timespec time;
	return clock_gettime(clock, &time) == 0 ? time.tv_sec * NS_PER_S + time.tv_nsec : 0;
}

uint64_t read_cpu_time_ns(pid_t pid)
{
	clockid_t clock;
	return pid > 0 && clock_getcpuclockid(pid, &clock) == 0 ? read_clock_ns(clock) : 0;
}

static void measure_cpus(struct facts *facts, const char *key, struct machine_times from,
			 struct machine_times to, double ns, double step)
{
	if (!from.at_ns || !to.at_ns) {
		facts_lack(facts, key, "/proc/stat cannot be read");
	} else if (to.at_ns < from.at_ns + SHORTEST_NS) {
		facts_lack(facts, key, "the run was too short to tell");
	} else {
		double cpus = fmax(ns, 0) / (to.at_ns - from.at_ns);
		AUTO_FREE char *text = xasprintf("%.1f CPUs", cpus);
		facts_measure(facts, key, cpus, step, text);
	}
}

void measure_steal(struct facts *facts, struct machine_times from, struct machine_times to)
{
	measure_cpus(facts, "steal", from, to, (double)to.steal_ns - from.steal_ns,
		     fmax(0.2, 0.05 * sysconf(_SC_NPROCESSORS_ONLN)));
}

/* From idle time, which is timed; the kernel only samples busy time, at each tick. */
void measure_other_load(struct facts *facts, struct machine_times from, struct machine_times to,
			uint64_t known_ns)
{
	double cpus = sysconf(_SC_NPROCESSORS_ONLN);
	double busy_ns = cpus * ((double)to.at_ns - from.at_ns) -
			 ((double)to.idle_ns - from.idle_ns) -
			 ((double)to.steal_ns - from.steal_ns);
	measure_cpus(facts, "other_load", from, to, busy_ns - known_ns, fmax(0.5, 0.1 * cpus));
}

/* Besides the caller. /proc/loadavg is "0.1 0.2 0.3 RUNNABLE/ALL PID". */
static long count_runnable(void)
{
	AUTO_FREE char *text = read_setting("/proc/loadavg");
	const char *slash = text ? strchr(text, '/') : NULL;
	const char *space = slash ? memrchr(text, ' ', slash - text) : NULL;
	return space ? strtol(space, NULL, 10) - 1 : 1;
}

/* By state, since one of hundreds that share a CPU gets hardly any time on it. */
static bool is_busy(pid_t pid)
{
	struct task task = { .pid = pid, .tid = pid };
	struct task_stat stat;
	if (!task_read_stat(&task, &stat))
		return false;
	if (stat.state == 'R' || stat.threads < 2)
		return stat.state == 'R';
	AUTO_FREE char *folder = xasprintf("/proc/%d/task", pid);
	AUTO_ARRAY pid_t *tids = proc_list(folder);
	array_each(tid, tids) {
		task.tid = *tid;
		if (task_read_stat(&task, &stat) && stat.state == 'R')
			return true;
	}
	return false;
}

static void count_busy(struct session_watch *watch)
{
	AUTO_ARRAY pid_t *pids = proc_list("/proc"), *members = NULL;
	array_each(pid, pids)
		if (getsid(*pid) == watch->session && !watch->is_known(watch->context, *pid))
			arrput(members, *pid);
	long count = arrlen(members), asked = MIN(count, MOST_ASKED), busy = 0;
	for (long i = 0; i < asked; i++)
		busy += is_busy(members[i * count / asked]);
	/* One that was runnable by chance must not stand for hundreds. */
	if (busy >= SESSION_STEP)
		busy = busy * count / asked;
	if (busy > watch->most_busy) {
		watch->most_busy = busy;
		watch->is_estimate = asked < count;
	}
}

void session_watch_look(struct session_watch *watch, uint64_t now_ns)
{
	if (now_ns < watch->next_glance_ns || watch->session < 0)
		return;
	watch->next_glance_ns = now_ns + GLANCE_INTERVAL_NS;
	long runnable = count_runnable();
	bool has_grown = runnable >= watch->most_runnable * 11 / 10 + SESSION_STEP;
	if (runnable <= watch->most_busy || (!has_grown && now_ns < watch->next_count_ns))
		return;
	uint64_t before_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	count_busy(watch);
	watch->most_runnable = MAX(watch->most_runnable, runnable);
	watch->next_count_ns =
		now_ns + COUNT_COST_RATIO * (read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
}

void measure_session(struct facts *facts, const struct session_watch *watch)
{
	long busy = watch->most_busy;
	AUTO_FREE char *text =
		xasprintf("shared with %s%ld busy process%s", watch->is_estimate ? "about " : "",
			  busy, busy == 1 ? "" : "es");
	if (watch->session < 0)
		facts_lack(facts, "session", "the process was gone");
	else if (!watch->next_glance_ns)
		facts_lack(facts, "session", "the run was too short to tell");
	else
		facts_measure(facts, "session", busy, SESSION_STEP,
			      busy ? text : "no other busy process");
}
