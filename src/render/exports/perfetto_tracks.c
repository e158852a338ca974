#include <math.h>

#include "analysis/profile/counters.h"
#include "base/clock.h"
#include "base/text.h"
#include "render/exports/labels.h"
#include "render/exports/perfetto_trace.h"
#include "render/exports/requests.h"
#include "render/exports/trace_text.h"
#include "render/text/phrases.h"

enum {
	TRACK_UUID = 1,
	TRACK_NAME,
	TRACK_PROCESS,
	TRACK_THREAD,
	TRACK_PARENT,
	TRACK_COUNTER = 8
};
enum {
	TASK_PID = 1,
	TASK_TID,
	TASK_THREAD_NAME = 5,
	TASK_PROCESS_NAME
};
enum {
	MARK_ARGUMENT = 4,
	MARK_TYPE = 9,
	MARK_TRACK = 11,
	MARK_CATEGORY = 22,
	MARK_NAME
};
enum {
	MARK_VALUE = 44
};
enum {
	ARGUMENT_INTEGER = 4,
	ARGUMENT_TEXT = 6,
	ARGUMENT_NAME = 10,
	ARGUMENT_TEXT_ID = 17
};
enum mark_type {
	MARK_BEGIN = 1,
	MARK_END,
	MARK_INSTANT,
	MARK_COUNTER
};

enum track_type {
	OF_RECORDING = 1,
	OF_PROCESS,
	OF_THREAD,
	OF_UNTRACED,
	OF_ADDRESS,
	OF_REQUESTS,
	OF_COUNTER
};

#define COUNTER_STEPS 1000
#define SHORTEST_STEP_NS 10000000

static uint64_t track_id(uint32_t type, uint32_t owner)
{
	return (uint64_t)type << 32 | owner;
}

/* These two take over `fields`, which may be NULL. */
static void write_track(struct trace *trace, uint64_t track, uint8_t *fields)
{
	pb_number(&fields, TRACK_UUID, track);
	write_packet(trace, trace->profile->window.from_ns, PACKET_TRACK_DESCRIPTOR, &fields);
}

static void write_mark(struct trace *trace, uint64_t track, enum mark_type type, uint64_t time_ns,
		       uint8_t *fields)
{
	pb_number(&fields, MARK_TYPE, type);
	pb_number(&fields, MARK_TRACK, track);
	write_packet(trace, time_ns, PACKET_TRACK_EVENT, &fields);
}

static void write_named_track(struct trace *trace, uint64_t id, const char *name, uint64_t parent)
{
	uint8_t *track = NULL;
	pb_text(&track, TRACK_NAME, name);
	if (parent)
		pb_number(&track, TRACK_PARENT, parent);
	write_track(trace, id, track);
}

static void write_slice(struct trace *trace, uint64_t track, struct window stretch, uint8_t *fields)
{
	write_mark(trace, track, MARK_BEGIN, stretch.from_ns, fields);
	write_mark(trace, track, MARK_END, stretch.to_ns, NULL);
}

static void put_number_argument(uint8_t **fields, const char *name, int field, uint64_t value)
{
	uint8_t *argument = NULL;
	pb_text(&argument, ARGUMENT_NAME, name);
	pb_number(&argument, field, value);
	pb_message(fields, MARK_ARGUMENT, &argument);
}

/* Empty text is left out. */
static void put_text_argument(uint8_t **fields, const char *name, const char *untrusted)
{
	if (!*untrusted)
		return;
	AUTO_FREE char *text = text_printable(untrusted);
	uint8_t *argument = NULL;
	pb_text(&argument, ARGUMENT_NAME, name);
	pb_text(&argument, ARGUMENT_TEXT, text);
	pb_message(fields, MARK_ARGUMENT, &argument);
}

static void put_caveats(uint8_t **fields, const struct profile *profile)
{
	const struct recording *recording = profile->recording;
	put_number_argument(fields, "complete", ARGUMENT_INTEGER, recording->complete);
	put_number_argument(fields, "lost_samples", ARGUMENT_INTEGER,
			    llround(profile->lost_samples));
	put_number_argument(fields, "lost_threads", ARGUMENT_INTEGER, recording->lost_threads);
	put_number_argument(fields, "missed_turns", ARGUMENT_INTEGER, recording->missed_turns);
	array_each(note, recording->notes) {
		AUTO_FREE char *name = xasprintf("note_%td", note - recording->notes + 1);
		put_text_argument(fields, name, dictionary_text(profile->dictionary, *note));
	}
	const struct counts *counts = profile_counts(profile);
	for (counter_id id = 0; id < counts->counters; id++) {
		const char *reason = counts_reason(counts, id, counts_get(counts, SCOPE_ALL, id));
		if (!reason)
			continue;
		AUTO_FREE char *name = xasprintf("no_counter_%u", id + 1);
		AUTO_FREE char *text = xasprintf("%s: %s", counter_name(recording, id), reason);
		put_text_argument(fields, name, text);
	}
}

/* It also gives the trace the window's bounds. */
static void write_recording(struct trace *trace)
{
	const struct profile *profile = trace->profile;
	const struct chunk *chunk = &profile->recording->first_chunk;
	uint8_t *fields = NULL;
	write_named_track(trace, track_id(OF_RECORDING, 0), "dwell", 0);

	AUTO_FREE char *title = printable_words(profile->dictionary, chunk->title);
	pb_text(&fields, MARK_CATEGORY, "recording");
	pb_text(&fields, MARK_NAME, title);
	put_text_argument(&fields, "engine", dictionary_text(profile->dictionary, chunk->engine));
	put_number_argument(&fields, "ns_per_sample", ARGUMENT_INTEGER, trace->sample_ns);
	put_number_argument(&fields, "first_unreal_cpu", ARGUMENT_INTEGER, trace->schedule.no_cpu);
	put_caveats(&fields, profile);
	write_slice(trace, track_id(OF_RECORDING, 0), profile->window, fields);
}

static void write_process(struct trace *trace, thread_id id, process_id process)
{
	const struct task *task = &trace->schedule.tasks[id];
	AUTO_FREE char *command = printable_words(trace->profile->dictionary,
						  thread_process(trace->profile, id)->argv);
	uint8_t *track = NULL, *fields = NULL;
	pb_number(&fields, TASK_PID, task->pid);
	AUTO_FREE char *name = name_on_host(trace->profile, id, *command ? command : task->name);
	pb_text(&fields, TASK_PROCESS_NAME, name);
	pb_message(&track, TRACK_PROCESS, &fields);
	write_track(trace, track_id(OF_PROCESS, process), track);
}

static void write_thread(struct trace *trace, thread_id id)
{
	const struct task *task = &trace->schedule.tasks[id];
	uint8_t *track = NULL, *fields = NULL;
	pb_number(&fields, TASK_PID, task->pid);
	pb_number(&fields, TASK_TID, task->tid);
	pb_text(&fields, TASK_THREAD_NAME, task->name);
	pb_message(&track, TRACK_THREAD, &fields);
	write_track(trace, track_id(OF_THREAD, id), track);
}

static void write_untraced(struct trace *trace, thread_id id)
{
	const struct timeline *timeline = &trace->schedule.timeline;
	const struct lane *lane = &timeline->lanes[id];
	AUTO_ARRAY struct window *gaps = NULL;
	array_each(slice, lane->slices) {
		struct window stretch;
		if (slice->is_traced || !cut_slice(timeline, lane, slice, &stretch))
			continue;
		if (gaps && arrlast(gaps).to_ns == stretch.from_ns)
			arrlast(gaps).to_ns = stretch.to_ns;
		else
			arrput(gaps, stretch);
	}
	if (!gaps)
		return;
	write_named_track(trace, track_id(OF_UNTRACED, id), "no timeline", track_id(OF_THREAD, id));
	array_each(gap, gaps) {
		uint8_t *fields = NULL;
		pb_text(&fields, MARK_CATEGORY, "untraced");
		pb_text(&fields, MARK_NAME, "no timeline");
		write_slice(trace, track_id(OF_UNTRACED, id), *gap, fields);
	}
}

static uint8_t *describe_wait(const struct profile *profile, const struct weighted_sample *sample)
{
	const struct situation *situation = &sample->share->situation;
	const char *object = dictionary_text(profile->dictionary, situation->object);
	AUTO_FREE char *untrusted =
		xasprintf("%s%s%s%s", activity_name(situation), *object ? " " : "", object,
			  sample->type == SLICE_SPREAD ? " (at unknown times)" : "");
	AUTO_FREE char *name = text_printable(untrusted);
	AUTO_FREE char *waker = describe_waker(&profile->sites, &sample->waker);
	uint8_t *fields = NULL;
	pb_text(&fields, MARK_CATEGORY, thread_state_name(situation->state));
	pb_text(&fields, MARK_NAME, name);
	put_text_argument(&fields, "kind", wait_kind_name(situation->kind));
	put_text_argument(&fields, "object", object);
	put_text_argument(&fields, "operation",
			  dictionary_text(profile->dictionary, situation->operation));
	put_text_argument(&fields, situation->state == STATE_BLOCKED ? "waker" : "behind", waker);
	put_number_argument(&fields, "weight_ns", ARGUMENT_INTEGER, llround(sample->ns));
	put_number_argument(&fields, "exact", ARGUMENT_INTEGER, sample->type == SLICE_EXACT);
	put_number_argument(&fields, "stack", ARGUMENT_TEXT_ID, sample->share->call + 1);
	return fields;
}

static void write_waits(struct trace *trace)
{
	const struct profile *profile = trace->profile;
	AUTO_FREE bool *has_stack = xcalloc(call_tree_size(&profile->tree), sizeof(bool));
	AUTO_FREE uint64_t *reached_ns =
		xcalloc(trace->schedule.timeline.lane_count, sizeof *reached_ns);
	array_each(sample, trace->samples) {
		const struct share *share = sample->share;
		thread_id id = share->situation.thread;
		if (share->situation.state == STATE_RUNNING)
			continue;
		if (!has_stack[share->call]) {
			AUTO_FREE char *stack = printable_stack(profile, share->call);
			intern_text(trace, INTERNED_ARGUMENT_VALUES, share->call + 1, stack);
			has_stack[share->call] = true;
		}
		uint8_t *fields = describe_wait(profile, sample);
		if (sample->type == SLICE_SPREAD) {
			write_mark(trace, track_id(OF_THREAD, id), MARK_INSTANT, sample->start_ns,
				   fields);
			continue;
		}
		/* Polled waits can overlap a little, and slices on a track cannot. */
		uint64_t start_ns = MAX(sample->start_ns, reached_ns[id]);
		reached_ns[id] = MAX(sample->end_ns, start_ns);
		write_slice(trace, track_id(OF_THREAD, id),
			    (struct window){ start_ns, reached_ns[id] }, fields);
	}
}

static uint8_t *describe_request(const struct trace *trace, const struct traffic *traffic,
				 const struct request *request)
{
	const struct dictionary *dictionary = trace->profile->dictionary;
	const char *category = request->flags & REQUEST_IS_CALL ? "call" : "request";
	bool is_answered = !(request->flags & REQUEST_UNANSWERED);
	uint64_t calls = 0;
	for (size_t i = 0; i < PEERS_PER_REQUEST; i++)
		calls += request->calls[i].count;
	uint8_t *fields = NULL;
	pb_text(&fields, MARK_CATEGORY, category);
	pb_text(&fields, MARK_NAME, is_answered ? category : "unanswered");
	put_text_argument(&fields, "address",
			  dictionary_text(dictionary, traffic->services[request->service].name));
	const struct {
		const char *name;
		uint64_t value; /* left out if it is 0 */
	} numbers[] = {
		{ "id", request->id },
		{ "weight", request->weight },
		{ "duration_ns", request_ns(request) },
		{ "reader_tid", dictionary->threads[request->reader].tid },
		{ "sender_tid", dictionary->threads[request->sender].tid },
		{ "parent_id", request->parent ? traffic->requests[request->parent - 1].id : 0 },
		{ "calls", calls },
	};
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (numbers[i].value)
			put_number_argument(&fields, numbers[i].name, ARGUMENT_INTEGER,
					    numbers[i].value);
	return fields;
}

static int compare_starts(const void *left, const void *right)
{
	const struct request *a = *(const struct request *const *)left;
	const struct request *b = *(const struct request *const *)right;
	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->id, b->id);
}

/* Slices on a track cannot overlap, so an address has as many as it has requests at once. */
static void write_address(struct trace *trace, const struct traffic *traffic,
			  const struct service *service, const bool *is_left_out, uint32_t *tracks)
{
	AUTO_ARRAY const struct request **requests = NULL;
	array_each(request, service->listed)
		if (!is_left_out[*request - traffic->requests])
			arrput(requests, *request);
	if (!requests)
		return;
	struct window window = trace->profile->window;
	AUTO_FREE char *address =
		text_printable(dictionary_text(trace->profile->dictionary, service->name));
	AUTO_FREE char *name = xasprintf(
		"%s %s", service->type == SERVICE_CALLS ? "calls to" : "requests at", address);
	uint64_t parent = track_id(OF_ADDRESS, service - traffic->services);
	write_named_track(trace, parent, name, 0);
	AUTO_ARRAY uint64_t *reached_ns = NULL; /* by track */
	array_sort(requests, compare_starts);
	array_each(request, requests) {
		struct window stretch = {
			MIN(MAX((*request)->start_ns, window.from_ns), window.to_ns),
			MAX(MIN((*request)->end_ns, window.to_ns), window.from_ns)
		};
		size_t row = 0;
		while (row < arrlenu(reached_ns) && reached_ns[row] > stretch.from_ns)
			row++;
		uint64_t track = track_id(OF_REQUESTS, *tracks + row);
		if (row == arrlenu(reached_ns)) {
			write_named_track(trace, track, name, parent);
			arrput(reached_ns, 0);
		}
		reached_ns[row] = stretch.to_ns;
		write_slice(trace, track, stretch, describe_request(trace, traffic, *request));
	}
	*tracks += arrlenu(reached_ns);
}

static struct error *write_requests(struct trace *trace)
{
	AUTO(traffic_deinit) struct traffic traffic;
	TRY(traffic_init(&traffic, trace->profile));
	AUTO_FREE bool *is_left_out = find_left_out_requests(&traffic);
	uint32_t tracks = 0;
	array_each(service, traffic.services)
		if (service->type != SERVICE_STRETCHES)
			write_address(trace, &traffic, service, is_left_out, &tracks);
	return NULL;
}

static void write_rate(struct trace *trace, uint64_t track, uint64_t time_ns, double rate)
{
	uint8_t *fields = NULL;
	pb_double(&fields, MARK_VALUE, rate);
	write_mark(trace, track, MARK_COUNTER, time_ns, fields);
}

static void write_counter_track(struct trace *trace, uint64_t id, const struct count_point *point)
{
	const struct profile *profile = trace->profile;
	uint32_t marks = counts_get(profile_counts(profile), point->scope, point->counter).marks;
	AUTO_FREE char *counter = text_printable(counter_name(profile->recording, point->counter));
	AUTO_FREE char *name =
		xasprintf("%s/s%s%s", counter, marks & AMOUNT_SCALED ? " (scaled)" : "",
			  marks & AMOUNT_SHORT ? " (partly uncounted)" : "");
	uint8_t *track = NULL;
	pb_text(&track, TRACK_NAME, name);
	pb_number(&track, TRACK_PARENT, track_id(OF_PROCESS, point->scope.process));
	pb_bytes(&track, TRACK_COUNTER, NULL, 0);
	write_track(trace, id, track);
}

static bool is_same_track(const struct count_point *a, const struct count_point *b)
{
	return a->scope.process == b->scope.process && a->counter == b->counter;
}

static struct error *write_counters(struct trace *trace, const bool *has_process)
{
	uint64_t step_ns = profile_duration_ns(trace->profile) / COUNTER_STEPS;
	AUTO_ARRAY struct count_point *points = NULL;
	TRY(count_series(trace->profile, SERIES_BY_PROCESS, MAX(step_ns, SHORTEST_STEP_NS),
			 &points));
	array_each(point, points) {
		if (!has_process[point->scope.process])
			continue;
		uint64_t track = track_id(OF_COUNTER + point->counter, point->scope.process);
		if (point == points || !is_same_track(point - 1, point))
			write_counter_track(trace, track, point);
		struct window step = point->stretch;
		write_rate(trace, track, step.from_ns,
			   point->amount.value * NS_PER_S / (step.to_ns - step.from_ns));
		if (point == &arrlast(points) || !is_same_track(point, point + 1) ||
		    point[1].stretch.from_ns != step.to_ns)
			write_rate(trace, track, step.to_ns, 0);
	}
	return NULL;
}

struct error *write_tracks(struct trace *trace)
{
	const struct dictionary *dictionary = trace->profile->dictionary;
	AUTO_FREE bool *has_process =
		xcalloc(dictionary_size(dictionary, TABLE_PROCESS), sizeof(bool));
	write_recording(trace);
	array_each(thread, trace->profile->threads) {
		process_id process = dictionary->threads[thread->id].process;
		if (!has_process[process])
			write_process(trace, thread->id, process);
		has_process[process] = true;
		write_thread(trace, thread->id);
		write_untraced(trace, thread->id);
	}
	write_waits(trace);
	TRY(write_requests(trace));
	return write_counters(trace, has_process);
}
