/* What the BPF programs and the engine share: settings, and the events in the ring. */
#pragma once
#include "base/stack_end.h"
#include "capture/observations.h"

enum selection {
	SELECT_COMMAND,
	SELECT_PROCESSES,
	SELECT_CGROUP,
	SELECT_ALL,
};

/* Fixed before loading, so the verifier drops the code that they rule out. */
struct settings {
	uint64_t cgroup_id;
	uint64_t pid_namespace; /* its inode number */
	uint32_t selection;
	uint32_t command_pid, recorder_pid;
	uint32_t stack_limit_bytes, ring_bytes;
	bool descendants, arguments;
	bool stacks_at_system_call_exit; /* there is no hook at switch-in */
};

enum sweep {
	SWEEP_NONE,
	SWEEP_ATTACH,
	SWEEP_CHECKPOINT,
	SWEEP_LAST,
};

/* How busy the watched threads were during about a second. */
struct epoch {
	uint64_t number;
	int64_t threads, main_threads; /* a race can leave them a little off, even below zero */
	uint64_t running_ns;
};

struct shared {
	uint64_t sweep_ns;
	uint32_t sweep; /* enum sweep */
	uint64_t last_key;
	uint64_t lost_threads; /* with no account, or no last report, for want of memory */
	bool has_late_reports;
	struct epoch epochs[2];
};

enum ring_event_type {
	RING_THREAD,
	RING_STACK,
	RING_WAIT_ENDED,
	RING_EXEC,
};

struct ring_event {
	uint64_t time_ns;
	uint64_t thread_key;
	uint32_t type; /* enum ring_event_type */
};

struct thread_event {
	struct ring_event event;
	struct thread_report report;
};

struct wait_ended_event {
	struct ring_event event;
	struct drawn_time time;
};

/* User memory follows its event in whole pieces, each aligned to its size. */
#define PIECE_BYTES 512
#define MAX_ARGUMENT_BYTES (32 << 10)

struct exec_event {
	struct ring_event event;
	uint32_t pid;
	uint32_t offset, size; /* of the arguments, within the pieces */
	bool cut;
};

/* x86-64's struct pt_regs, which ptrace has made permanent. */
struct saved_registers {
	uint64_t r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	uint64_t system_call, ip, cs, flags, sp, ss;
};

struct extent {
	uint64_t address, size;
};

#define MAX_KERNEL_DEPTH 64

struct stack_event {
	struct ring_event event;
	struct drawn_time times[2];
	uint32_t time_count; /* 0 in the user stack that deferred events wait for */
	uint32_t absent;     /* enum stack_end */
	bool deferred;	     /* the user stack comes when the system call returns */
	bool cut_at_limit;
	struct wait_facts facts;
	struct saved_registers registers;
	uint64_t initial_sp;
	struct extent segments[2];
	uint64_t kernel_depth;
	uint64_t kernel_addresses[MAX_KERNEL_DEPTH];
};
