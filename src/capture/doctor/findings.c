#include "capture/doctor/findings.h"

#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "capture/doctor/trials.h"
#include "target/proc.h"

/* The perf engine takes a file for each CPU and thread that runs. */
#define THREADS_TO_COVER 1000
#define AMPLE_FILES 524288

/* Takes over the command. The last two may be NULL. */
static void limit(struct finding *finding, const char *cost, const char *advice, char *command)
{
	finding->verdict = VERDICT_LIMITED;
	finding->cost = xstrdup(cost);
	finding->advice = advice ? xstrdup(advice) : NULL;
	finding->command = command;
}

static void leave_unknown(struct finding *finding, const char *reason)
{
	finding->verdict = VERDICT_UNKNOWN;
	finding->value = xstrdup(reason);
}

/* sudo has a PATH of its own, so the program goes by its whole path. */
static char *command_with_sudo(void)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-";
	AUTO_FREE char *path = proc_read_link(getpid(), "exe");
	if (!path || strchr(path, '\''))
		return xstrdup("sudo dwell record -- CMD");
	const char *quote = path[strspn(path, plain)] ? "'" : "";
	return xasprintf("sudo %s%s%s record -- CMD", quote, path, quote);
}

/* Above 2, Debian's and Ubuntu's kernels keep perf events, which bpf uses, for CAP_SYS_ADMIN. */
static bool needs_sys_admin(const struct trials *trials)
{
	return trials->paranoid > 2 && trials->user_perf_errnum;
}

static void limit_for_want_of_privilege(const struct trials *trials, struct finding *finding,
					const char *cost)
{
	if (trials->is_in_user_namespace)
		limit(finding, cost,
		      "Privileges within a user namespace do not count. Run dwell on the host:",
		      xstrdup("sudo dwell record -p PID"));
	else if (geteuid())
		limit(finding, cost, NULL, command_with_sudo());
	else
		limit(finding, cost, "If this is a container, start it with:",
		      xasprintf("docker run --cap-add BPF --cap-add PERFMON --cap-add SYSLOG \\\n"
				"  --cap-add SYS_PTRACE --cap-add %s IMAGE",
				needs_sys_admin(trials) ? "SYS_ADMIN" : "CHECKPOINT_RESTORE"));
}

static void check_kernel(const struct trials *trials __attribute__((unused)),
			 struct finding *finding)
{
	struct utsname name;
	uname(&name);
	finding->value = xasprintf("Linux %s, %s", name.release, name.machine);
}

static void check_btf(const struct trials *trials, struct finding *finding)
{
	finding->value = xstrdup(trials->has_btf ? "present" : "no /sys/kernel/btf/vmlinux");
	if (!trials->has_btf && trials->bpf_error)
		limit(finding, "The bpf engine cannot load.",
		      "Mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF.", NULL);
}

static bool has_capability(const struct trials *trials, int number)
{
	return trials->capabilities >> number & 1;
}

static void check_bpf(const struct trials *trials, struct finding *finding)
{
	static const char cost[] = "Waits are estimated, not exact, and have no kernel stacks.";
	if (!trials->bpf_error) {
		finding->value = xstrdup("dwell's programs load");
		return;
	}
	const char *message = trials->bpf_error->message, *way_out = strchr(message, '\n');
	bool is_privileged = has_capability(trials, CAP_SYS_ADMIN) ||
			     (has_capability(trials, CAP_BPF) &&
			      has_capability(trials, CAP_PERFMON) && !needs_sys_admin(trials));
	if (trials->calls[CALL_BPF] || trials->calls[CALL_PERF_EVENT_OPEN]) {
		finding->value = xstrdup("denied by seccomp");
		limit(finding, cost, "See seccomp.", NULL);
		return;
	}
	finding->value = xstrndup(message, strcspn(message, "\n"));
	if (!is_privileged || trials->is_in_user_namespace)
		limit_for_want_of_privilege(trials, finding, cost);
	else
		limit(finding, cost, way_out ? way_out + 1 : "Boot Linux 6.6 or newer, with BPF.",
		      NULL);
}

static void check_hook(const struct trials *trials, struct finding *finding)
{
	if (!trials->hook) {
		leave_unknown(finding, "needs BPF");
		return;
	}
	finding->value = xstrdup(trials->hook);
	if (trials->hook_is_at_system_call_exit)
		limit(finding,
		      "While dwell records, every system call on the machine is slower. A thread "
		      "that is preempted or takes a page fault shows only its innermost function.",
		      "Boot a kernel with CONFIG_KPROBES, or with the sched_exit_tp tracepoint.",
		      NULL);
}

static void join(char **list, const char *separator, const char *item)
{
	AUTO_FREE char *before = *list;
	*list = xasprintf("%s%s%s", before ?: "", before ? separator : "", item);
}

static void check_capabilities(const struct trials *trials, struct finding *finding)
{
	static const struct {
		int number;
		bool is_in_sys_admin;
		const char *name, *use;
	} wanted[] = {
		{ CAP_BPF, true, "CAP_BPF", "the bpf engine" },
		{ CAP_PERFMON, true, "CAP_PERFMON", "perf events across the machine" },
		{ CAP_SYSLOG, false, "CAP_SYSLOG", "the names of kernel functions" },
		{ CAP_SYS_PTRACE, false, "CAP_SYS_PTRACE", "other users' processes" },
		{ CAP_CHECKPOINT_RESTORE, true, "CAP_CHECKPOINT_RESTORE", "deleted libraries" },
	};
	AUTO_FREE char *names = NULL, *uses = NULL;
	for (size_t i = 0; i < COUNT_OF(wanted); i++) {
		if (!trials->is_in_user_namespace &&
		    (has_capability(trials, wanted[i].number) ||
		     (wanted[i].is_in_sys_admin && has_capability(trials, CAP_SYS_ADMIN))))
			continue;
		join(&names, ", ", wanted[i].name);
		join(&uses, ", ", wanted[i].use);
	}
	finding->value = names ? xasprintf("lacks %s", names) : xstrdup("all five that dwell uses");
	if (names) {
		AUTO_FREE char *cost = xasprintf("Out of reach: %s.", uses);
		limit_for_want_of_privilege(trials, finding, cost);
	}
}

static void check_paranoid(const struct trials *trials, struct finding *finding)
{
	static const char no_engine[] = "There is no perf engine, so running time has no stacks.";
	static const char command[] = "sudo sysctl kernel.perf_event_paranoid=1";
	int level = trials->paranoid, errnum = trials->user_perf_errnum;
	if (level == NO_SETTING) {
		finding->value = xstrdup("no such setting");
		if (errnum)
			limit(finding, no_engine, "Boot a kernel with CONFIG_PERF_EVENTS.", NULL);
	} else if (trials->calls[CALL_PERF_EVENT_OPEN]) {
		finding->verdict = VERDICT_UNKNOWN;
		finding->value = xasprintf("%d, but seccomp denies perf events", level);
	} else if (errnum && level > 2) {
		finding->value = xasprintf("%d: no perf events for this user", level);
		limit(finding, no_engine, NULL, xstrdup(command));
	} else if (errnum || (trials->kernel_perf_errnum && level < 2)) {
		finding->value = xasprintf("%d, yet: %s", level,
					   strerror(errnum ?: trials->kernel_perf_errnum));
		limit(finding, errnum ? no_engine : "Time in the kernel has no stacks.",
		      "A security module or a sandbox refuses perf events. Look in its log.", NULL);
	} else if (trials->kernel_perf_errnum) {
		finding->value = xasprintf("%d: user code only", level);
		limit(finding, "Time on a CPU in the kernel has no stacks, and shows as [kernel].",
		      NULL, xstrdup(command));
	} else {
		finding->value = xasprintf("%d: no hindrance to this user", level);
	}
}

static void check_yama(const struct trials *trials, struct finding *finding)
{
	static const char no_stacks[] = "Without the bpf engine, threads have no stacks.";
	static const char command[] = "sudo sysctl kernel.yama.ptrace_scope=0";
	int scope = trials->ptrace_scope;
	if (scope == NO_SETTING) {
		finding->value = xstrdup("not in this kernel");
	} else if (!scope || trials->reads_strangers) {
		finding->value = xasprintf("ptrace_scope %d: no hindrance to this user", scope);
	} else if (trials->calls[CALL_PROCESS_VM_READV]) {
		finding->verdict = VERDICT_UNKNOWN;
		finding->value = xasprintf("ptrace_scope %d, but seccomp comes first", scope);
	} else if (scope == 1) {
		finding->value = xstrdup("ptrace_scope 1: only what dwell launches");
		limit(finding, "'dwell stacks' and 'dwell record -p' show states, but no stacks.",
		      NULL, xstrdup(command));
	} else if (scope == 2) {
		finding->value = xstrdup("ptrace_scope 2: only with CAP_SYS_PTRACE");
		limit(finding, no_stacks, NULL, xstrdup(command));
	} else {
		finding->value = xasprintf("ptrace_scope %d: not even for root", scope);
		limit(finding, no_stacks,
		      "It cannot be lowered. Take it out of /etc/sysctl.d, and reboot.", NULL);
	}
}

static void check_seccomp(const struct trials *trials, struct finding *finding)
{
	static const char *const uses[CALL_COUNT] = {
		[CALL_BPF] = "the bpf engine",
		[CALL_PERF_EVENT_OPEN] = "the perf engine",
		[CALL_PTRACE] = "--ptrace always",
		[CALL_PROCESS_VM_READV] = "the stacks of blocked threads, short of BPF",
	};
	AUTO_FREE char *names = NULL, *lost = NULL;
	for (int call = 0; call < CALL_COUNT; call++) {
		if (!trials->calls[call])
			continue;
		join(&names, ", ", filtered_call_name(call));
		if (trials->calls[call] == CALL_IS_FATAL)
			join(&names, " ", "(by killing)");
		join(&lost, ", ", uses[call]);
	}
	if (!names) {
		finding->value =
			xstrdup(trials->has_seccomp ? "a filter that lets dwell's calls pass"
						    : "no filter");
		return;
	}
	finding->value = xasprintf("denies %s", names);
	AUTO_FREE char *cost = xasprintf("Out of reach: %s.", lost);
	limit(finding, cost,
	      "A filter cannot be lifted from within. Run dwell outside it; or give a service "
	      "SystemCallFilter=@debug bpf process_vm_readv; or start the container with:",
	      xstrdup("docker run --security-opt seccomp=unconfined IMAGE"));
}

static void check_locked_memory(const struct trials *trials, struct finding *finding)
{
	struct rlimit bytes;
	getrlimit(RLIMIT_MEMLOCK, &bytes);
	finding->value = bytes.rlim_cur == RLIM_INFINITY
				 ? xstrdup("unlimited")
				 : xasprintf("%llu KB", (unsigned long long)bytes.rlim_cur >> 10);
	if (trials->user_perf_errnum) {
		finding->verdict = VERDICT_UNKNOWN;
		join(&finding->value, "; ", "matters only with perf events");
	} else if (!trials->perf_buffers_fit) {
		limit(finding, "The perf engine has smaller buffers, and may lose samples.", NULL,
		      xasprintf("sudo prlimit --pid $$ --memlock=%llu",
				(unsigned long long)MAX(2 * trials->perf_buffer_bytes,
							bytes.rlim_cur)));
	}
}

static void check_open_files(const struct trials *trials, struct finding *finding)
{
	struct rlimit files;
	getrlimit(RLIMIT_NOFILE, &files);
	unsigned long long threads = files.rlim_max / sysconf(_SC_NPROCESSORS_CONF);
	finding->value = xasprintf("up to %llu", (unsigned long long)files.rlim_max);
	if (threads >= THREADS_TO_COVER || !trials->bpf_error)
		return;
	AUTO_FREE char *cost =
		xasprintf("Polling many threads is slower, and the perf engine has "
			  "on-CPU stacks for fewer than %llu of those it attaches to.",
			  threads);
	limit(finding, cost, NULL,
	      xasprintf("sudo prlimit --pid $$ --nofile=:%ld",
			MAX(AMPLE_FILES, THREADS_TO_COVER * sysconf(_SC_NPROCESSORS_CONF))));
}

static void check_counters(const struct trials *trials, struct finding *finding)
{
	if (trials->user_perf_errnum) {
		leave_unknown(finding, "needs perf events");
		return;
	}
	finding->value = xstrdup(trials->counter_errnum ? "none" : "present");
	if (trials->counter_errnum)
		limit(finding, "Cycles and cache misses cannot be counted. Times do not need them.",
		      "In a virtual machine, have the host expose its PMU (QEMU: -cpu host).",
		      NULL);
}

static void check_scheduler_totals(const struct trials *trials, struct finding *finding)
{
	finding->value = xstrdup(trials->has_scheduler_totals ? "in /proc" : "not in /proc");
	if (!trials->has_scheduler_totals)
		limit(finding, "The perf and proc engines and 'dwell stacks' do not work.",
		      "Mount /proc, or boot a kernel built with CONFIG_SCHED_INFO.", NULL);
}

static const struct check {
	const char *key, *label;
	void (*judge)(const struct trials *trials, struct finding *finding);
} checks[] = {
	{ "kernel", "kernel", check_kernel },
	{ "btf", "BTF", check_btf },
	{ "bpf", "BPF", check_bpf },
	{ "switch_hook", "switch hook", check_hook },
	{ "capabilities", "capabilities", check_capabilities },
	{ "perf_event_paranoid", "perf_event_paranoid", check_paranoid },
	{ "yama", "Yama", check_yama },
	{ "seccomp", "seccomp", check_seccomp },
	{ "locked_memory", "locked memory", check_locked_memory },
	{ "open_files", "open files", check_open_files },
	{ "hardware_counters", "hardware counters", check_counters },
	{ "scheduler_totals", "scheduler totals", check_scheduler_totals },
};

void checkup_init(struct checkup *checkup)
{
	AUTO(trials_deinit) struct trials trials;
	trials_init(&trials);
	*checkup = (struct checkup){ .engine = trials.engine,
				     .engine_remark = TAKE(trials.engine_remark) };
	for (const struct check *check = checks; check < checks + COUNT_OF(checks); check++) {
		struct finding finding = { .key = check->key, .label = check->label };
		check->judge(&trials, &finding);
		arrput(checkup->findings, finding);
	}
}
