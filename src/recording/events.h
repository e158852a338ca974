/* What a recording says happened. Times are CLOCK_MONOTONIC. docs/format.md has the encoding. */
#pragma once
#include <stdbool.h>

#include "base/capability.h"
#include "base/count_domain.h"
#include "base/request_flag.h"
#include "base/task_motion.h"
#include "base/thread_state.h"
#include "base/waker_type.h"
#include "recording/dictionary.h"

/* What a blocked thread waits for. Recordings store these values: only append. */
enum wait_kind {
	KIND_NONE, /* not blocked */
	KIND_OTHER,
	KIND_NETWORK,
	KIND_DISK,
	KIND_LOCK,
	KIND_CONDITION,
	KIND_PIPE,
	KIND_POLL,
	KIND_SLEEP,
	KIND_CHILD,
	KIND_PAGE_FAULT,
	KIND_TERMINAL,
	KIND_STOPPED,
	KIND_GC,
	KIND_MEMORY,
	KIND_COUNT,
};

/* The names that users see and type. KIND_NONE and WAKER_UNKNOWN are "". */
const char *thread_state_name(enum thread_state state);
const char *wait_kind_name(enum wait_kind kind);
const char *waker_type_name(enum waker_type type);

/* Opens a part of the recording that can be read without those before it. */
struct chunk {
	uint64_t start_ns;
	uint64_t realtime_ns; /* the time of day at start_ns, since the Unix epoch */
	string_id host, boot;
	string_id engine;
	string_id version; /* of the dwell that wrote it */
	words_id title;	   /* the command, or what was attached to */
	uint32_t frequency_hz;
	uint32_t cpus;
	uint32_t has_timeline; /* whether turns are recorded */
	uint64_t earlier_ns;   /* for how long the recorder had run by start_ns */
	/* The sums of its checkpoints by then. */
	uint64_t earlier_steal_ns, earlier_lost_threads, earlier_missed_turns;
	/* In a merged recording: which it came from, from 1; the number of its host's first CPU. */
	uint32_t member, first_cpu;
	uint64_t identity; /* a random number, the same in all that one recorder writes; or 0 */
	uint32_t
		capabilities; /* enum capability; 0 in older files; in sums, HAS_REQUESTS at most */
};

/* The exact account of one thread from start_ns on, for as long as state_ns adds up to. */
struct span {
	thread_id thread;
	uint32_t next_state; /* enum thread_state: where it stays until its next span */
	uint64_t start_ns;
	uint64_t state_ns[STATE_COUNT];
	uint64_t switches;    /* times it left a CPU */
	uint64_t preemptions; /* those of them where it was still ready to run */
	uint64_t lost_samples;
	uint64_t lost_ns[STATE_COUNT]; /* the weight that those would have had */
};

static inline uint64_t span_end_ns(const struct span *span)
{
	return span->start_ns + span->state_ns[STATE_RUNNING] + span->state_ns[STATE_RUNNABLE] +
	       span->state_ns[STATE_BLOCKED];
}

enum sample_flag {
	SAMPLE_OPEN = 1,	  /* the wait had not ended */
	SAMPLE_BEGAN_EARLIER = 2, /* the wait was under way when the recording began */
	/* Its timeout was a time on a clock, and not a length. Older recordings never say so. */
	SAMPLE_UNTIL_DEADLINE = 1 << 4,
	/* The socket of a blocked sample, where that is known. */
	SAMPLE_ON_LISTENER = 1 << 16,
	SAMPLE_ON_INBOUND = 1 << 17,  /* a connection that was accepted */
	SAMPLE_ON_OUTBOUND = 1 << 18, /* one that was opened */
	/* A call had been sent, and nothing of its reply read, when the stack was taken. */
	SAMPLE_THREAD_AWAITS_REPLY = 1 << 19,
	SAMPLE_PROCESS_AWAITS_REPLY = 1 << 20,
};

/* A key: no padding. */
struct waker {
	uint32_t type;	  /* enum waker_type */
	thread_id thread; /* under WAKER_THREAD and WAKER_HOLDER */
	stack_id stack;	  /* its user stack at that moment; 0 if not taken */
	uint32_t pid;	  /* under WAKER_OUTSIDER, with the name; 0 if outside our namespace */
	string_id name;
};

/*
 * A stack, and the time that it stands for. It was drawn with probability
 * min(1, duration / threshold), so it weighs the larger of the two, and is exact if that is its
 * duration. An on-CPU sample has no duration, and the sampling period as its threshold.
 */
struct sample {
	thread_id thread;
	uint32_t state;	   /* enum thread_state */
	uint64_t start_ns; /* 0 in an aggregate, which has no time */
	uint64_t duration_ns;
	uint64_t threshold_ns;
	stack_id user_stack, kernel_stack;
	uint32_t kind;	     /* enum wait_kind */
	uint32_t flags;	     /* enum sample_flag */
	uint64_t wait;	     /* the thread's switch count, which identifies a wait */
	uint64_t merged;     /* in an aggregate, how many samples it sums; else 0 */
	string_id object;    /* what was waited for, if known */
	string_id operation; /* on the object: "connect", "receive", "fsync", "timed out"... */
	struct waker waker;
};

static inline uint64_t sample_weight_ns(const struct sample *sample)
{
	return sample->duration_ns > sample->threshold_ns ? sample->duration_ns
							  : sample->threshold_ns;
}

static inline bool sample_is_exact(const struct sample *sample)
{
	return sample->duration_ns >= sample->threshold_ns;
}

/* Whether the wait reached past an end of the recording, so that its length is a lower bound. */
static inline bool sample_is_partial(const struct sample *sample)
{
	return sample->flags & (SAMPLE_OPEN | SAMPLE_BEGAN_EARLIER);
}

/*
 * A thread gets a CPU. It was blocked from left_ns until woken_ns, and runnable from then until
 * start_ns. It runs until the left_ns of its next turn. The two are the same
 * after preemption, and at birth, where the waker is the thread that forked it.
 */
struct turn {
	thread_id thread;
	uint32_t cpu;
	uint64_t start_ns;
	uint64_t runnable_ns, blocked_ns; /* woken_ns is start_ns - runnable_ns, and so on */
	uint64_t wait; /* as in its samples; it grows by one each turn, so a gap shows */
	/* enum waker_type: THREAD, OUTSIDER or INTERRUPT (of any sort); UNKNOWN if none was seen.
	 */
	uint32_t waker_type;
	thread_id waker;
};

/*
 * The time of threads of one name at one stack, somewhere in a stretch. It stands in for their
 * spans and samples, and may be more than the stretch is long.
 */
struct sum {
	thread_id thread;
	uint32_t state; /* enum thread_state */
	uint64_t start_ns, duration_ns;
	stack_id user_stack, kernel_stack; /* with neither, it is unsampled or lost */
	uint32_t is_lost;
	uint32_t kind; /* enum wait_kind */
	string_id object, operation;
	uint64_t ns, estimated_ns;
	uint64_t thousandths_of_waits;
	uint64_t switches, preemptions; /* only their total for the thread has a meaning */
};

enum counter_flag {
	COUNTER_PRESET = 1,  /* one of PAPI's */
	COUNTER_DERIVED = 2, /* a sum or difference of the machine's events */
	COUNTER_SAMPLED = 4, /* it has hits */
};

/* Something that was to be counted. Each chunk says so again, before its counts. */
struct counter {
	string_id name;
	string_id unavailable; /* the reason, if it could not be counted */
	uint32_t flags;	       /* enum counter_flag */
	uint32_t domain;       /* enum count_domain */
};

enum count_flag {
	COUNT_SCALED = 1, /* multiplexed: counted for part of the time, and scaled up */
	COUNT_MISSED =
		2, /* the thread ran uncounted for some or all of it, so the value is short */
	COUNT_OF_TURN = 4, /* the stretch is one turn on a CPU */
};

/* What a counter gained for a thread in a stretch of time. Where there is none, it gained 0. */
struct count {
	thread_id thread;
	string_id counter; /* its name */
	uint64_t start_ns, duration_ns;
	int64_t value;	/* a difference of two events can fall */
	uint32_t flags; /* enum count_flag */
};

/* A stack that was taken as a counter advanced. It stands for `weight` of its events. */
struct hit {
	thread_id thread;
	string_id counter;
	uint64_t time_ns, weight;
	stack_id user_stack, kernel_stack;
};

/*
 * A request, from the arrival of its first bytes to the last send of its reply. Or a call,
 * from its first send to the arrival of the last of its reply. docs/requests.md has the rules.
 */
struct exchange {
	string_id address; /* where it came in, or the peer of a call */
	uint32_t flags;	   /* enum request_flag */
	uint64_t start_ns, duration_ns;
	/* Its identity within a member. A connection's requests are numbered from 1. */
	uint64_t connection, number;
	uint32_t weight; /* how many it stands for; 0 if it is in no struct request_count */
	/* Of a request, the first read and the last send; of a call, the last read and first send.
	 */
	thread_id reader, sender;		   /* 0 if there was none, or it is not known */
	uint64_t read_after_ns;			   /* since start_ns */
	uint64_t parent_connection, parent_number; /* the request that a call was made for, or 0 */
	/* All the calls of a request, thinned or not, each up to the first of its reply. */
	struct request_calls {
		string_id address;
		uint32_t count;
		uint64_t ns;
	} calls[PEERS_PER_REQUEST];
};

/* One bar of a histogram: the requests that were found to be over in a stretch of time. */
struct request_count {
	string_id address;
	/* REQUEST_IS_CALL. With REQUEST_UNANSWERED or REQUEST_OUT_OF_TURN, there is only a count.
	 */
	uint32_t flags;
	uint64_t start_ns, duration_ns;
	uint64_t count;
	uint64_t low_ns, width_ns; /* each took at least low_ns, and less than the two together */
	uint64_t ns;		   /* their sum, to within width_ns / 512 for each */
};

enum condition_flag {
	CONDITION_MEASURED = 1, /* it varies from run to run, and is compared by its amount */
	CONDITION_IDENTITY =
		2, /* such as a pid: it says nothing that two runs have different ones */
};

/* What a condition "env.NAME" has if the value was not stored, and once an exec has dropped it. */
#define VARIABLE_SET "[set]"
#define VARIABLE_UNSET "[unset]"
#define REDACTED "[redacted]" /* in place of what may be a secret */

/* A circumstance of the run. Each chunk restates it, and a later one of its key supersedes it. */
struct condition {
	string_id key, value;
	string_id unavailable; /* the reason, if it could not be found out */
	uint32_t flags;	       /* enum condition_flag */
	/* Of a measured one: its amount, and the least difference in that which matters. */
	uint64_t thousandths, step_thousandths;
};

/* Every thread is accounted for up to this time. The counts are since the checkpoint before. */
struct checkpoint {
	uint64_t time_ns;
	uint64_t steal_ns;     /* taken by a hypervisor, summed over the machine's CPUs */
	uint64_t lost_threads; /* whose totals are short or missing */
	uint64_t missed_turns; /* left out of the timeline, for its budget or for want of room */
};

/*
 * A goroutine or an asyncio task was found parked by a poll. Its time is an estimate, and is no
 * part of any thread's.
 */
struct parked_task {
	thread_id thread; /* that runs it; where any may, one of its process */
	uint64_t time_ns;
	uint64_t
		weight_ns; /* since the poll before, times the number of tasks that it stands for */
	uint32_t kind;	   /* enum wait_kind */
	stack_id stack;
	uint32_t motion; /* enum task_motion */
};

/* Something that the reader should be told about how the recording was made. */
struct note {
	string_id text;
};

/* The recorder finished in good order. */
struct closing {
	uint32_t exited;      /* whether the command had ended */
	uint32_t exit_status; /* if so, as a shell gives it */
};

enum event_type {
	EVENT_CHUNK,
	EVENT_SPAN,
	EVENT_SAMPLE,
	EVENT_CHECKPOINT,
	EVENT_NOTE,
	EVENT_CLOSING,
	EVENT_TURN,
	EVENT_COUNTER,
	EVENT_COUNT,
	EVENT_HIT,
	EVENT_CONDITION,
	EVENT_SUM,
	EVENT_REQUEST,
	EVENT_REQUEST_COUNT,
	EVENT_TASK,
	EVENT_TYPE_COUNT,
};

struct event {
	enum event_type type;
	union {
		struct chunk chunk;
		struct span span;
		struct sample sample;
		struct checkpoint checkpoint;
		struct note note;
		struct closing closing;
		struct turn turn;
		struct counter counter;
		struct count count;
		struct hit hit;
		struct sum sum;
		struct parked_task task;
		struct condition condition;
		struct exchange request;
		struct request_count request_count;
	};
};

typedef void event_visitor(void *context, const struct event *event);
