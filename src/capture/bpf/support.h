/* What this kernel and this user allow, found by trying wherever a trial is harmless. */
#pragma once
#include <stdbool.h>

#include "base/error.h"

/* A place to take the stack of a thread that has just got its CPU back. */
struct resume_hook {
	const char *name; /* DWELL_BPF_HOOK=NAME insists on one */
	const char *program;
	bool is_at_system_call_exit;
};

/* The best first, up to one with no program. */
extern const struct resume_hook resume_hooks[];

enum request_hook_set {
	REQUEST_TRACEPOINTS = 1,
	REQUEST_KPROBES = 2,
};

struct request_hook {
	const char *program;
	unsigned sets;
	const char *kernel_name; /* in its BTF */
};

/* Up to one with no program. */
extern const struct request_hook request_hooks[];

/* Each is loaded if the kernel has its tracepoint. Up to one with no program. */
extern const struct uring_hook {
	const char *program, *kernel_name;
} uring_hooks[];

struct bpf_support {
	const struct resume_hook *resume_hook;
	char *probed_symbol; /* of the kprobe hook; the caller frees it */
	bool has_casts;
	unsigned request_hooks; /* enum request_hook_set, or 0 */
	unsigned uring_hooks;	/* a bit for each */
};

MUST_CHECK struct error *check_bpf_support(struct bpf_support *support);
