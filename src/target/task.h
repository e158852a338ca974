/* Reads one thread's files in /proc. None of this disturbs it. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum task_file {
	TASK_SCHEDSTAT,
	TASK_STAT,
	TASK_SYSCALL,
	TASK_STATUS,
	TASK_FILE_COUNT,
};

/* Set the ids, and leave the rest as zeros. */
struct task {
	pid_t pid, tid;
	bool keeps_files;	  /* which makes a read several times as fast */
	int fds[TASK_FILE_COUNT]; /* each plus one, so that 0 is none */
};

/* Closes what it keeps, and keeps no more. */
void task_release_files(struct task *task);

/* The scheduler's own totals. They lack up to a tick of running, and a queue wait under way. */
struct schedstat {
	uint64_t running_ns, runnable_ns;
	uint64_t slices; /* times it was given a CPU */
};

/* How often it has left a CPU. A yield counts as a preemption. */
struct switch_counts {
	uint64_t sleeps, preemptions;
};

struct page_faults {
	uint64_t minor, major;
};

struct task_stat {
	char name[16];
	char state; /* R, S, D, T, t, Z and so on */
	bool is_kernel_thread, is_exiting;
	pid_t ppid;
	long threads;
	uint64_t start_ns, system_ns;
	struct page_faults faults;
	uint64_t code_start, initial_sp; /* initial_sp is 0 if hidden, or during an exec */
};

struct task_syscall {
	bool is_running; /* or runnable; then there is nothing more */
	int64_t number;	 /* -1 outside a system call */
	uint64_t arguments[6];
	uint64_t sp, pc;
};

/* These fail, with errno set, when the thread is gone or access is denied. */
bool task_read_schedstat(struct task *task, struct schedstat *schedstat);
bool task_read_stat(struct task *task, struct task_stat *stat);
bool task_read_switches(struct task *task, struct switch_counts *counts);
/* Needs the right to ptrace it. */
bool task_read_syscall(struct task *task, struct task_syscall *call);
/* Needs that right too. All or nothing. */
bool task_read_memory(pid_t tid, uint64_t address, void *result, size_t size);

/* The debugger or tracer that holds it, or 0. */
pid_t task_read_tracer(struct task *task);

/* Whether it is still there, and has been given no CPU since `before` was read. */
bool task_has_not_run(struct task *task, const struct schedstat *before);

static inline bool task_has_exited(const struct task_stat *stat)
{
	return stat->state == 'Z' || stat->state == 'X';
}
