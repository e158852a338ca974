/* A profile and its timeline as rows. database.c has the columns. */
#include <math.h>

#include "analysis/profile/counters.h"
#include "analysis/profile/profile.h"
#include "base/search.h"
#include "render/exports/database.h"
#include "render/exports/exports.h"
#include "render/exports/requests.h"
#include "render/exports/schedule.h"
#include "render/exports/trace_text.h"

#define COUNT_STEPS 1000
#define SHORTEST_STEP_NS 100000000

struct filling {
	struct database *database;
	const struct profile *profile;
	struct weighted_sample *samples; /* a sample's id is one more than its index */
	/* What has a row so far, by id. */
	bool *has_process, *has_thread, *has_function, *has_stack;
	struct {
		struct waker key;
	} * wakers; /* stb_ds map; an id is one more than an index */
};

static struct sql_value rounded(double value)
{
	return sql_integer(llround(value));
}

static struct sql_value moment(const struct filling *filling, uint64_t time_ns)
{
	return sql_integer((int64_t)(time_ns - filling->profile->recording->start_ns));
}

static struct sql_value string(const struct filling *filling, string_id id)
{
	return sql_text(dictionary_text(filling->profile->dictionary, id));
}

static void add_recording(struct filling *filling)
{
	const struct profile *profile = filling->profile;
	const struct recording *recording = profile->recording;
	const struct chunk *chunk = &recording->first_chunk;
	AUTO_FREE char *title = printable_words(profile->dictionary, chunk->title);
	INSERT(filling->database, SQL_RECORDING, sql_text(title), string(filling, chunk->engine),
	       string(filling, chunk->host), sql_integer(chunk->realtime_ns),
	       moment(filling, profile->window.from_ns), moment(filling, profile->window.to_ns),
	       sql_integer(chunk->cpus), sql_integer(chunk->frequency_hz),
	       sql_integer(recording->complete), sql_integer(filter_is_set(profile->filter)),
	       sql_integer(recording_has(profile->recording, HAS_TIMELINE)),
	       rounded(profile->lost_samples), sql_integer(recording->lost_threads),
	       sql_integer(recording->missed_turns), rounded(profile->unchecked_ns),
	       sql_integer(recording_has(recording, HAS_REQUESTS)));
	array_each(note, recording->notes)
		INSERT(filling->database, SQL_NOTES, string(filling, *note));
}

static struct sql_value add_process(struct filling *filling, process_id id)
{
	const struct process *process = &filling->profile->dictionary->processes[id];
	if (!filling->has_process[id]) {
		AUTO_FREE char *command =
			printable_words(filling->profile->dictionary, process->argv);
		INSERT(filling->database, SQL_PROCESSES, sql_integer(id), sql_id(process->pid),
		       sql_id(process->ppid), string(filling, process->executable),
		       sql_text(command), string(filling, process->host));
	}
	filling->has_process[id] = true;
	return sql_integer(id);
}

static void add_thread(struct filling *filling, const struct thread_profile *selected)
{
	const struct thread *thread = &filling->profile->dictionary->threads[selected->id];
	const double *ns = selected->times.state_ns;
	INSERT(filling->database, SQL_THREADS, sql_integer(selected->id),
	       add_process(filling, thread->process), sql_id(thread->tid),
	       string(filling, thread->name), moment(filling, selected->first_ns),
	       moment(filling, selected->last_ns), rounded(ns[STATE_RUNNING]),
	       rounded(ns[STATE_RUNNABLE]), rounded(ns[STATE_BLOCKED]), rounded(selected->switches),
	       rounded(selected->preemptions));
	filling->has_thread[selected->id] = true;
}

static struct sql_value add_function(struct filling *filling, function_id id)
{
	if (!filling->has_function[id]) {
		AUTO_FREE char *name = function_name(filling->profile->dictionary, id);
		INSERT(filling->database, SQL_FUNCTIONS, sql_integer(id), sql_text(name),
		       sql_integer(function_is_kernel(id)));
	}
	filling->has_function[id] = true;
	return sql_integer(id);
}

static struct sql_value add_stack(struct filling *filling, call_id leaf)
{
	for (call_id id = leaf; id && !filling->has_stack[id];) {
		struct call call = call_tree_get(&filling->profile->tree, id);
		INSERT(filling->database, SQL_STACKS, sql_integer(id), sql_id(call.caller),
		       add_function(filling, call.function));
		filling->has_stack[id] = true;
		id = call.caller;
	}
	return sql_id(leaf);
}

static struct sql_value add_waker(struct filling *filling, struct waker waker)
{
	const struct profile *profile = filling->profile;
	ptrdiff_t known = hmgeti(filling->wakers, waker);
	if (!waker.type || known >= 0)
		return sql_id(known + 1);
	hmputs(filling->wakers, (typeof(*filling->wakers)){ waker });
	const struct thread *thread = &profile->dictionary->threads[waker.thread];
	struct sql_value id = sql_integer(hmlen(filling->wakers));
	INSERT(filling->database, SQL_WAKERS, id, sql_text(waker_type_name(waker.type)),
	       sql_id(waker.thread ? thread_process(profile, waker.thread)->pid : waker.pid),
	       sql_id(thread->tid), string(filling, waker.thread ? thread->name : waker.name),
	       add_stack(filling, profile->tree.of_stacks[waker.stack]));
	return id;
}

static struct sql_value total_id(const struct filling *filling, const struct share *share)
{
	return sql_integer(share - filling->profile->shares + 1);
}

static void add_total(struct filling *filling, const struct share *share)
{
	const struct profile *profile = filling->profile;
	const struct situation *situation = &share->situation;
	struct site site = sites_find(&profile->sites, situation->user_stack, situation->state);
	const struct frame *frame = &profile->dictionary->frames[site.frame];
	INSERT(filling->database, SQL_TOTALS, total_id(filling, share),
	       sql_integer(situation->thread), sql_text(thread_state_name(situation->state)),
	       sql_text(wait_kind_name(situation->kind)), string(filling, situation->object),
	       string(filling, situation->operation), add_stack(filling, share->call),
	       string(filling, site_function(&profile->sites, site)), string(filling, frame->file),
	       sql_id(frame->line), rounded(share->ns), rounded(share->estimated_ns),
	       sql_if(share->waits > 0, sql_real(share->waits)));
}

static void add_sample(struct filling *filling, const struct weighted_sample *sample)
{
	static const char *const types[] = {
		[SLICE_EXACT] = "exact", [SLICE_DRAWN] = "drawn", [SLICE_SPREAD] = "spread"
	};
	bool is_placed = sample->type != SLICE_SPREAD;
	bool is_wait = is_placed && sample->share->situation.state != STATE_RUNNING;
	INSERT(filling->database, SQL_SAMPLES, sql_integer(sample - filling->samples + 1),
	       total_id(filling, sample->share), sql_text(types[sample->type]),
	       sql_if(is_placed, moment(filling, sample->start_ns)),
	       sql_if(is_wait, sql_integer(sample->end_ns - sample->start_ns)), rounded(sample->ns),
	       sql_if(is_wait, sql_integer(sample->is_partial ||
					   sample->end_ns - sample->start_ns < sample->length_ns)),
	       add_waker(filling, sample->waker));
}

/* 0 if the filter left the sample out. */
static size_t find_sample_id(const struct filling *filling, const struct sample *wait)
{
	const struct weighted_sample *samples = filling->samples;
	uint64_t start_ns = MAX(wait->start_ns, filling->profile->window.from_ns);
	size_t low = search_first(i, arrlenu(samples),
				  (COMPARE(samples[i].share->situation.thread, wait->thread)
					   ?: COMPARE(samples[i].start_ns, start_ns)) >= 0);
	for (; low < arrlenu(samples) && samples[low].start_ns == start_ns; low++) {
		const struct situation *situation = &samples[low].share->situation;
		if (samples[low].type != SLICE_SPREAD && situation->thread == wait->thread &&
		    situation->state == wait->state)
			return low + 1;
	}
	return 0;
}

static void add_slices(struct filling *filling, const struct timeline *timeline, thread_id id)
{
	const struct lane *lane = &timeline->lanes[id];
	array_each(slice, lane->slices) {
		struct window stretch;
		if (!cut_slice(timeline, lane, slice, &stretch))
			continue;
		const struct sample *sample = slice_sample(lane, slice);
		struct waker waker = { .type = slice->waker_type, .thread = slice->waker };
		if (sample && slice->state == STATE_BLOCKED && sample->waker.type)
			waker = sample->waker;
		INSERT(filling->database, SQL_SLICES, sql_integer(id),
		       moment(filling, stretch.from_ns),
		       sql_integer(stretch.to_ns - stretch.from_ns),
		       sql_text(slice->state == STATE_UNKNOWN ? NULL
							      : thread_state_name(slice->state)),
		       sql_integer(slice->is_traced),
		       sql_if(slice->state == STATE_RUNNING && slice_has_cpu(lane, slice),
			      sql_integer(slice->cpu)),
		       add_waker(filling, waker),
		       sql_id(sample ? find_sample_id(filling, sample) : 0));
	}
}

/* The value and its marks: four columns. */
#define AMOUNT_VALUES(amount)                                                                      \
	sql_if(amount_is_known(amount), sql_real((amount).value)),                                 \
		sql_integer(!!((amount).marks & AMOUNT_SCALED)),                                   \
		sql_integer(!!((amount).marks & AMOUNT_SHORT)),                                    \
		sql_integer(!!((amount).marks & AMOUNT_ESTIMATED))

static void add_counts(struct filling *filling, enum sql_table table,
		       const struct count_point *points)
{
	array_each(point, points)
		if (filling->has_thread[point->scope.thread])
			INSERT(filling->database, table, sql_integer(point->counter + 1),
			       sql_integer(point->scope.thread),
			       moment(filling, point->stretch.from_ns),
			       sql_integer(point->stretch.to_ns - point->stretch.from_ns),
			       AMOUNT_VALUES(point->amount));
}

static struct error *add_counters(struct filling *filling)
{
	const struct profile *profile = filling->profile;
	const struct counts *counts = profile_counts(profile);
	for (counter_id id = 0; id < counts->counters; id++) {
		const struct counter *counter = &profile->recording->counters[id];
		struct amount total = counts_get(counts, SCOPE_ALL, id);
		INSERT(filling->database, SQL_COUNTERS, sql_integer(id + 1),
		       string(filling, counter->name), sql_text(count_domain_name(counter->domain)),
		       sql_text(counts_reason(counts, id, total)), AMOUNT_VALUES(total));
	}
	uint64_t step_ns = profile_duration_ns(profile) / COUNT_STEPS;
	AUTO_ARRAY struct count_point *steps = NULL;
	AUTO_ARRAY struct count_point *turns = NULL;
	TRY(count_series(profile, SERIES_BY_THREAD, MAX(step_ns, SHORTEST_STEP_NS), &steps));
	TRY(count_turns(profile, &turns));
	add_counts(filling, SQL_COUNTS, steps);
	add_counts(filling, SQL_TURN_COUNTS, turns);
	return NULL;
}

static struct sql_value selected_thread(const struct filling *filling, thread_id id)
{
	return sql_if(filling->has_thread[id], sql_id(id));
}

static void add_request(struct filling *filling, const struct traffic *traffic,
			const struct request *request)
{
	INSERT(filling->database, SQL_REQUESTS, sql_integer(request->id),
	       sql_integer(request->service + 1), moment(filling, request->start_ns),
	       sql_integer(request_ns(request)),
	       sql_if(request->read_ns, moment(filling, request->read_ns)),
	       sql_integer(request->weight), sql_integer(!(request->flags & REQUEST_UNANSWERED)),
	       selected_thread(filling, request->reader), selected_thread(filling, request->sender),
	       sql_id(request->parent ? traffic->requests[request->parent - 1].id : 0));
	for (size_t i = 0; i < PEERS_PER_REQUEST && request->calls[i].count; i++)
		INSERT(filling->database, SQL_REQUEST_CALLS, sql_integer(request->id),
		       string(filling, request->calls[i].address),
		       sql_integer(request->calls[i].count), sql_integer(request->calls[i].ns),
		       sql_integer(!!(request->flags & REQUEST_CALLS_INFERRED)));
}

static void add_address(struct filling *filling, const struct traffic *traffic,
			const struct service *service, const bool *is_left_out)
{
	struct sql_value id = sql_integer(service - traffic->services + 1);
	INSERT(filling->database, SQL_ADDRESSES, id, string(filling, service->name),
	       sql_integer(service->type == SERVICE_CALLS), sql_real(service->count),
	       sql_real(service->unanswered), sql_real(service->out_of_turn), rounded(service->ns),
	       sql_if(service->count > 0, rounded(service_percentile_ns(service, 0.5))),
	       sql_if(service->count > 0, rounded(service_percentile_ns(service, 0.99))),
	       sql_integer(service->is_estimated));
	array_each(bar, service->bars)
		INSERT(filling->database, SQL_LATENCIES, id, sql_integer(bar->low_ns),
		       sql_integer(bar->width_ns), sql_real(bar->count), rounded(bar->ns));
	array_each(request, service->listed)
		if (!is_left_out[*request - traffic->requests])
			add_request(filling, traffic, *request);
}

static struct error *add_addresses(struct filling *filling)
{
	AUTO(traffic_deinit) struct traffic traffic;
	TRY(traffic_init(&traffic, filling->profile));
	AUTO_FREE bool *is_left_out = find_left_out_requests(&traffic);
	array_each(service, traffic.services)
		if (service->type != SERVICE_STRETCHES && !service_is_empty(service))
			add_address(filling, &traffic, service, is_left_out);
	return NULL;
}

static struct error *fill(struct filling *filling)
{
	const struct profile *profile = filling->profile;
	add_recording(filling);
	array_each(thread, profile->threads)
		add_thread(filling, thread);
	array_each(share, profile->shares)
		add_total(filling, share);
	TRY(add_counters(filling));
	TRY(add_addresses(filling));
	TRY(list_samples(profile, &filling->samples, NULL));
	array_each(sample, filling->samples)
		add_sample(filling, sample);

	AUTO(timeline_deinit) struct timeline timeline;
	TRY(timeline_init(&timeline, profile->recording, profile->window));
	for (thread_id id = 0; id < timeline.lane_count; id++)
		if (filling->has_thread[id])
			add_slices(filling, &timeline, id);
	return NULL;
}

static void filling_deinit(struct filling *filling)
{
	arrfree(filling->samples);
	hmfree(filling->wakers);
	free(filling->has_process);
	free(filling->has_thread);
	free(filling->has_function);
	free(filling->has_stack);
}

struct error *render_sqlite(FILE *out, const struct profile *profile)
{
	const struct dictionary *dictionary = profile->dictionary;
	AUTO(database_deinit) struct database database;
	database_init(&database);
	AUTO(filling_deinit) struct filling filling = { .database = &database, .profile = profile };
	filling.has_process = xcalloc(dictionary_size(dictionary, TABLE_PROCESS), sizeof(bool));
	filling.has_thread = xcalloc(dictionary_size(dictionary, TABLE_THREAD), sizeof(bool));
	filling.has_function = xcalloc(function_count(dictionary), sizeof(bool));
	filling.has_stack = xcalloc(call_tree_size(&profile->tree), sizeof(bool));
	TRY(fill(&filling));
	return database_write(&database, out);
}
