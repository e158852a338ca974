/* What else keeps the machine busy. Nothing here names another process. */
#pragma once
#include <stdint.h>

#include "target/facts.h"

/* Sums over all CPUs, since boot. */
struct machine_times {
	uint64_t at_ns; /* 0 if they cannot be read */
	uint64_t idle_ns, steal_ns;
};

struct machine_times read_machine_times(void);
/* 0 for a process that is gone. */
uint64_t read_cpu_time_ns(pid_t pid);

void measure_steal(struct facts *facts, struct machine_times from, struct machine_times to);
/* `known_ns` is the CPU time in between that is not other load. */
void measure_other_load(struct facts *facts, struct machine_times from, struct machine_times to,
			uint64_t known_ns);

/* Counts the busy processes of a session. Set the first three, and leave the rest as zeros. */
struct session_watch {
	pid_t session;
	bool (*is_known)(void *context, pid_t pid); /* those are not counted */
	void *context;

	uint64_t next_glance_ns, next_count_ns;
	long most_runnable; /* on the machine, at any count */
	long most_busy;
	bool is_estimate;
};

/* May be called at any rate: it limits its own cost. */
void session_watch_look(struct session_watch *watch, uint64_t now_ns);
void measure_session(struct facts *facts, const struct session_watch *watch);
