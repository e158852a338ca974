#include "capture/bpf/support.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "capture/bpf/kernel_version.h"

enum {
	HOOK_TRACEPOINT,
	HOOK_KPROBE,
	HOOK_SYSTEM_CALL,
	HOOK_COUNT
};

const struct resume_hook resume_hooks[HOOK_COUNT + 1] = {
	[HOOK_TRACEPOINT] = { "sched_exit_tp", "on_schedule_exit", false },
	[HOOK_KPROBE] = { "kprobe", "on_finish_switch", false },
	[HOOK_SYSTEM_CALL] = { "sys_exit", "on_system_call_exit", true },
};

/* A tracing program needs CAP_BPF and CAP_PERFMON. This one returns at once, and never runs. */
static struct error *check_permission(void)
{
	const struct bpf_insn program[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	AUTO_CLOSE int fd = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "GPL", program, 2, NULL);
	if (fd >= 0)
		return NULL;
	if (errno != EPERM && errno != EACCES)
		return error_errno(errno, "this kernel cannot run BPF tracing programs");
	return error_new("no permission to load BPF programs\n%s",
			 geteuid() ? "Run dwell with sudo, or with CAP_BPF and CAP_PERFMON."
				   : "In a container, allow CAP_BPF, CAP_PERFMON and the bpf "
				     "system call.");
}

/* The compiler gives the function a suffix, such as ".isra.0". */
static char *find_probe_symbol(void)
{
	if (access("/sys/bus/event_source/devices/kprobe", F_OK) < 0)
		return NULL;
	AUTO_FCLOSE FILE *symbols = fopen("/proc/kallsyms", "re");
	for (char line[1024]; symbols && fgets(line, sizeof line, symbols);) {
		const char *name = strstr(line, " finish_task_switch");
		if (name && !strstr(name, ".cold"))
			return xstrndup(name + 1, strcspn(name + 1, "\n"));
	}
	return NULL;
}

static bool has_hook(const struct btf *kernel, int hook, char **symbol)
{
	if (hook == HOOK_KPROBE) {
		*symbol = find_probe_symbol();
		return *symbol;
	}
	AUTO_FREE char *type = xasprintf("btf_trace_%s", resume_hooks[hook].name);
	return btf__find_by_name_kind(kernel, type, BTF_KIND_TYPEDEF) > 0;
}

static void btf_cleanup(struct btf **btf)
{
	btf__free(*btf);
}

#define EITHER_SET (REQUEST_TRACEPOINTS | REQUEST_KPROBES)

/* Those that open connections come last, so that no connection's end is missed. */
const struct request_hook request_hooks[] = {
	{ "on_tcp_destroy", EITHER_SET, "btf_trace_tcp_destroy_sock" },
	{ "on_tcp_state", EITHER_SET, "btf_trace_inet_sock_set_state" },
	{ "on_data_ready", REQUEST_TRACEPOINTS, "btf_trace_sk_data_ready" },
	{ "on_send", REQUEST_TRACEPOINTS, "btf_trace_sock_send_length" },
	{ "on_receive", REQUEST_TRACEPOINTS, "btf_trace_sock_recv_length" },
	{ "on_readable", REQUEST_KPROBES, "sock_def_readable" },
	{ "on_tcp_push", REQUEST_KPROBES, "tcp_push" },
	{ "on_tcp_read", REQUEST_KPROBES, "btf_trace_tcp_rcv_space_adjust" },
	{ "on_unix_read", REQUEST_KPROBES, "unix_stream_read_actor" },
	{ 0 },
};

static bool has_set(const struct btf *kernel, enum request_hook_set set)
{
	for (size_t i = 0; request_hooks[i].program; i++)
		if ((request_hooks[i].sets & set) &&
		    btf__find_by_name(kernel, request_hooks[i].kernel_name) <= 0)
			return false;
	return true;
}

static unsigned find_request_hooks(const struct btf *kernel)
{
	if (has_set(kernel, REQUEST_TRACEPOINTS))
		return REQUEST_TRACEPOINTS;
	bool has_kprobes = access("/sys/bus/event_source/devices/kprobe", F_OK) == 0;
	return has_kprobes && has_set(kernel, REQUEST_KPROBES) ? REQUEST_KPROBES : 0;
}

/* Submissions come last, so that no completion is missed. */
const struct uring_hook uring_hooks[] = {
	{ "on_uring_complete", "btf_trace_io_uring_complete" },
	{ "on_uring_overflow", "btf_trace_io_uring_cqe_overflow" },
	{ "on_uring_submit", "btf_trace_io_uring_submit_req" },
	{ "on_uring_submit_entry", "btf_trace_io_uring_submit_sqe" },
	{ 0 },
};

struct error *check_bpf_support(struct bpf_support *support)
{
	TRY(check_permission());
	AUTO(btf_cleanup) struct btf *kernel = btf__load_vmlinux_btf();
	if (!kernel)
		return error_new("this kernel has no BTF type information\n"
				 "It must be built with CONFIG_DEBUG_INFO_BTF.");
	if (btf__find_by_name_kind(kernel, "bpf_dynptr_kern", BTF_KIND_STRUCT) < 0)
		return error_new(
			"this kernel lacks BPF dynamic pointers, which came in Linux 5.19");
	TRY(check_kernel_version());
	support->has_casts = btf__find_by_name_kind(kernel, "bpf_rdonly_cast", BTF_KIND_FUNC) > 0;
	support->request_hooks = find_request_hooks(kernel);
	for (size_t i = 0; uring_hooks[i].program; i++)
		support->uring_hooks |= (btf__find_by_name(kernel, uring_hooks[i].kernel_name) > 0)
					<< i;

	const char *wanted = getenv("DWELL_BPF_HOOK");
	for (int i = 0; i < HOOK_COUNT; i++) {
		support->resume_hook = &resume_hooks[i];
		if ((!wanted || strcmp(wanted, resume_hooks[i].name) == 0) &&
		    has_hook(kernel, i, &support->probed_symbol))
			return NULL;
	}
	return error_new("this kernel has no %s hook for BPF", wanted ?: "scheduler");
}
