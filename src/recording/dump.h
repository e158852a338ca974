/* What `dwell stacks` found in one process, in one round or several. */
#pragma once
#include "base/round_flags.h"
#include "recording/recording.h"

/* What a thread was doing. Threads with the same activity are shown as one. A key: no padding. */
struct activity {
	stack_id stack;	  /* its frames have no addresses, so those on one line are one */
	uint8_t state;	  /* enum thread_state */
	uint8_t kind;	  /* enum wait_kind */
	uint8_t no_stack; /* enum no_stack */
	bool is_uninterruptible;
};

/* What a blocked thread waits for. It does not set threads apart. Zeros for what is not known. */
struct awaited {
	string_id object, operation;
	uint32_t holder_tid; /* of a lock */
	string_id holder_name;
};

struct dumped_thread {
	uint32_t tid;
	string_id name;
	bool never_moved; /* it was there in each of several rounds, and had no CPU meanwhile */
	bool is_deadlocked;
};

struct activity_count {
	struct thread_activity {
		struct activity activity;
		uint32_t thread; /* an index of dump.threads */
		struct awaited awaited;
	} key;
	uint32_t value; /* in how many rounds */
};

/* Parked tasks with the same stack. Of very many, only some are read. */
struct task_group {
	struct activity key;
	double tasks; /* in all rounds together */
	bool is_estimated;
};

enum dump_end {
	DUMP_FINISHED,
	DUMP_INTERRUPTED,
	DUMP_TARGET_EXITED,
};

struct dump {
	struct dictionary dictionary;
	uint32_t pid;
	words_id argv;
	uint32_t debugger_pid; /* of what traces the process, or 0 */
	uint32_t rounds;
	uint64_t duration_ns;
	enum dump_end end;
	struct dumped_thread *threads; /* stb_ds array */
	struct activity_count *counts; /* stb_ds map */
	struct task_group *tasks;      /* stb_ds array, the largest first */
	/* stb_ds arrays. In each, a thread waits for the next, and the last for the first. */
	struct thread_activity **deadlocks;
	string_id *notes; /* stb_ds array */
};

/*
 * Reads a recording of rounds, and takes over its dictionary. The caller has set `pid`, `end` and
 * `debugger_pid`, and left the rest as zeros. Deinit even after a failure.
 */
MUST_CHECK struct error *dump_read(struct dump *dump, struct recording *recording);
void dump_deinit(struct dump *dump);
