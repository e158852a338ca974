#include "analysis/requests/tracer.h"

#include "base/clock.h"
#include "base/search.h"

#define MOST_HANDOVERS 8
#define MOST_MARKS_BACK 32
#define LONGEST_WAKING_NS NS_PER_MS
#define OWN ((struct request_step){ 0 })
#define QUEUED ((struct request_step){ .is_queued = true })

/* A moment at which a thread read or sent for a listed request or call. */
struct mark {
	uint64_t time_ns;
	const struct request *request;
	bool is_read;
};

struct server {
	struct mark *marks; /* stb_ds array, in order of time */
	bool is_loop;	    /* it runs libuv, or has had several requests under way at once */
	bool has_queue;	    /* a request has come for it before the last was answered */
};

/* Steps are added from the request's end backwards, and have got as far as at_ns. */
struct trace {
	struct tracer *tracer;
	const struct request *request;
	uint64_t at_ns;
	struct request_step *steps;
};

static bool is_call(const struct request *request)
{
	return request->flags & REQUEST_IS_CALL;
}

static int compare_marks(const void *left, const void *right)
{
	const struct mark *a = left, *b = right;
	return COMPARE(a->time_ns, b->time_ns)
		       ?: COMPARE(a->request, b->request) ?: COMPARE(b->is_read, a->is_read);
}

struct marks {
	const struct mark *first, *end;
};

/* Those from the start of the window on, and before its end. */
static struct marks marks_in(const struct tracer *tracer, thread_id thread, struct window window)
{
	const struct mark *all = tracer->servers[thread].marks;
	if (!all || window.from_ns >= window.to_ns)
		return (struct marks){ 0 };
	return (struct marks){
		all + search_first(i, arrlenu(all), all[i].time_ns >= window.from_ns),
		all + search_first(i, arrlenu(all), all[i].time_ns >= window.to_ns)
	};
}

static void add_marks(struct tracer *tracer, const struct request *request)
{
	if (tracer->traffic->services[request->service].type == SERVICE_STRETCHES)
		return;
	struct mark read = { request->read_ns, request, true };
	struct mark sent = { is_call(request) ? request->start_ns : request->end_ns, request,
			     false };
	if (request->reader)
		arrput(tracer->servers[request->reader].marks, read);
	if (request->sender)
		arrput(tracer->servers[request->sender].marks, sent);
	if (request->parent) {
		size_t index = request - tracer->traffic->requests;
		tracer->call_links[index] = tracer->call_links[request->parent - 1];
		tracer->call_links[request->parent - 1] = index + 1;
	}
}

static bool interleaves(const struct mark *marks)
{
	uint64_t owed_until_ns = 0;
	array_each(mark, marks) {
		const struct request *request = mark->request;
		if (is_call(request) && request->flags & REQUEST_CALLS_INFERRED)
			return true;
		if (is_call(request) || !mark->is_read)
			continue;
		if (mark->time_ns < owed_until_ns && !(request->flags & REQUEST_UNANSWERED))
			return true;
		owed_until_ns = request->flags & REQUEST_UNANSWERED ? 0 : request->end_ns;
	}
	return false;
}

static bool has_queue(const struct mark *marks)
{
	uint64_t owed_until_ns = 0;
	array_each(mark, marks) {
		if (is_call(mark->request) || !mark->is_read)
			continue;
		if (mark->request->start_ns < owed_until_ns)
			return true;
		owed_until_ns = mark->request->end_ns;
	}
	return false;
}

static bool *stacks_through(const struct dictionary *dictionary, const char *one, const char *other)
{
	AUTO_ARRAY const char **globs = NULL;
	arrput(globs, one);
	arrput(globs, other);
	return match_stacks(dictionary, globs);
}

static bool was_seen_in(const struct lane *lane, const bool *stacks)
{
	array_each(sighting, lane->sightings)
		if (stacks[sighting->sample.user_stack])
			return true;
	return false;
}

void tracer_init(struct tracer *tracer, const struct traffic *traffic)
{
	const struct profile *profile = traffic->profile;
	const struct timeline *timeline = profile_timeline(profile);
	const struct dictionary *dictionary = profile->dictionary;
	AUTO_FREE bool *in_libuv = stacks_through(dictionary, "uv_run", "uv__io_poll");
	*tracer = (struct tracer){
		.traffic = traffic,
		.timeline = timeline,
		.servers = xcalloc(timeline->lane_count, sizeof *tracer->servers),
		.call_links = xcalloc(arrlenu(traffic->requests) + 1, sizeof *tracer->call_links),
		.loop_stacks = stacks_through(dictionary, "*epoll_*wait*", "*io_uring_enter*"),
		.timer_stacks = stacks_through(dictionary, "node::Environment::RunTimers",
					       "node::Environment::CheckImmediate"),
	};
	slice_index_init(&tracer->index, &profile->query);
	matcher_init(&tracer->matcher, profile->filter, profile->dictionary);
	array_each(request, traffic->requests)
		add_marks(tracer, request);
	for (thread_id id = 1; id < timeline->lane_count; id++) {
		array_sort(tracer->servers[id].marks, compare_marks);
		tracer->servers[id].is_loop = interleaves(tracer->servers[id].marks) ||
					      was_seen_in(&timeline->lanes[id], in_libuv);
		tracer->servers[id].has_queue = has_queue(tracer->servers[id].marks);
	}
}

void tracer_deinit(struct tracer *tracer)
{
	for (thread_id id = 0; tracer->servers && id < tracer->timeline->lane_count; id++)
		arrfree(tracer->servers[id].marks);
	free(tracer->servers);
	free(tracer->call_links);
	free(tracer->loop_stacks);
	free(tracer->timer_stacks);
	matcher_deinit(&tracer->matcher);
	slice_index_deinit(&tracer->index);
}

/* What is known of a blocked slice: from its own sample, or else from one like it. */
struct wait {
	struct window window; /* empty if there is no such wait */
	thread_id waker;
	string_id peer; /* if it was ended by a connection that the program opened */
	bool is_idle, is_of_loop, is_lock, is_inbound;
};

static struct wait look_at_wait(struct tracer *tracer, thread_id thread,
				const struct lane_slice *slice)
{
	const struct lane *lane = &tracer->timeline->lanes[thread];
	const struct sample *sample = slice_sample(lane, slice);
	struct wait wait = { { slice->start_ns, slice_end_ns(lane, slice) },
			     .waker = slice->waker };
	if (sample) {
		if (!slice->is_traced && sample->waker.type == WAKER_THREAD &&
		    sample->waker.thread != thread)
			wait.waker = sample->waker.thread;
		wait.peer = sample->flags & SAMPLE_ON_OUTBOUND ? sample->object : 0;
		wait.is_inbound = sample->flags & (SAMPLE_ON_INBOUND | SAMPLE_ON_LISTENER);
	}
	struct interval interval = { thread, wait.window, slice->is_traced, STATE_BLOCKED,
				     slice->waker_type };
	const struct slice *likest = find_likest_slice(&tracer->index, &interval);
	if (!likest)
		return wait;
	const struct situation *situation = slice_situation(tracer->index.query, likest);
	wait.is_idle = awaits_work(tracer->index.query, likest);
	wait.is_lock = situation->kind == KIND_LOCK;
	wait.is_of_loop =
		tracer->servers[thread].is_loop && situation->kind != KIND_CHILD &&
		(situation->kind == KIND_POLL || tracer->loop_stacks[situation->user_stack] ||
		 tracer->loop_stacks[situation->kernel_stack]);
	return wait;
}

static bool share_process(const struct tracer *tracer, thread_id a, thread_id b)
{
	const struct thread *threads = tracer->traffic->profile->dictionary->threads;
	return a && b && threads[a].process == threads[b].process;
}

/* What a client did before it spoke is no part of a request. */
static thread_id choose_waker(void *context, thread_id thread, const struct lane_slice *slice)
{
	struct wait wait = look_at_wait(context, thread, slice);
	bool is_for_work = wait.is_idle || wait.is_of_loop;
	return wait.is_inbound || (is_for_work && !share_process(context, thread, wait.waker))
		       ? 0
		       : wait.waker;
}

static void park(struct trace *trace, thread_id thread, uint64_t from_ns, struct request_step step)
{
	if (from_ns >= trace->at_ns)
		return;
	step.interval = (struct interval){
		thread, { from_ns, trace->at_ns }, true, .state = STATE_BLOCKED
	};
	step.is_parked = true;
	arrput(trace->steps, step);
	trace->at_ns = from_ns;
}

/* Takes the thread's critical path back to from_ns. `like` has what all its steps share. */
static void walk(struct trace *trace, thread_id thread, uint64_t from_ns, struct request_step like)
{
	const struct lane *lane = &trace->tracer->timeline->lanes[thread];
	park(trace, thread, MAX(from_ns, lane->end_ns), like);
	if (from_ns >= trace->at_ns)
		return;
	AUTO(path_deinit) struct path path;
	path_init_guided(&path, trace->tracer->timeline, thread,
			 (struct window){ from_ns, trace->at_ns }, choose_waker, trace->tracer);
	array_each(step, path.steps) {
		const struct step *wait = step;
		while (wait->within)
			wait = &path.followed[wait->within - 1];
		like.interval = step_interval(&path, step);
		like.wait = wait == step ? (struct interval){ 0 } : step_interval(&path, wait);
		arrput(trace->steps, like);
		trace->at_ns = step->start_ns;
	}
	like.wait = (struct interval){ 0 };
	if (lane->parent && trace->tracer->timeline->lanes[lane->parent].start_ns < lane->start_ns)
		walk(trace, lane->parent, from_ns, like);
	park(trace, thread, from_ns, like);
}

typedef bool wait_test(const struct trace *trace, const struct wait *wait);

/* The last wait that ends after from_ns, begins before at_ns, and passes the test. */
static struct wait find_wait(struct trace *trace, thread_id thread, uint64_t from_ns,
			     wait_test *passes)
{
	const struct lane *lane = &trace->tracer->timeline->lanes[thread];
	size_t end =
		search_first(i, arrlenu(lane->slices), lane->slices[i].start_ns >= trace->at_ns);
	while (end-- > 0 && slice_end_ns(lane, &lane->slices[end]) > from_ns) {
		if (lane->slices[end].state != STATE_BLOCKED)
			continue;
		struct wait wait = look_at_wait(trace->tracer, thread, &lane->slices[end]);
		if (passes(trace, &wait))
			return wait;
	}
	return (struct wait){ 0 };
}

static bool is_of_loop(const struct trace *trace __attribute__((unused)), const struct wait *wait)
{
	return wait->is_of_loop;
}

/* When it began; or the window's end if there is none. */
static uint64_t find_first_loop_wait(struct trace *trace, thread_id thread, struct window window)
{
	const struct lane *lane = &trace->tracer->timeline->lanes[thread];
	for (const struct lane_slice *slice = lane_slice_at(lane, window.from_ns);
	     slice && slice <= &arrlast(lane->slices) && slice->start_ns < window.to_ns; slice++)
		if (slice->state == STATE_BLOCKED &&
		    look_at_wait(trace->tracer, thread, slice).is_of_loop)
			return MAX(slice->start_ns, window.from_ns);
	return window.to_ns;
}

static bool is_for_job(const struct trace *trace, const struct wait *wait)
{
	return wait->is_idle ||
	       (wait->waker && wait->waker == trace->request->reader && !wait->is_lock);
}

static bool is_foreign(const struct trace *trace, const struct mark *mark)
{
	const struct request *all = trace->tracer->traffic->requests;
	return mark->request != trace->request &&
	       !(mark->request->parent && &all[mark->request->parent - 1] == trace->request);
}

/* The first or last mark of other requests and their calls, between from_ns and at_ns; or NULL. */
static const struct mark *find_foreign(const struct trace *trace, thread_id thread,
				       uint64_t from_ns, bool wants_last)
{
	struct marks marks =
		marks_in(trace->tracer, thread, (struct window){ from_ns, trace->at_ns });
	for (ptrdiff_t i = 0; i < marks.end - marks.first; i++) {
		const struct mark *mark = wants_last ? marks.end - 1 - i : marks.first + i;
		if (is_foreign(trace, mark) && (mark->is_read || mark->time_ns > from_ns))
			return mark;
	}
	return NULL;
}

/* From bytes' arrival to their read. They queued, unless their reader had nothing else to do. */
static void trace_delivery(struct trace *trace, thread_id thread, uint64_t arrival_ns)
{
	if (arrival_ns >= trace->at_ns)
		return;
	const struct lane *lane = &trace->tracer->timeline->lanes[thread];
	const struct lane_slice *slice = lane_slice_at(lane, arrival_ns);
	if (slice && slice->state == STATE_RUNNABLE && slice > lane->slices &&
	    !slice->is_preemption)
		slice--;
	bool may_be_waking = !trace->tracer->servers[thread].has_queue &&
			     trace->at_ns - arrival_ns < LONGEST_WAKING_NS;
	bool was_free = !slice || (slice->state == STATE_UNKNOWN && may_be_waking);
	if (slice && slice->state == STATE_BLOCKED) {
		struct wait wait = look_at_wait(trace->tracer, thread, slice);
		was_free = wait.is_idle || wait.is_of_loop || wait.is_inbound;
	}
	bool is_queued = !was_free || find_foreign(trace, thread, arrival_ns, false);
	walk(trace, thread, arrival_ns, is_queued ? QUEUED : OWN);
}

static void trace_call(struct trace *trace, const struct request *call)
{
	struct tracer *tracer = trace->tracer;
	thread_id thread = call->sender ?: call->reader;
	const struct lane *lane = &tracer->timeline->lanes[thread];
	struct request_step like = { .peer = tracer->traffic->services[call->service].name };
	const struct lane_slice *middle = lane_slice_at(lane, call->end_ns - request_ns(call) / 2);
	bool blocks = middle && middle->state == STATE_BLOCKED &&
		      !look_at_wait(tracer, thread, middle).is_of_loop;
	struct marks marks =
		marks_in(tracer, thread, (struct window){ call->start_ns + 1, trace->at_ns });
	if (marks.first != marks.end || (tracer->servers[thread].is_loop && !blocks))
		park(trace, thread, call->start_ns, like);
	else
		walk(trace, thread, call->start_ns, like);
}

static void trace_worker(struct trace *trace, thread_id thread, uint64_t from_ns, int handovers);

/* Calls that are too short to be listed can add up to a long time. */
static string_id guess_peer(const struct request *request, uint64_t parked_ns)
{
	const struct request_calls *calls = request->calls;
	bool has_one_peer = calls->count && !calls[1].count;
	return has_one_peer && calls->count > 1 && calls->ns >= parked_ns / 2 ? calls->address : 0;
}

/*
 * From the first to the last of Node's timers and immediates between from_ns and at_ns, by their
 * samples. Whose promise one of them settles is not known, so none counts as the request's own.
 */
static struct window find_timers(const struct trace *trace, thread_id thread, uint64_t from_ns)
{
	const struct lane *lane = &trace->tracer->timeline->lanes[thread];
	struct index_range range = lane_sightings_in(lane, from_ns, trace->at_ns);
	struct window timers = { trace->at_ns, from_ns };
	for (size_t i = range.first; i < range.end; i++) {
		const struct sample *sample = &lane->sightings[i].sample;
		if (!trace->tracer->timer_stacks[sample->user_stack])
			continue;
		uint64_t margin_ns = sample->state == STATE_RUNNING ? sample_weight_ns(sample) : 0;
		timers.from_ns =
			MIN(timers.from_ns, MAX(sample->start_ns, from_ns + margin_ns) - margin_ns);
		timers.to_ns =
			MAX(timers.to_ns, sample->start_ns + sample->duration_ns + margin_ns);
	}
	return timers;
}

static void walk_around_timers(struct trace *trace, thread_id thread, uint64_t from_ns)
{
	struct window timers = find_timers(trace, thread, from_ns);
	if (timers.from_ns < timers.to_ns) {
		walk(trace, thread, timers.to_ns, OWN);
		walk(trace, thread, timers.from_ns, QUEUED);
	}
	walk(trace, thread, from_ns, OWN);
}

/*
 * A loop's time between a read for the request and the next send for it. Work after a read belongs
 * to what was read, and other work to what is sent next. If the loop had time to wait, it was not
 * other work that held the request up.
 */
static void trace_between(struct trace *trace, thread_id thread, uint64_t from_ns, int handovers)
{
	if (from_ns >= trace->at_ns)
		return;
	const struct mark *last = find_foreign(trace, thread, from_ns, true);
	const struct mark *first = find_foreign(trace, thread, from_ns, false);
	struct wait wait = find_wait(trace, thread, from_ns, is_of_loop);
	uint64_t woken_ns = wait.window.to_ns;
	bool is_its_waking = woken_ns && (!last || last->time_ns < woken_ns);
	if (last && !is_its_waking) {
		walk(trace, thread, last->time_ns, last->is_read ? QUEUED : OWN);
		walk(trace, thread, woken_ns ?: first->time_ns, QUEUED);
	}
	walk_around_timers(trace, thread, MAX(woken_ns, from_ns));
	if (is_its_waking && share_process(trace->tracer, thread, wait.waker) && handovers) {
		trace_worker(trace, wait.waker, from_ns, handovers - 1);
		return;
	}
	if (from_ns >= trace->at_ns)
		return;
	uint64_t left_ns = first ? MIN(first->time_ns, trace->at_ns) : trace->at_ns;
	left_ns = MIN(left_ns, find_timers(trace, thread, from_ns).from_ns);
	left_ns = find_first_loop_wait(trace, thread, (struct window){ from_ns, left_ns });
	string_id peer = is_its_waking ? wait.peer : 0;
	park(trace, thread, left_ns,
	     (struct request_step){
		     .peer = peer ?: guess_peer(trace->request, trace->at_ns - left_ns) });
	walk(trace, thread, from_ns, OWN);
}

/*
 * A proxy sends its call once it is connected, by when it may have read another request, which the
 * call is then given to. Such a call outlasts that request, and fills nearly all of its true one.
 */
static const struct request *find_stray_call(const struct trace *trace, struct marks marks,
					     uint64_t from_ns)
{
	const struct request *all = trace->tracer->traffic->requests;
	for (ptrdiff_t back = 1; back <= MIN(marks.end - marks.first, MOST_MARKS_BACK); back++) {
		const struct request *call = marks.end[-back].request;
		if (marks.end[-back].is_read && is_call(call) && call->start_ns >= from_ns &&
		    (!call->parent || all[call->parent - 1].end_ns < call->end_ns) &&
		    request_ns(call) > 0.8 * (trace->at_ns - from_ns))
			return call;
	}
	return NULL;
}

/*
 * The call whose reply let the request go on, at or before at_ns. A loop that sends straight after
 * it has read a reply is acting on that, whichever request the order of reads gave the call to.
 */
static const struct request *find_call(struct trace *trace, thread_id thread, uint64_t from_ns,
				       uint32_t *link)
{
	struct tracer *tracer = trace->tracer;
	struct marks marks = marks_in(tracer, thread, (struct window){ from_ns, trace->at_ns });
	const struct mark *mark = marks.first != marks.end ? marks.end - 1 : NULL;
	if (mark && mark->is_read && is_call(mark->request) && mark->request->start_ns >= from_ns &&
	    !find_wait(trace, thread, mark->time_ns, is_of_loop).window.to_ns)
		return mark->request;
	while (*link) {
		const struct request *call = &tracer->traffic->requests[*link - 1];
		*link = tracer->call_links[*link - 1];
		bool is_awaited = call->flags & trace->request->flags & REQUEST_UNANSWERED;
		if (call->start_ns >= from_ns && call->start_ns < trace->at_ns &&
		    (is_awaited || (call->reader == thread && call->read_ns <= trace->at_ns)))
			return call;
	}
	return find_stray_call(trace, marks, from_ns);
}

/* On the thread that read the request, back to that read. */
static void trace_reader(struct trace *trace, thread_id thread, uint64_t from_ns, int handovers)
{
	struct tracer *tracer = trace->tracer;
	bool is_loop = tracer->servers[thread].is_loop;
	uint32_t link = tracer->call_links[trace->request - tracer->traffic->requests];
	for (;;) {
		const struct request *call = find_call(trace, thread, from_ns, &link);
		uint64_t resumed_ns = call ? MAX(call->read_ns, call->end_ns) : from_ns;
		if (is_loop)
			trace_between(trace, thread, resumed_ns, handovers);
		else
			walk(trace, thread, resumed_ns, OWN);
		if (!call)
			return;
		if (is_loop)
			trace_delivery(trace, thread, call->end_ns);
		else
			walk(trace, thread, call->end_ns, OWN);
		trace_call(trace, call);
	}
}

/* When the thread last sent the reply to another request, after from_ns; or 0. */
static uint64_t find_last_reply(const struct trace *trace, thread_id thread, uint64_t from_ns)
{
	struct marks marks =
		marks_in(trace->tracer, thread, (struct window){ from_ns, trace->at_ns });
	for (const struct mark *mark = marks.end; mark != marks.first; mark--)
		if (!mark[-1].is_read && !is_call(mark[-1].request))
			return mark[-1].time_ns;
	return 0;
}

/* A thread that was handed the request took it up after its last reply, or its last idle wait. */
static void trace_worker(struct trace *trace, thread_id thread, uint64_t from_ns, int handovers)
{
	if (thread == trace->request->reader) {
		trace_reader(trace, thread, from_ns, handovers);
		return;
	}
	uint64_t replied_ns = find_last_reply(trace, thread, from_ns);
	struct wait wait = find_wait(trace, thread, MAX(from_ns, replied_ns), is_for_job);
	walk(trace, thread, MAX(MAX(from_ns, replied_ns), wait.window.to_ns), OWN);
	if (!wait.window.to_ns)
		walk(trace, thread, from_ns, QUEUED);
	else if (wait.waker && handovers)
		trace_worker(trace, wait.waker, from_ns, handovers - 1);
	else
		park(trace, thread, from_ns, OWN);
}

struct request_step *trace_request(struct tracer *tracer, const struct request *request)
{
	struct trace trace = { tracer, request, .at_ns = request->end_ns };
	thread_id last = request->sender ?: request->reader;
	uint64_t read_ns = MAX(request->read_ns, request->start_ns);
	if (tracer->traffic->services[request->service].type == SERVICE_STRETCHES) {
		walk(&trace, last, request->start_ns, OWN);
	} else if (request->is_of_goroutine) {
		string_id peer =
			is_call(request) ? tracer->traffic->services[request->service].name : 0;
		park(&trace, last, request->start_ns,
		     (struct request_step){ .peer = peer, .is_unfollowed = !peer });
	} else if (is_call(request)) {
		trace_call(&trace, request);
	} else if (last) {
		trace_worker(&trace, last, read_ns, MOST_HANDOVERS);
		trace_delivery(&trace, request->reader ?: last, request->start_ns);
	}
	park(&trace, last, request->start_ns, last ? OWN : QUEUED);
	return trace.steps;
}
