/* The layout of every record, as tables that the writer and the reader share. */
#pragma once
#include "recording/events.h"

enum field_type {
	FIELD_END,
	FIELD_U32,	 /* below `limit`, if that is not 0 */
	FIELD_U64,	 /* any value */
	FIELD_AMOUNT,	 /* at most MAX_AMOUNT */
	FIELD_SIGNED,	 /* any value, in zigzag */
	FIELD_TIME,	 /* an amount, stored as its distance from the time before */
	FIELD_REFERENCE, /* to an entry of the table `limit` */
};

struct field {
	uint16_t offset;
	uint8_t type;
	uint8_t limit;
};

struct schema {
	uint32_t tag;
	const struct field *fields; /* in file order; a later release may only append */
	size_t count;		    /* of those, without the FIELD_END after them */
};

#define MAX_AMOUNT (UINT64_C(1) << 61)
#define MAX_STRING_BYTES (128 << 10)
#define MAX_DEPTH (128 << 10) /* frames in a stack, or words in a command line */

/* A reader that does not know a tag with this bit must refuse the file. */
#define TAG_MUST_UNDERSTAND 1

/* The tables are in the header so that the compiler can turn their rows into a decoder. */
/* clang-format off */
#define FIELDS(...) (const struct field[]){ __VA_ARGS__, { 0, FIELD_END, 0 } }, \
	sizeof (const struct field[]){ __VA_ARGS__ } / sizeof(struct field)
#define U32(member) { offsetof(RECORD, member), FIELD_U32, 0 }
#define ENUM(member, count) { offsetof(RECORD, member), FIELD_U32, count }
#define U64(member) { offsetof(RECORD, member), FIELD_U64, 0 }
#define AMOUNT(member) { offsetof(RECORD, member), FIELD_AMOUNT, 0 }
#define SIGNED(member) { offsetof(RECORD, member), FIELD_SIGNED, 0 }
#define TIME(member) { offsetof(RECORD, member), FIELD_TIME, 0 }
#define REFERENCE(member, table) { offsetof(RECORD, member), FIELD_REFERENCE, table }
#define STRING(member) REFERENCE(member, TABLE_STRING)
#define BY_STATE(member) /* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a designator */ \
	AMOUNT(member[STATE_RUNNING]), AMOUNT(member[STATE_RUNNABLE]), AMOUNT(member[STATE_BLOCKED])
#define CALLS(peer) STRING(request.calls[peer].address), U32(request.calls[peer].count), \
	AMOUNT(request.calls[peer].ns)

static const struct schema table_schemas[TABLE_COUNT] = {
	[TABLE_STRING] = { 1, NULL, 0 },
#define RECORD struct module
	[TABLE_MODULE] = { 3, FIELDS(STRING(path), STRING(build_id)) },
#undef RECORD
#define RECORD struct frame
	[TABLE_FRAME] = { 5, FIELDS(STRING(function), REFERENCE(module, TABLE_MODULE),
				    U64(file_offset), STRING(file), U32(line), U32(flags),
				    ENUM(type, FRAME_TYPE_COUNT), ENUM(end, STACK_END_COUNT),
				    U64(address)) },
#undef RECORD
#define RECORD struct stack
	[TABLE_STACK] = { 7, FIELDS(REFERENCE(callers, TABLE_STACK), REFERENCE(leaf, TABLE_FRAME)) },
#undef RECORD
#define RECORD struct words
	[TABLE_WORDS] = { 9, FIELDS(REFERENCE(before, TABLE_WORDS), STRING(last)) },
#undef RECORD
#define RECORD struct process
	[TABLE_PROCESS] = { 11, FIELDS(STRING(host), STRING(boot), U32(pid), TIME(start_ns),
				       U32(ppid), U32(ns_pid), STRING(executable),
				       REFERENCE(argv, TABLE_WORDS), U32(flags)) },
#undef RECORD
#define RECORD struct thread
	[TABLE_THREAD] = { 13, FIELDS(REFERENCE(process, TABLE_PROCESS), U32(tid), TIME(start_ns),
				      U32(ns_tid), STRING(name)) },
#undef RECORD
};

#define RECORD struct event
static const struct schema event_schemas[EVENT_TYPE_COUNT] = {
	[EVENT_CHUNK] = { .tag = 15, .fields = FIELDS(
		TIME(chunk.start_ns), U64(chunk.realtime_ns), STRING(chunk.host),
		STRING(chunk.boot), STRING(chunk.engine), STRING(chunk.version),
		REFERENCE(chunk.title, TABLE_WORDS), U32(chunk.frequency_hz), U32(chunk.cpus),
		ENUM(chunk.has_timeline, 2), AMOUNT(chunk.earlier_ns),
		AMOUNT(chunk.earlier_steal_ns), AMOUNT(chunk.earlier_lost_threads),
		AMOUNT(chunk.earlier_missed_turns), U32(chunk.member),
		U32(chunk.first_cpu), U64(chunk.identity), U32(chunk.capabilities)) },
	[EVENT_SPAN] = { .tag = 17, .fields = FIELDS(
		REFERENCE(span.thread, TABLE_THREAD), TIME(span.start_ns),
		ENUM(span.next_state, STATE_GONE + 1), BY_STATE(span.state_ns),
		AMOUNT(span.switches), AMOUNT(span.preemptions), AMOUNT(span.lost_samples),
		BY_STATE(span.lost_ns)) },
	[EVENT_SAMPLE] = { .tag = 19, .fields = FIELDS(
		REFERENCE(sample.thread, TABLE_THREAD), ENUM(sample.state, STATE_COUNT),
		TIME(sample.start_ns), AMOUNT(sample.duration_ns), AMOUNT(sample.threshold_ns),
		REFERENCE(sample.user_stack, TABLE_STACK),
		REFERENCE(sample.kernel_stack, TABLE_STACK), ENUM(sample.kind, KIND_COUNT),
		U64(sample.wait), U32(sample.flags), AMOUNT(sample.merged),
		STRING(sample.object), STRING(sample.operation),
		ENUM(sample.waker.type, WAKER_TYPE_COUNT),
		REFERENCE(sample.waker.thread, TABLE_THREAD),
		REFERENCE(sample.waker.stack, TABLE_STACK), U32(sample.waker.pid),
		STRING(sample.waker.name)) },
	[EVENT_CHECKPOINT] = { .tag = 21, .fields = FIELDS(
		TIME(checkpoint.time_ns), AMOUNT(checkpoint.steal_ns),
		AMOUNT(checkpoint.lost_threads), AMOUNT(checkpoint.missed_turns)) },
	[EVENT_NOTE] = { .tag = 22, .fields = FIELDS(STRING(note.text)) },
	[EVENT_CLOSING] = { .tag = 25, .fields = FIELDS(
		ENUM(closing.exited, 2), U32(closing.exit_status)) },
	[EVENT_TURN] = { .tag = 26, .fields = FIELDS(
		REFERENCE(turn.thread, TABLE_THREAD), TIME(turn.start_ns), U32(turn.cpu),
		AMOUNT(turn.runnable_ns), U64(turn.wait), AMOUNT(turn.blocked_ns),
		ENUM(turn.waker_type, WAKER_TYPE_COUNT), REFERENCE(turn.waker, TABLE_THREAD)) },
	[EVENT_COUNTER] = { .tag = 28, .fields = FIELDS(
		STRING(counter.name), STRING(counter.unavailable), U32(counter.flags),
		ENUM(counter.domain, DOMAIN_COUNT)) },
	[EVENT_COUNT] = { .tag = 30, .fields = FIELDS(
		REFERENCE(count.thread, TABLE_THREAD), STRING(count.counter), TIME(count.start_ns),
		AMOUNT(count.duration_ns), SIGNED(count.value), U32(count.flags)) },
	[EVENT_HIT] = { .tag = 32, .fields = FIELDS(
		REFERENCE(hit.thread, TABLE_THREAD), STRING(hit.counter), TIME(hit.time_ns),
		AMOUNT(hit.weight), REFERENCE(hit.user_stack, TABLE_STACK),
		REFERENCE(hit.kernel_stack, TABLE_STACK)) },
	[EVENT_CONDITION] = { .tag = 34, .fields = FIELDS(
		STRING(condition.key), STRING(condition.value), STRING(condition.unavailable),
		U32(condition.flags), AMOUNT(condition.thousandths),
		AMOUNT(condition.step_thousandths)) },
	[EVENT_SUM] = { .tag = 35, .fields = FIELDS(
		REFERENCE(sum.thread, TABLE_THREAD), ENUM(sum.state, STATE_COUNT),
		TIME(sum.start_ns), AMOUNT(sum.duration_ns), REFERENCE(sum.user_stack, TABLE_STACK),
		REFERENCE(sum.kernel_stack, TABLE_STACK), ENUM(sum.is_lost, 2),
		ENUM(sum.kind, KIND_COUNT), STRING(sum.object), STRING(sum.operation),
		AMOUNT(sum.ns), AMOUNT(sum.estimated_ns), AMOUNT(sum.thousandths_of_waits),
		AMOUNT(sum.switches), AMOUNT(sum.preemptions)) },
	[EVENT_REQUEST] = { .tag = 36, .fields = FIELDS(
		STRING(request.address), U32(request.flags), TIME(request.start_ns),
		AMOUNT(request.duration_ns), U64(request.connection), U64(request.number),
		U32(request.weight), REFERENCE(request.reader, TABLE_THREAD),
		REFERENCE(request.sender, TABLE_THREAD), AMOUNT(request.read_after_ns),
		U64(request.parent_connection), U64(request.parent_number), CALLS(0), CALLS(1),
		CALLS(2)) },
	[EVENT_REQUEST_COUNT] = { .tag = 38, .fields = FIELDS(
		STRING(request_count.address), U32(request_count.flags),
		TIME(request_count.start_ns), AMOUNT(request_count.duration_ns),
		AMOUNT(request_count.count), AMOUNT(request_count.low_ns),
		AMOUNT(request_count.width_ns), AMOUNT(request_count.ns)) },
	[EVENT_TASK] = { .tag = 40, .fields = FIELDS(
		REFERENCE(task.thread, TABLE_THREAD), TIME(task.time_ns), AMOUNT(task.weight_ns),
		ENUM(task.kind, KIND_COUNT), REFERENCE(task.stack, TABLE_STACK),
		ENUM(task.motion, MOTION_COUNT)) },
};
#undef FIELDS
#undef U32
#undef ENUM
#undef U64
#undef AMOUNT
#undef SIGNED
#undef TIME
#undef REFERENCE
#undef STRING
#undef BY_STATE
#undef CALLS
#undef RECORD
/* clang-format on */
