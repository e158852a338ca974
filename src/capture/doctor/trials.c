#include "capture/doctor/trials.h"

#include <errno.h>
#include <linux/capability.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/containers.h"
#include "capture/bpf/support.h"
#include "capture/engines.h"
#include "capture/polling/sources/perf.h"
#include "target/proc.h"
#include "target/task.h"

/* The kernel rejects these arguments before it asks who calls, so any other errno is a filter's. */
static const struct bad_call {
	const char *name;
	long number, arguments[6];
	int errnum;
} bad_calls[CALL_COUNT] = {
	[CALL_BPF] = { "bpf", SYS_bpf, { -1 }, EINVAL },
	[CALL_PERF_EVENT_OPEN] = { "perf_event_open",
				   SYS_perf_event_open,
				   { 0, 0, -1, -1, -1 },
				   EINVAL },
	[CALL_PTRACE] = { "ptrace", SYS_ptrace, { PTRACE_SEIZE, 0 }, ESRCH },
	[CALL_PROCESS_VM_READV] = { "process_vm_readv", SYS_process_vm_readv, { [5] = 1 }, EINVAL },
};

const char *filtered_call_name(enum filtered_call call)
{
	return bad_calls[call].name;
}

/* In a child, since a filter may answer by killing the caller. */
static enum call_fate try_in_child(bool (*passes)(const void *argument), const void *argument)
{
	pid_t child = fork();
	if (!child) {
		prctl(PR_SET_DUMPABLE, 0); /* no core file */
		_exit(!passes(argument));
	}
	int status = 0;
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return passes(argument) ? CALL_PASSES : CALL_IS_DENIED;
	return WIFSIGNALED(status) ? CALL_IS_FATAL : status ? CALL_IS_DENIED : CALL_PASSES;
}

static bool reaches_kernel(const void *argument)
{
	const struct bad_call *call = argument;
	const long *a = call->arguments;
	return syscall(call->number, a[0], a[1], a[2], a[3], a[4], a[5]) < 0 &&
	       errno == call->errnum;
}

/* To Yama, a parent is as much a stranger as any other process. */
static bool reads_process(const void *argument)
{
	pid_t copy;
	struct iovec local = { &copy, sizeof copy }, remote = { (void *)argument, sizeof copy };
	return process_vm_readv(*(const pid_t *)argument, &local, 1, &remote, 1, 0) > 0;
}

static int32_t read_setting(const char *path)
{
	char line[32];
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	return file && fgets(line, sizeof line, file) ? strtol(line, NULL, 10) : NO_SETTING;
}

static void read_privileges(struct trials *trials)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	syscall(SYS_capget, &header, sets);
	trials->capabilities = sets[0].effective | (uint64_t)sets[1].effective << 32;
	/* Only the first namespace maps every id. */
	AUTO_FREE char *map = proc_read(getpid(), "uid_map", 4096, NULL);
	trials->is_in_user_namespace = map && !strstr(map, " 4294967295\n");
	trials->paranoid = read_setting("/proc/sys/kernel/perf_event_paranoid");
	trials->ptrace_scope = read_setting("/proc/sys/kernel/yama/ptrace_scope");
	trials->has_seccomp = prctl(PR_GET_SECCOMP) > 0;
}

static int try_event(uint32_t type, uint64_t config, bool with_kernel)
{
	struct perf_event_attr attributes = { .type = type,
					      .config = config,
					      .disabled = 1,
					      .exclude_kernel = !with_kernel,
					      .exclude_hv = 1 };
	AUTO_CLOSE int fd = perf_event_open(&attributes, 0, -1);
	return fd < 0 ? errno : 0;
}

static void try_buffers(struct trials *trials)
{
	struct perf_event_attr holder = { .type = PERF_TYPE_SOFTWARE,
					  .config = PERF_COUNT_SW_DUMMY,
					  .disabled = 1,
					  .exclude_kernel = 1 };
	long cpus = sysconf(_SC_NPROCESSORS_CONF);
	AUTO_FREE struct perf_ring *rings = xcalloc(cpus, sizeof *rings);
	trials->perf_buffers_fit = true;
	for (int cpu = 0; cpu < cpus; cpu++) {
		AUTO_CLOSE int fd = perf_event_open(&holder, 0, cpu);
		AUTO_ERROR struct error *error =
			fd < 0 ? NULL : perf_ring_init(&rings[cpu], fd, MOST_RING_PAGES);
		trials->perf_buffers_fit &= !error;
		trials->perf_buffer_bytes += rings[cpu].mapped_bytes;
	}
	for (int cpu = 0; cpu < cpus; cpu++)
		perf_ring_deinit(&rings[cpu]);
}

static void try_perf(struct trials *trials)
{
	trials->user_perf_errnum = trials->kernel_perf_errnum = trials->counter_errnum = EPERM;
	if (trials->calls[CALL_PERF_EVENT_OPEN])
		return;
	trials->user_perf_errnum = try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, false);
	trials->kernel_perf_errnum = try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, true);
	trials->counter_errnum = try_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false);
	if (!trials->user_perf_errnum)
		try_buffers(trials);
}

static void ignore_note(void *context __attribute__((unused)),
			const char *text __attribute__((unused)))
{
}

/* Sets the engine up as `record -- CMD` would, and never starts it. */
static struct error *try_engine(struct trials *trials, const char *name)
{
	struct capture_options options = { .target = TARGET_COMMAND,
					   .pids = &(pid_t){ getpid() },
					   .pid_count = 1,
					   .workers = 1,
					   .frequency_hz = 1,
					   .stack_limit_bytes = 1 << 20 };
	struct capture_sink sink = { .note = ignore_note };
	struct engine *engine;
	TRY(engine_create(name, &options, &sink, &engine));
	trials->engine = engine->type->name;
	trials->engine_remark = engine->blind_spots ? xstrdup(engine->blind_spots) : NULL;
	engine->type->destroy(engine);
	return NULL;
}

static void try_engines(struct trials *trials)
{
	bool is_fatal = trials->calls[CALL_BPF] == CALL_IS_FATAL ||
			trials->calls[CALL_PERF_EVENT_OPEN] == CALL_IS_FATAL;
	trials->bpf_error = is_fatal ? error_new("not tried") : try_engine(trials, "bpf");
	if (is_fatal) {
		trials->engine_remark = xstrdup("seccomp would kill it as it looks for an engine. "
						"Give it --engine proc");
	} else if (trials->bpf_error) {
		AUTO_ERROR struct error *error = try_engine(trials, "auto");
		if (error)
			trials->engine_remark =
				xstrndup(error->message, strcspn(error->message, "\n"));
	} else {
		struct bpf_support support = { 0 };
		trials->bpf_error = check_bpf_support(&support);
		free(support.probed_symbol);
		const struct resume_hook *hook = support.resume_hook;
		trials->hook = trials->bpf_error ? NULL : hook->name;
		trials->hook_is_at_system_call_exit = trials->hook && hook->is_at_system_call_exit;
	}
}

void trials_init(struct trials *trials)
{
	*trials = (struct trials){ .has_btf = access("/sys/kernel/btf/vmlinux", R_OK) == 0 };
	read_privileges(trials);
	signal(SIGCHLD, SIG_DFL); /* if it is ignored, a child leaves no status */
	for (int call = 0; trials->has_seccomp && call < CALL_COUNT; call++)
		trials->calls[call] = try_in_child(reaches_kernel, &bad_calls[call]);
	pid_t self = getpid();
	trials->reads_strangers = try_in_child(reads_process, &self) == CALL_PASSES;
	struct schedstat totals;
	trials->has_scheduler_totals =
		task_read_schedstat(&(struct task){ .pid = self, .tid = self }, &totals) &&
		totals.slices;
	try_perf(trials);
	try_engines(trials);
}

void trials_deinit(struct trials *trials)
{
	error_destroy(trials->bpf_error);
	free(trials->engine_remark);
}
