#include "analysis/requests/handlers.h"

#define MOST_STEPS 2000000
/* With so many samples, what nearly all of them share is no chance. */
#define TELLING_SAMPLES 4
#define NEARLY_ALL 0.9
/* A handler's caller has at least so many times its requests. */
#define LEAST_BRANCHING 1.25
/* Of its caller's requests, for a function beside a handler to be one too. */
#define LEAST_SHARE 0.05

/* A sample that was taken in a request's own work. */
struct clue {
	call_id call;
	double ns;
	const struct sighting *sighting;
};

struct sampled_request {
	const struct request *request;
	size_t first, end; /* of its clues */
	bool is_telling;
};

/* What is known of a call of the profile's tree. */
struct node {
	frame_id frame;
	double requests;       /* estimated: how many pass through it */
	double ns, relayed_ns; /* of clues; of those, the ones that go on into another entry */
	size_t visitor;	       /* one more than the index of the last request to pass through */
	double visitor_ns;
	bool is_under_library, is_handler, dispatches;
};

struct search {
	struct tracer *tracer;
	const struct profile *profile;
	struct node *nodes;
	struct clue *clues; /* stb_ds arrays */
	struct sampled_request *sampled;
};

static call_id caller_of(const struct search *search, call_id call)
{
	return call_tree_get(&search->profile->tree, call).caller;
}

static bool is_script(const struct search *search, call_id call, enum owner owner)
{
	frame_id id = search->nodes[call].frame;
	enum frame_type type = search->profile->dictionary->frames[id].type;
	return (type == FRAME_INTERPRETED || type == FRAME_JIT) &&
	       search->profile->sites.owners[id] == owner;
}

/* Where a framework calls the user's script. */
static bool is_entry(const struct search *search, call_id call)
{
	return is_script(search, call, OWNER_PROGRAM) &&
	       search->nodes[caller_of(search, call)].is_under_library;
}

static bool can_be_handler(const struct search *search, call_id call)
{
	const struct frame *frames = search->profile->dictionary->frames;
	frame_id id = search->nodes[call].frame;
	call_id caller = caller_of(search, call);
	return search->profile->sites.owners[id] == OWNER_PROGRAM &&
	       !(frames[id].flags & FRAME_UNNAMED) && caller &&
	       frames[search->nodes[caller].frame].type != FRAME_MARKER;
}

/* Samples that began before the read, or ended after the reply, may be of another request. */
static size_t gather_clues(struct search *search, const struct request *request)
{
	struct sampled_request sampled = { request, .first = arrlenu(search->clues) };
	double waited_ns = 0;
	AUTO_ARRAY struct request_step *steps = trace_request(search->tracer, request);
	array_each(step, steps) {
		struct window window = step->interval.window;
		const struct lane *lane =
			&search->tracer->timeline
				 ->lanes[step->wait.thread ?: step->interval.thread];
		struct index_range range = lane_sightings_in(
			lane, MAX(window.from_ns, request->read_ns), window.to_ns);
		for (size_t i = range.first; !step->is_queued && !step->is_parked && i < range.end;
		     i++) {
			const struct sample *sample = &lane->sightings[i].sample;
			if (sample->state == STATE_RUNNABLE || !sample->user_stack ||
			    sample->start_ns + sample->duration_ns > request->end_ns)
				continue;
			struct clue clue = { search->profile->tree.of_stacks[sample->user_stack],
					     sample_weight_ns(sample), &lane->sightings[i] };
			arrput(search->clues, clue);
			waited_ns += sample->duration_ns;
		}
	}
	sampled.end = arrlenu(search->clues);
	sampled.is_telling = sampled.end - sampled.first >= TELLING_SAMPLES ||
			     waited_ns >= (request->end_ns - request->read_ns) / 2.0;
	if (sampled.end > sampled.first)
		arrput(search->sampled, sampled);
	return arrlenu(steps);
}

/* Sums a request's clues into each call that they pass through. Returns their whole. */
static double visit(struct search *search, const struct sampled_request *sampled, size_t visitor,
		    double requests)
{
	double whole_ns = 0;
	for (size_t i = sampled->first; i < sampled->end; i++) {
		const struct clue *clue = &search->clues[i];
		whole_ns += clue->ns;
		for (call_id call = clue->call; call; call = caller_of(search, call)) {
			struct node *node = &search->nodes[call];
			node->requests += node->visitor == visitor ? 0 : requests;
			node->visitor_ns =
				clue->ns + (node->visitor == visitor ? node->visitor_ns : 0);
			node->visitor = visitor;
		}
	}
	return whole_ns;
}

/* A request that is shorter than a sample's weight stands for those that none fell in. */
static void count_requests(struct search *search)
{
	array_each(sampled, search->sampled) {
		const struct request *request = sampled->request;
		double missed = search->clues[sampled->first].ns / MAX(request_ns(request), 1);
		visit(search, sampled, sampled - search->sampled + 1, MAX(missed, 1));
	}
}

/* Most quick requests are not listed, but their samples show which calls they share. */
static void count_unlisted(struct search *search, const struct service *service)
{
	const struct timeline *timeline = search->tracer->timeline;
	double median_ns = service_percentile_ns(service, 0.5);
	AUTO_FREE bool *serves = xcalloc(timeline->lane_count, sizeof *serves);
	array_each(request, service->listed)
		serves[(*request)->sender] |= (*request)->weight > 1;
	struct {
		const struct sighting *key;
	} *counted = NULL;
	array_each(clue, search->clues)
		hmputs(counted, (typeof(*counted)){ clue->sighting });
	for (thread_id id = 1; median_ns > 0 && id < timeline->lane_count; id++) {
		const struct sighting *sightings =
			serves[id] ? timeline->lanes[id].sightings : NULL;
		array_each(sighting, sightings) {
			const struct sample *sample = &sighting->sample;
			if (sample->state != STATE_RUNNING || hmgeti(counted, sighting) >= 0)
				continue;
			for (call_id call = search->profile->tree.of_stacks[sample->user_stack];
			     call; call = caller_of(search, call))
				search->nodes[call].requests +=
					sample_weight_ns(sample) / median_ns;
		}
	}
	hmfree(counted);
}

/* The outermost entry is the handler, unless it mostly leads to another, as middleware does. */
static bool mark_entries(struct search *search)
{
	bool has_entries = false;
	array_each(clue, search->clues) {
		bool has_inner = false;
		for (call_id call = clue->call; call; call = caller_of(search, call)) {
			if (!is_entry(search, call))
				continue;
			struct node *node = &search->nodes[call];
			node->ns += clue->ns;
			node->relayed_ns += has_inner ? clue->ns : 0;
			node->is_handler = node->relayed_ns < NEARLY_ALL * node->ns;
			has_entries = has_inner = true;
		}
	}
	return has_entries;
}

/* Of the calls that hold nearly all of a request, the one that sets it apart from most others. */
static void mark_branch(struct search *search, const struct sampled_request *sampled)
{
	size_t visitor = arrlenu(search->sampled) + (sampled - search->sampled) + 1;
	double whole_ns = visit(search, sampled, visitor, 0), steepest = LEAST_BRANCHING;
	call_id best = 0;
	for (size_t i = sampled->first; i < sampled->end; i++) {
		for (call_id call = search->clues[i].call; call; call = caller_of(search, call)) {
			const struct node *node = &search->nodes[call];
			double branching =
				search->nodes[caller_of(search, call)].requests / node->requests;
			if (node->visitor_ns < NEARLY_ALL * whole_ns || branching < steepest ||
			    !can_be_handler(search, call))
				continue;
			steepest = branching;
			best = call;
		}
	}
	if (best)
		search->nodes[best].is_handler = search->nodes[caller_of(search, best)].dispatches =
			true;
}

static function_id *list_of_calls(const struct search *search)
{
	const struct call_tree *tree = &search->profile->tree;
	function_id *handlers = xcalloc(call_tree_size(tree), sizeof *handlers);
	for (call_id id = 1; id < call_tree_size(tree); id++) {
		struct call call = call_tree_get(tree, id);
		const struct node *node = &search->nodes[id], *caller = &search->nodes[call.caller];
		bool is_beside = caller->dispatches && can_be_handler(search, id) &&
				 node->requests >= LEAST_SHARE * caller->requests;
		handlers[id] = handlers[call.caller]
				       ?: node->is_handler || is_beside ? call.function
									: 0;
	}
	return handlers;
}

/* That of most of its clues which have one, by Boyer and Moore's vote. */
static function_id elect(const struct handlers *handlers, const struct search *search,
			 const struct sampled_request *sampled)
{
	function_id leader = 0;
	double lead_ns = 0;
	for (size_t i = sampled->first; i < sampled->end; i++) {
		function_id function = handlers->of_calls[search->clues[i].call];
		if (function)
			lead_ns += function == leader ? search->clues[i].ns : -search->clues[i].ns;
		if (lead_ns < 0) {
			leader = function;
			lead_ns = -lead_ns;
		}
	}
	return leader;
}

static int compare_handlers(const void *left, const void *right)
{
	const struct handler *a = left, *b = right;
	return COMPARE(b->ns, a->ns) ?: COMPARE(a->key, b->key);
}

/* The requests come longest first. */
static void sum_handlers(struct handlers *handlers, const struct service *service)
{
	struct handler *sums = NULL;
	double all = service->count + service->unanswered, certain = 0, known = 0;
	map_each(handled, handlers->of_requests) {
		const struct request *request = handled->key;
		if (hmgeti(sums, handled->value) < 0)
			hmputs(sums, ((struct handler){ handled->value,
							.longest_ns = request_ns(request) }));
		struct handler *sum = hmgetp(sums, handled->value);
		sum->count += request->weight;
		sum->least_count++;
		sum->ns += (double)request->weight * request_ns(request);
		certain++;
		known += request->weight;
	}
	AUTO_FREE double *passed = xcalloc(hmlenu(sums) + 1, sizeof *passed);
	map_each(handled, handlers->of_requests) {
		ptrdiff_t index = hmgeti(sums, handled->value);
		if (passed[index] <= sums[index].count / 2)
			sums[index].median_ns = request_ns(handled->key);
		passed[index] += handled->key->weight;
	}
	map_each(sum, sums) {
		sum->most_count = sum->least_count + MAX(all - certain, 0);
		sum->count = MIN(sum->count, sum->most_count);
		arrput(handlers->list, *sum);
	}
	hmfree(sums);
	array_sort(handlers->list, compare_handlers);
	handlers->unknown_count = MAX(all - known, 0);
}

static void describe_nodes(struct search *search)
{
	const struct dictionary *dictionary = search->profile->dictionary;
	const struct call_tree *tree = &search->profile->tree;
	search->nodes = xcalloc(call_tree_size(tree), sizeof *search->nodes);
	for (stack_id id = dictionary_size(dictionary, TABLE_STACK); id-- > 1;)
		search->nodes[tree->of_stacks[id]].frame = dictionary->stacks[id].leaf;
	for (call_id id = 1; id < call_tree_size(tree); id++)
		search->nodes[id].is_under_library =
			is_script(search, id, OWNER_LIBRARY) ||
			(search->nodes[caller_of(search, id)].is_under_library &&
			 !is_script(search, id, OWNER_PROGRAM));
}

void handlers_init(struct handlers *handlers, struct tracer *tracer, const struct service *service)
{
	struct search search = { tracer, .profile = tracer->traffic->profile };
	*handlers = (struct handlers){ .profile = search.profile };
	describe_nodes(&search);
	size_t steps = 0;
	array_each(request, service->listed)
		if (service->type != SERVICE_CALLS && steps < MOST_STEPS)
			steps += gather_clues(&search, *request);
	count_requests(&search);
	count_unlisted(&search, service);
	bool has_entries = mark_entries(&search);
	array_each(sampled, search.sampled)
		if (!has_entries && sampled->is_telling)
			mark_branch(&search, sampled);
	handlers->of_calls = list_of_calls(&search);
	array_each(sampled, search.sampled) {
		function_id function = elect(handlers, &search, sampled);
		if (function)
			hmput(handlers->of_requests, sampled->request, function);
	}
	sum_handlers(handlers, service);
	free(search.nodes);
	arrfree(search.clues);
	arrfree(search.sampled);
}

void handlers_deinit(struct handlers *handlers)
{
	arrfree(handlers->list);
	free(handlers->of_calls);
	hmfree(handlers->of_requests);
}

function_id handler_of_request(struct handlers *handlers, const struct request *request)
{
	return hmget(handlers->of_requests, request);
}

function_id handler_of_stack(const struct handlers *handlers, stack_id stack)
{
	return handlers->of_calls[handlers->profile->tree.of_stacks[stack]];
}
