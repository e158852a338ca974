/* Perfetto's own format: packets, scheduling and samples. docs/traces.md describes it. */
#include <math.h>

#include "render/exports/exports.h"
#include "render/exports/perfetto_trace.h"
#include "render/exports/trace_text.h"

enum {
	TRACE_PACKET = 1
};
enum {
	SEQUENCE_CLEARED = 1,
	SEQUENCE_NEEDS_STATE = 2
};
enum {
	BUNDLE_CPU = 1,
	BUNDLE_EVENT
};
enum {
	FTRACE_TIMESTAMP = 1,
	FTRACE_PID,
	FTRACE_SWITCH = 4,
	FTRACE_FLAGS,
	FTRACE_WAKING = 20
};
enum {
	SWITCH_PREVIOUS = 1,
	SWITCH_STATE = 4,
	SWITCH_NEXT
};
enum {
	WAKING_THREAD = 1,
	WAKING_SUCCESS = 4,
	WAKING_TARGET_CPU
};
enum {
	ENTRY_ID = 1,
	ENTRY_TEXT
};
enum {
	MAPPING_BUILD_ID = 2,
	MAPPING_PATH = 7
};
enum {
	FRAME_FUNCTION = 2,
	FRAME_MAPPING,
	FRAME_ADDRESS
};
enum {
	CALLSTACK_FRAME = 2
};
enum {
	SAMPLE_CPU = 1,
	SAMPLE_PID,
	SAMPLE_TID,
	SAMPLE_CALLSTACK,
	SAMPLE_MODE,
	SAMPLE_COUNT
};
enum {
	DEFAULTS_OF_SAMPLES = 12,
	DEFAULTS_TIMEBASE = 1,
	TIMEBASE_NAME = 10
};
/* Each is a PerfSample's cpu_mode, and the id of a mapping. */
enum {
	MODE_KERNEL = 1,
	MODE_USER
};

#define IN_INTERRUPT 0x08
/* Priorities are not recorded, and one that is left out would be drawn as real-time. */
#define PRIORITY 120
#define BUNDLE_BYTES (32 * 1024)
#define ENOUGH_SAMPLES 100000
#define MOST_SAMPLES 1000000

void write_packet(struct trace *trace, uint64_t time_ns, enum packet_field field, uint8_t **message)
{
	uint8_t *packet = NULL;
	pb_number(&packet, PACKET_TIMESTAMP, time_ns);
	pb_number(&packet, PACKET_SEQUENCE, 1);
	pb_number(&packet, PACKET_SEQUENCE_FLAGS,
		  trace->has_begun ? SEQUENCE_NEEDS_STATE : SEQUENCE_CLEARED);
	trace->has_begun = true;
	if (trace->interned)
		pb_message(&packet, PACKET_INTERNED_DATA, &trace->interned);
	pb_message(&packet, field, message);
	AUTO_ARRAY uint8_t *whole = NULL;
	pb_message(&whole, TRACE_PACKET, &packet);
	fwrite(whole, 1, arrlenu(whole), trace->out);
}

void intern_text(struct trace *trace, enum interned_field field, uint64_t id, const char *text)
{
	uint8_t *entry = NULL;
	pb_number(&entry, ENTRY_ID, id);
	pb_text(&entry, ENTRY_TEXT, text);
	pb_message(&trace->interned, field, &entry);
}

/* A name, a tid and a priority, in fields that follow each other. */
static void put_task(uint8_t **out, int first_field, const struct task *task)
{
	pb_text(out, first_field, task->name);
	pb_number(out, first_field + 1, task->tid);
	pb_number(out, first_field + 2, PRIORITY);
}

static void put_switch(uint8_t **bundle, uint64_t time_ns, const struct task *previous,
		       uint8_t state, const struct task *next)
{
	uint8_t *event = NULL, *fields = NULL;
	put_task(&fields, SWITCH_PREVIOUS, previous);
	pb_number(&fields, SWITCH_STATE, kernel_task_state(state));
	put_task(&fields, SWITCH_NEXT, next);
	pb_number(&event, FTRACE_TIMESTAMP, time_ns);
	pb_number(&event, FTRACE_PID, previous->tid);
	pb_message(&event, FTRACE_SWITCH, &fields);
	pb_message(bundle, BUNDLE_EVENT, &event);
}

static void put_waking(uint8_t **bundle, const struct task *tasks, const struct move *move)
{
	uint8_t *event = NULL, *fields = NULL;
	put_task(&fields, WAKING_THREAD, &tasks[move->thread]);
	pb_number(&fields, WAKING_SUCCESS, 1);
	pb_number(&fields, WAKING_TARGET_CPU, move->target_cpu);
	pb_number(&event, FTRACE_TIMESTAMP, move->time_ns);
	pb_number(&event, FTRACE_PID, tasks[move->other].tid);
	pb_number(&event, FTRACE_FLAGS, move->waker_type == WAKER_INTERRUPT ? IN_INTERRUPT : 0);
	pb_message(&event, FTRACE_WAKING, &fields);
	pb_message(bundle, BUNDLE_EVENT, &event);
}

static void put_move(uint8_t **bundle, const struct task *tasks, const struct move *move)
{
	const struct task *task = &tasks[move->thread];
	if (move->type == MOVE_SWITCH) {
		put_switch(bundle, move->time_ns, &tasks[move->other], move->state, task);
	} else if (move->type == MOVE_FORK || move->type == MOVE_WAKE) {
		put_waking(bundle, tasks, move);
	} else if (move->type == MOVE_MARK || move->state == STATE_RUNNABLE ||
		   move->state == STATE_BLOCKED) {
		/* Only a switch can tell the reader a thread's state. */
		put_switch(bundle, move->time_ns, &tasks[0], STATE_RUNNABLE, task);
		put_switch(bundle, move->time_ns, task, move->state, &tasks[0]);
	}
}

static void write_schedule(struct trace *trace)
{
	const struct move *moves = trace->schedule.moves;
	uint8_t *bundle = NULL;
	array_each(move, moves) {
		if (!bundle)
			pb_number(&bundle, BUNDLE_CPU, move->cpu);
		put_move(&bundle, trace->schedule.tasks, move);
		if (move == &arrlast(moves) || move[1].cpu != move->cpu ||
		    arrlen(bundle) >= BUNDLE_BYTES)
			write_packet(trace, move->time_ns, PACKET_FTRACE_EVENTS, &bundle);
	}
}

static void write_defaults(struct trace *trace)
{
	static const char *const mappings[] = {
		[MODE_KERNEL] = "[kernel]", [MODE_USER] = "[user]"
	};
	intern_text(trace, INTERNED_BUILD_IDS, 1, "");
	for (int mode = MODE_KERNEL; mode <= MODE_USER; mode++) {
		uint8_t *mapping = NULL;
		intern_text(trace, INTERNED_MAPPING_PATHS, mode, mappings[mode]);
		pb_number(&mapping, ENTRY_ID, mode);
		pb_number(&mapping, MAPPING_BUILD_ID, 1);
		pb_number(&mapping, MAPPING_PATH, mode);
		pb_message(&trace->interned, INTERNED_MAPPINGS, &mapping);
	}
	uint8_t *timebase = NULL, *of_samples = NULL, *defaults = NULL;
	pb_text(&timebase, TIMEBASE_NAME, "ns per sample");
	pb_message(&of_samples, DEFAULTS_TIMEBASE, &timebase);
	pb_message(&defaults, DEFAULTS_OF_SAMPLES, &of_samples);
	write_packet(trace, trace->profile->window.from_ns, PACKET_DEFAULTS, &defaults);
}

static int function_mode(function_id function)
{
	return function_is_kernel(function) ? MODE_KERNEL : MODE_USER;
}

static void intern_frame(struct trace *trace, function_id function)
{
	AUTO_FREE char *name = printable_function(trace->profile->dictionary, function);
	intern_text(trace, INTERNED_FUNCTION_NAMES, function, name);
	uint8_t *frame = NULL;
	pb_number(&frame, ENTRY_ID, function);
	pb_number(&frame, FRAME_FUNCTION, function);
	pb_number(&frame, FRAME_MAPPING, function_mode(function));
	pb_number(&frame, FRAME_ADDRESS, function);
	pb_message(&trace->interned, INTERNED_FRAMES, &frame);
}

static void intern_callstack(struct trace *trace, call_id call, bool *has_frame)
{
	uint8_t *callstack = NULL;
	pb_number(&callstack, ENTRY_ID, call + 1);
	AUTO_ARRAY function_id *functions = call_tree_list(&trace->profile->tree, call);
	array_each(function, functions) {
		if (!has_frame[*function])
			intern_frame(trace, *function);
		has_frame[*function] = true;
		pb_number(&callstack, CALLSTACK_FRAME, *function);
	}
	pb_message(&trace->interned, INTERNED_CALLSTACKS, &callstack);
}

static void write_sample(struct trace *trace, const struct share *share, uint64_t time_ns)
{
	const struct task *task = &trace->schedule.tasks[share->situation.thread];
	function_id leaf = call_tree_get(&trace->profile->tree, share->call).function;
	uint8_t *sample = NULL;
	pb_number(&sample, SAMPLE_CPU, trace->schedule.no_cpu);
	pb_number(&sample, SAMPLE_PID, task->pid);
	pb_number(&sample, SAMPLE_TID, task->tid);
	pb_number(&sample, SAMPLE_CALLSTACK, share->call + 1);
	pb_number(&sample, SAMPLE_MODE, function_mode(leaf));
	pb_number(&sample, SAMPLE_COUNT, trace->sample_ns);
	write_packet(trace, time_ns, PACKET_PERF_SAMPLE, &sample);
}

/* Perfetto counts samples and takes no weights, so a sample becomes as many as it weighs. */
static void write_samples(struct trace *trace)
{
	const struct profile *profile = trace->profile;
	AUTO_FREE bool *has_frame = xcalloc(function_count(profile->dictionary), sizeof(bool));
	AUTO_FREE bool *has_callstack = xcalloc(call_tree_size(&profile->tree), sizeof(bool));
	double owed = 0.5;
	array_each(sample, trace->samples) {
		const struct share *share = sample->share;
		if (share->situation.state != STATE_RUNNING)
			continue;
		owed += sample->ns / trace->sample_ns;
		uint64_t count = floor(owed);
		owed -= count;
		if (count && !has_callstack[share->call]) {
			intern_callstack(trace, share->call, has_frame);
			has_callstack[share->call] = true;
		}
		uint64_t length_ns = sample->end_ns - MIN(sample->start_ns, sample->end_ns);
		for (uint64_t i = 0; i < count; i++)
			write_sample(trace, share, sample->start_ns + length_ns / count * i);
	}
}

/* A power of ten, so that a count reads as a time; and no coarser than a tick, if that can be. */
static uint64_t choose_sample_ns(double running_ns)
{
	uint64_t ns = 10000;
	while (running_ns / ns > (ns < 1000000 ? ENOUGH_SAMPLES : MOST_SAMPLES) &&
	       ns < INT64_MAX / 10)
		ns *= 10;
	return ns;
}

static void trace_deinit(struct trace *trace)
{
	schedule_deinit(&trace->schedule);
	arrfree(trace->samples);
	arrfree(trace->interned);
}

struct error *render_perfetto(FILE *out, const struct profile *profile)
{
	AUTO(trace_deinit) struct trace trace = { .out = out, .profile = profile };
	trace.sample_ns = choose_sample_ns(profile->times.state_ns[STATE_RUNNING]);
	TRY(schedule_init(&trace.schedule, profile));
	TRY(list_samples(profile, &trace.samples, NULL));
	write_defaults(&trace);
	TRY(write_tracks(&trace));
	write_schedule(&trace);
	write_samples(&trace);
	return NULL;
}
