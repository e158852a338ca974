/*
 * A script says what some made-up threads do. scripted.h plays it through the real recorder.
 *
 * A line is a verb, its words, and options written NAME=VALUE. %20 is a space, and # starts a
 * comment. Lengths of time are as on dwell's command line.
 *
 *   recording [engine=bpf] [host=box] [period=1ms] [timeline=off] [attached=yes] [status=0]
 *             [cut=TIME] [keep=TIME] [day=TIME]
 *   process PID PROGRAM [ARGUMENT...] [parent=PID]     the first one is the target
 *   thread TID NAME [at=TIME] [by=TID]                 of the last process; `by` started it
 *   run TIME STACK [cpu=N] [count:COUNTER=N...]
 *   ready TIME STACK [by=WAKER]                        waits for a CPU, which `by` has
 *   wait TIME STACK [on=KIND[:OBJECT]] [by=WAKER] [side=listener|inbound|outbound]
 *                   [awaits=thread|process]            who has a call outstanding
 *   repeat N ... end                                   not nested
 *
 * These take no time, and happen between the thread's steps:
 *
 *   request ADDRESS [conn=N] [queued=TIME] [weight=N] [turn=off]   reads what came `queued` ago
 *   reply [conn=N]                                     sends the last of the answer
 *   call ADDRESS [conn=N] [weight=N] [for=N]           for the request on that connection
 *   result [conn=N] [queued=TIME]                      reads the last of the call's reply
 *
 * ADDRESS is IPV4:PORT or a path. `conn` and `for` are the thread's TID unless given. Each request
 * is counted once, and listed with its `weight` unless that is 0. One without a reply is
 * unanswered, and `turn=off` puts it out of turn.
 *
 * A thread takes its steps one after the other, and then exits. The recording ends with the last
 * thread, or at `cut`. It begins `day` after noon UTC on 1 January 2026.
 *
 * STACK is "main;serve@serve.c:12;read;pipe_read_[k]", root first, and may start with
 * "[truncated]". "-" leaves the step unsampled, and "[lost]" loses its samples.
 * A frame in a .py file is Python's, "Py*" and "_Py*" are its machinery, and "[gc]" its collector.
 * KIND is as in a report, but only frames give `gc` and `memory`.
 * An OBJECT is a variable, a path or, on the network, IPV4:PORT.
 * `traced=no` on a `run` leaves its turn out of the timeline, as if past the budget.
 * A sleep with the OBJECT "deadline" has an absolute timeout.
 * WAKER is TID[:STACK], or a type such as "timer". A TID that the script lacks is an outsider.
 */
#pragma once
#include "base/error.h"
#include "capture/observations.h"

#include <stddef.h>

struct scripted_step {
	enum thread_state state;
	uint64_t length_ns;
	const char *stack;
	uint32_t cpu;
	uint64_t counts[MAX_KERNEL_EVENTS]; /* by the index in script.counters */
	struct wait_facts facts;
	const char *variable; /* that it waits on; or NULL */
	enum waker_type waker_type;
	uint32_t waker_tid;
	const char *waker_stack; /* or NULL */
	bool is_untraced;
};

/* A thread reads or sends on a connection. */
struct scripted_message {
	size_t steps_before;
	bool is_call, is_answer, is_out_of_turn;
	const char *address; /* unless it is an answer */
	uint32_t connection, parent_connection, weight;
	uint64_t queued_ns;
};

struct scripted_process {
	uint32_t pid, ppid;
	const char **argv; /* stb_ds array */
};

struct scripted_thread {
	uint32_t tid, starter_tid;
	size_t process; /* an index */
	const char *name;
	uint64_t start_ns;		   /* from the start of the recording */
	struct scripted_step *steps;	   /* stb_ds array, never empty */
	struct scripted_message *messages; /* stb_ds array */
};

struct script {
	char *text; /* that every string points into */
	const char *engine, *host;
	uint64_t period_ns, cut_ns, keep_ns, day_ns;
	bool has_timeline, is_attached;
	uint32_t exit_status;
	/* stb_ds arrays */
	struct scripted_process *processes;
	struct scripted_thread *threads;
	const char **counters;
};

/* Deinit even after a failure. */
MUST_CHECK struct error *script_parse(struct script *script, const char *text);
void script_deinit(struct script *script);
