/* Tries what the engines need. Nothing outlasts a trial, and no other process is touched. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum filtered_call {
	CALL_BPF,
	CALL_PERF_EVENT_OPEN,
	CALL_PTRACE,
	CALL_PROCESS_VM_READV,
	CALL_COUNT,
};

enum call_fate {
	CALL_PASSES,
	CALL_IS_DENIED,
	CALL_IS_FATAL,
};

const char *filtered_call_name(enum filtered_call call);

#define NO_SETTING INT32_MIN

struct trials {
	bool has_seccomp;
	enum call_fate calls[CALL_COUNT]; /* what seccomp does with each */
	uint64_t capabilities;		  /* the effective ones, a bit for each */
	bool is_in_user_namespace;	  /* where they do not count for BPF or perf */
	int32_t paranoid, ptrace_scope;	  /* or NO_SETTING */

	bool has_btf;
	struct error *bpf_error; /* why the bpf engine does not start */
	const char *hook;	 /* if it does */
	bool hook_is_at_system_call_exit;

	/* Each is 0, or the errno of the attempt. */
	int user_perf_errnum, kernel_perf_errnum, counter_errnum;
	bool perf_buffers_fit;
	uint64_t perf_buffer_bytes; /* of all CPUs */

	bool reads_strangers; /* the memory of the same user's processes that are no descendants */
	bool has_scheduler_totals;

	const char *engine; /* as in struct checkup */
	char *engine_remark;
};

void trials_init(struct trials *trials);
void trials_deinit(struct trials *trials);
