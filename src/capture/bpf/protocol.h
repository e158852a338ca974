/* What the BPF programs and the engine share: settings, and the events in the ring. */
#pragma once
#include "base/stack_end.h"
#include "capture/bpf/pace.h"
#include "capture/bpf/request_protocol.h"
#include "capture/bpf/saved_registers.h"
#include "capture/counters/reading.h"
#include "capture/observations.h"

enum selection {
	SELECT_COMMAND,
	SELECT_PROCESSES,
	SELECT_CGROUP,
	SELECT_ALL,
};

/* Less than the whole job, to measure what the rest of it costs. */
enum floor {
	FLOOR_NONE,
	FLOOR_TOTALS,
	FLOOR_EMPTY,
};

struct counting_settings {
	uint64_t hit_period; /* 0 if each hit has its own */
	uint32_t events;     /* how many the plan has; 0 if none of them is counted */
	uint32_t read, switches,
		migrations; /* a bit for each event, by where its count comes from */
	bool has_times;	    /* the kernel tells how long an event had the PMU */
	bool may_multiplex, by_turn, has_hits, hits_are_of_tracepoint;
};

/* Fixed before loading, so the verifier drops the code that they rule out. */
struct settings {
	uint64_t cgroup_id;
	uint64_t slow_request_ns; /* from here on, none is thinned */
	uint64_t pid_namespace;	  /* its inode number */
	uint32_t selection;
	uint32_t floor; /* enum floor */
	uint32_t command_pid, recorder_pid;
	uint32_t stack_limit_bytes, ring_bytes;
	bool descendants, arguments;
	bool has_timeline, timeline_has_budget;
	bool stacks_at_system_call_exit; /* there is no hook at switch-in */
	bool has_casts;			 /* bpf_rdonly_cast(), from Linux 6.2 */
	struct counting_settings counting;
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

struct extent {
	uint64_t address, size;
};

#define OWN_CACHE_LINE __attribute__((aligned(128)))

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps cache lines apart. */
struct shared {
	/* Every CPU reads these at each switch, so each is written only a few times a second. */
	uint64_t timeline_resumes_ns;
	uint64_t timer_period_ns; /* a sample itself tells only the period that the timer began with
				   */
	struct pace pace;
	bool needs_sweep; /* else each watched thread is still in a wait that has been reported */
	bool has_woken_recorder;
	uint32_t sweep; /* enum sweep */
	uint64_t sweep_ns;
	struct extent interrupt_entries[2];   /* kernel code; of no size if its address is hidden */
	uint64_t poll_restart, futex_restart; /* likewise: in a thread that resumed such a call */

	struct shared_requests requests OWN_CACHE_LINE;
	struct epoch epochs[2] OWN_CACHE_LINE;

	uint64_t window OWN_CACHE_LINE, turns_in_window;
	uint64_t running_ns; /* of the watched threads, as the sampling timers see it */
	uint64_t last_key;
	uint64_t lost_threads; /* with no account, or no last report, for want of memory */
	bool has_late_reports;
	bool has_lost_hits;
};

enum ring_event_type {
	RING_THREAD,
	RING_STACK,
	RING_WAIT_ENDED,
	RING_EXEC,
	RING_TURN,
	RING_COUNTS,
	RING_REQUEST,
	RING_RUNTIME_NOTES, /* struct runtime_notes */
	RING_RUNTIME_CODE,  /* struct runtime_code */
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

struct turn_event {
	struct ring_event event;
	struct observed_turn turn;
};

struct request_event {
	struct ring_event event;
	struct observed_request request;
};

#define ALL_EVENTS 0xffffffffU

/* What the counted events gained for a thread. */
struct stretch {
	uint64_t start_ns, end_ns;
	uint64_t missed; /* a bit for each event */
	struct reading gains[MAX_KERNEL_EVENTS];
};

/* It ends after the last event of the plan. */
struct counts_event {
	struct ring_event event;
	bool is_turn;
	struct stretch stretch;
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

/* The names in a path, from its end, each with a NUL. */
struct path_components {
	uint32_t size;
	enum {
		PATH_CUT,
		PATH_AT_ROOT,
		PATH_NOWHERE
	} start;
	char text[2 * MAX_PATH_BYTES];
};

/* The programs' own notes, kept here because the verifier would follow each value on their stack.
 */
struct poll_search {
	uint64_t first_file, path_address; /* from the arguments */
	uint64_t file, unclear_file, peer_file;
	uint64_t set_words[2];
	uint32_t choice, unclear_files, peers;
	bool is_open, is_select;
};

#define MAX_KERNEL_DEPTH 64

/* In place of a state, this makes a stack event a hit, whose weight is the time's threshold. */
#define AS_HIT UINT32_MAX

struct stack_event {
	struct ring_event event;
	struct drawn_time times[2];
	uint32_t time_count; /* 0 in the user stack that deferred events wait for */
	uint32_t absent;     /* enum stack_end */
	bool deferred;	     /* the user stack comes when the system call returns */
	bool cut_at_limit;
	uint64_t woken_key, woken_wait; /* not 0 in a waker's, which has no times */
	struct observed_waker other;	/* that waker; else who had the CPU */
	struct wait_facts facts;	/* without a file's path, which follows */
	struct path_components path;
	struct poll_search search;
	struct saved_registers registers;
	uint64_t initial_sp;
	struct extent segments[2];
	uint64_t kernel_depth;
	uint64_t kernel_addresses[MAX_KERNEL_DEPTH];
};
