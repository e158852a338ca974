#include "analysis/requests/traffic.h"

#include <math.h>

#include "analysis/profile/tasks.h"
#include "analysis/requests/stretches.h"
#include "base/clock.h"
#include "base/containers.h"
#include "base/search.h"

#define NARROWEST_BAR_NS 256
#define BARS_IN_DOUBLING 16
/* Threads that are busy for so many times as long as all requests took have other work. */
#define OTHER_WORK 10

/* A key: no padding. */
struct identity {
	uint64_t member, connection, number;
};

struct listing {
	struct identity key, parent;
	struct request request; /* with no weight if it is taken back */
};

struct gathering {
	struct traffic *traffic;
	uint64_t member;
	string_id host;
	double in_turn, out_of_turn; /* of the requests in the whole recording */
	struct listing *listings;    /* stb_ds maps */
	struct service_place {
		uint64_t key;
	} * places;
	struct member_end {
		uint64_t key, value; /* its last checkpoint */
	} * ends;
};

struct bar bar_around(uint64_t ns)
{
	uint64_t width_ns = NARROWEST_BAR_NS;
	while (ns / width_ns >= 2 * BARS_IN_DOUBLING)
		width_ns *= 2;
	return (struct bar){ .low_ns = ns - ns % width_ns, .width_ns = width_ns };
}

static uint32_t find_service(struct gathering *gathering, enum service_type type, string_id name)
{
	struct service_place place = { (uint64_t)type << 32 | name };
	if (hmgeti(gathering->places, place.key) < 0) {
		hmputs(gathering->places, place);
		arrput(gathering->traffic->services, ((struct service){ type, .name = name }));
	}
	return hmgeti(gathering->places, place.key);
}

static enum service_type type_of(uint32_t flags)
{
	return flags & REQUEST_IS_CALL ? SERVICE_CALLS : SERVICE_REQUESTS;
}

static void take_exchange(struct gathering *gathering, const struct exchange *exchange)
{
	if (exchange->flags & REQUEST_RESUMED)
		return;
	bool has_latency = !(exchange->flags & (REQUEST_OUT_OF_TURN | REQUEST_ONE_WAY));
	struct listing listing = {
		{ gathering->member, exchange->connection, exchange->number },
		{ gathering->member, exchange->parent_connection, exchange->parent_number },
		{ .start_ns = exchange->start_ns,
		  .end_ns = exchange->start_ns + exchange->duration_ns,
		  .read_ns = exchange->reader ? exchange->start_ns + exchange->read_after_ns : 0,
		  .reader = exchange->reader,
		  .sender = exchange->sender,
		  .weight = has_latency ? MAX(exchange->weight, 1) : 0,
		  .flags = exchange->flags,
		  .service = find_service(gathering, type_of(exchange->flags), exchange->address) },
	};
	memcpy(listing.request.calls, exchange->calls, sizeof exchange->calls);
	if (!(exchange->flags & REQUEST_OPEN) || hmgeti(gathering->listings, listing.key) < 0)
		hmputs(gathering->listings, listing);
}

static void take_count(struct gathering *gathering, const struct request_count *count)
{
	uint32_t index = find_service(gathering, type_of(count->flags), count->address);
	struct service *service = &gathering->traffic->services[index];
	if (service->type == SERVICE_REQUESTS)
		*(count->flags & REQUEST_OUT_OF_TURN ? &gathering->out_of_turn
						     : &gathering->in_turn) += count->count;
	struct slice during = { .start_ns = count->start_ns,
				.end_ns = count->start_ns + count->duration_ns };
	const struct profile *profile = gathering->traffic->profile;
	double part =
		filter_has_range(profile->filter) ? slice_part_in(&during, profile->window) : 1;
	const char **hosts = profile->filter->hosts;
	if (part <= 0 || !count->count ||
	    (hosts && !globs_match(hosts, dictionary_text(profile->dictionary, gathering->host))))
		return;
	service->is_estimated |= part < 1;
	struct dated_bar dated = {
		{ during.start_ns, during.end_ns },
		{ count->low_ns, count->width_ns, part * count->count, part * count->ns },
	};
	if (count->flags & REQUEST_OUT_OF_TURN)
		service->out_of_turn += dated.bar.count;
	else if (count->flags & REQUEST_UNANSWERED)
		service->unanswered += dated.bar.count;
	else
		arrput(service->history, dated);
}

static void gather(void *context, const struct event *event)
{
	struct gathering *gathering = context;
	if (event->type == EVENT_CHUNK) {
		gathering->member = event->chunk.member;
		gathering->host = event->chunk.host;
	} else if (event->type == EVENT_CHECKPOINT) {
		hmput(gathering->ends, gathering->member, event->checkpoint.time_ns);
	} else if (event->type == EVENT_REQUEST) {
		take_exchange(gathering, &event->request);
	} else if (event->type == EVENT_REQUEST_COUNT) {
		take_count(gathering, &event->request_count);
	}
}

/* A call is given to the request that its thread last read, which in Go may be any. */
static void mark_goroutines(struct traffic *traffic)
{
	const struct thread *threads = traffic->profile->dictionary->threads;
	AUTO_FREE bool *is_go = traffic->requests ? find_go_processes(traffic->profile) : NULL;
	array_each(request, traffic->requests) {
		request->is_of_goroutine =
			is_go[threads[request->sender ?: request->reader].process];
		if (!request->is_of_goroutine)
			continue;
		request->parent = 0;
		memset(request->calls, 0, sizeof request->calls);
	}
}

static double served_ns(const struct traffic *traffic)
{
	double ns = 0;
	array_each(request, traffic->requests)
		ns += request->flags & REQUEST_IS_CALL
			      ? 0
			      : (double)request->weight * request_ns(request);
	return ns;
}

static void add_stretches(struct gathering *gathering)
{
	struct traffic *traffic = gathering->traffic;
	const struct profile *profile = traffic->profile;
	const struct thread *threads = profile->dictionary->threads;
	struct timeline whole = *profile_timeline(profile);
	whole.window = (struct window){ profile->recording->start_ns, profile->recording->end_ns };
	AUTO(slice_index_deinit) struct slice_index index;
	slice_index_init(&index, &profile->query);
	AUTO_ARRAY struct stretch *stretches = list_stretches(&whole, &index);
	AUTO_FREE double *names_ns =
		xcalloc(dictionary_size(profile->dictionary, TABLE_STRING), sizeof *names_ns);
	array_each(stretch, stretches)
		names_ns[threads[stretch->thread].name] +=
			stretch->weight * (stretch->window.to_ns - stretch->window.from_ns);
	double least_ns =
		gathering->out_of_turn > gathering->in_turn ? 0 : OTHER_WORK * served_ns(traffic);
	array_each(stretch, stretches) {
		string_id name = threads[stretch->thread].name;
		if (names_ns[name] <= least_ns)
			continue;
		struct request request = {
			.start_ns = stretch->window.from_ns,
			.end_ns = stretch->window.to_ns,
			.read_ns = stretch->window.from_ns,
			.reader = stretch->thread,
			.sender = stretch->thread,
			.weight = MIN(MAX(round(stretch->weight), 1), UINT32_MAX),
			.service = find_service(gathering, SERVICE_STRETCHES, name),
			.flags = stretch->is_open ? REQUEST_UNANSWERED : 0,
			.is_estimated = stretch->is_estimated,
		};
		arrput(traffic->requests, request);
	}
}

static int compare_starts(const void *left, const void *right)
{
	const struct request *a = left, *b = right;
	return COMPARE(a->start_ns, b->start_ns)
		       ?: COMPARE(a->id, b->id) ?: COMPARE(a->reader, b->reader);
}

static int compare_ids(const void *left, const void *right)
{
	return COMPARE(((const struct request *)left)->id, ((const struct request *)right)->id);
}

/*
 * An id is the microsecond of the start, or the next one that is free. Unlike a place in a list,
 * that stays the same when only the end of a file is read, and while the file grows. Stretches have
 * the odd ones, since they are not always listed. Until now, an id and a parent are one more than
 * the index of a listing.
 */
static void number_requests(struct traffic *traffic, size_t listings)
{
	uint64_t origin_ns = traffic->profile->recording->start_ns, last[2] = { 0 };
	AUTO_FREE uint64_t *ids = xcalloc(listings + 1, sizeof *ids);
	array_sort(traffic->requests, compare_starts);
	array_each(request, traffic->requests) {
		bool is_stretch = !request->id;
		uint64_t since_ns = MAX(request->start_ns, origin_ns) - origin_ns;
		last[is_stretch] = MAX(last[is_stretch] + 1, since_ns / NS_PER_US / 2);
		ids[request->id] = 2 * last[is_stretch];
		request->id = 2 * last[is_stretch] + is_stretch;
	}
	array_sort(traffic->requests, compare_ids);
	array_each(request, traffic->requests) {
		const struct request *parent =
			request->parent ? traffic_find(traffic, ids[request->parent]) : NULL;
		bool is_sound = parent && request->flags & ~parent->flags & REQUEST_IS_CALL;
		request->parent = is_sound ? parent - traffic->requests + 1 : 0;
	}
}

static void list_requests(struct gathering *gathering)
{
	arrsetcap(gathering->traffic->requests, hmlenu(gathering->listings));
	map_each(listing, gathering->listings) {
		struct request request = listing->request;
		request.id = listing - gathering->listings + 1;
		if (listing->parent.connection)
			request.parent = hmgeti(gathering->listings, listing->parent) + 1;
		uint64_t last_ns = hmget(gathering->ends, listing->key.member);
		if (request.flags & REQUEST_OPEN && last_ns > request.end_ns + REQUEST_LAG_NS &&
		    !gathering->traffic->profile->recording->damaged_bytes)
			request.end_ns = last_ns - REQUEST_LAG_NS;
		if (request.weight)
			arrput(gathering->traffic->requests, request);
	}
}

const struct request *traffic_find(const struct traffic *traffic, uint64_t id)
{
	const struct request *all = traffic->requests;
	size_t index = search_first(i, arrlenu(all), all[i].id >= id);
	return index < arrlenu(all) && all[index].id == id ? &all[index] : NULL;
}

static bool names_threads(const struct filter *filter)
{
	return filter->threads || filter->pids;
}

static bool is_selected(const struct profile *profile, const struct request *request)
{
	const struct filter *filter = profile->filter;
	uint64_t end_ns = MIN(request->end_ns, profile->recording->end_ns);
	if (filter_has_range(filter) &&
	    (end_ns < profile->window.from_ns || end_ns > profile->window.to_ns))
		return false;
	return !(names_threads(filter) || filter->hosts) ||
	       (request->reader &&
		filter_takes_thread(filter, profile->dictionary, request->reader)) ||
	       (request->sender &&
		filter_takes_thread(filter, profile->dictionary, request->sender));
}

static void add_bar(struct service *service, struct bar bar)
{
	size_t at = search_first(i, arrlenu(service->bars), service->bars[i].low_ns >= bar.low_ns);
	if (at == arrlenu(service->bars) || service->bars[at].low_ns != bar.low_ns)
		array_insert(service->bars, at,
			     ((struct bar){ bar.low_ns, .width_ns = bar.width_ns }));
	service->bars[at].count += bar.count;
	service->bars[at].ns += bar.ns;
	service->count += bar.count;
	service->ns += bar.ns;
}

static void count_listed(struct service *service)
{
	service->unanswered = 0;
	service->is_estimated = false;
	array_each(each, service->listed) {
		const struct request *request = *each;
		struct bar bar = bar_around(request_ns(request));
		bar.count = request->weight;
		bar.ns = bar.count * request_ns(request);
		service->is_estimated |= request->weight > 1 || request->is_estimated;
		if (request->flags & REQUEST_UNANSWERED)
			service->unanswered += bar.count;
		else
			add_bar(service, bar);
	}
}

static void count_recorded(struct service *service)
{
	array_each(dated, service->history)
		add_bar(service, dated->bar);
	array_each(each, service->listed)
		service->unanswered += !!((*each)->flags & REQUEST_OPEN);
}

int compare_request_lengths(const void *left, const void *right)
{
	const struct request *a = *(const struct request *const *)left;
	const struct request *b = *(const struct request *const *)right;
	return COMPARE(request_ns(b), request_ns(a)) ?: COMPARE(a->id, b->id);
}

/* The kernel's bars are exact, but they know no thread, and their times lag. */
static void count_services(struct traffic *traffic)
{
	const struct filter *filter = traffic->profile->filter;
	bool is_narrowed = names_threads(filter) || (filter_has_range(filter) && traffic->requests);
	array_each(request, traffic->requests)
		if (is_selected(traffic->profile, request))
			arrput(traffic->services[request->service].listed, request);
	array_each(service, traffic->services) {
		array_sort(service->listed, compare_request_lengths);
		if (is_narrowed || service->type == SERVICE_STRETCHES)
			count_listed(service);
		else
			count_recorded(service);
		if (names_threads(filter) && !service->listed)
			service->out_of_turn = 0;
	}
}

double service_all_ns(const struct service *service)
{
	double ns = service->ns;
	array_each(each, service->listed)
		ns += (*each)->flags & REQUEST_UNANSWERED ? request_ns(*each) : 0;
	return ns;
}

struct ranked_service {
	struct service service;
	double ns;
	uint32_t index;
};

static int compare_services(const void *left, const void *right)
{
	const struct ranked_service *a = left, *b = right;
	return COMPARE(a->service.type, b->service.type)
		       ?: COMPARE(b->ns, a->ns) ?: COMPARE(a->index, b->index);
}

static void rank_services(struct traffic *traffic)
{
	AUTO_ARRAY struct ranked_service *ranked = NULL;
	array_each(service, traffic->services)
		arrput(ranked, ((struct ranked_service){ *service, service_all_ns(service),
							 service - traffic->services }));
	array_sort(ranked, compare_services);
	AUTO_FREE uint32_t *places = xcalloc(arrlenu(ranked) + 1, sizeof *places);
	array_each(each, ranked) {
		traffic->services[each - ranked] = each->service;
		places[each->index] = each - ranked;
	}
	array_each(request, traffic->requests)
		request->service = places[request->service];
}

struct error *traffic_init(struct traffic *traffic, const struct profile *profile)
{
	*traffic = (struct traffic){ .profile = profile };
	struct gathering gathering = { .traffic = traffic };
	struct error *error = recording_skim(profile->recording, gather, &gathering);
	list_requests(&gathering);
	mark_goroutines(traffic);
	size_t listings = hmlenu(gathering.listings);
	hmfree(gathering.listings);
	hmfree(gathering.ends);
	if (profile->details)
		add_stretches(&gathering);
	hmfree(gathering.places);
	number_requests(traffic, listings);
	count_services(traffic);
	rank_services(traffic);
	return error;
}

void traffic_deinit(struct traffic *traffic)
{
	array_each(service, traffic->services) {
		arrfree(service->bars);
		arrfree(service->history);
		arrfree(service->listed);
	}
	arrfree(traffic->services);
	arrfree(traffic->requests);
}

/* The rank counts from the shortest, which is 1. */
static double find_in_bar(const struct service *service, const struct bar *bar, double rank)
{
	const struct request **listed = service->listed;
	double found_ns = 0, count = 0;
	for (size_t i = search_first(j, arrlenu(listed), request_ns(listed[j]) < bar->low_ns);
	     i-- > 0 && request_ns(listed[i]) < bar->low_ns + bar->width_ns;)
		if (!(listed[i]->flags & REQUEST_UNANSWERED) && ++count <= rank)
			found_ns = request_ns(listed[i]);
	return count == bar->count ? found_ns : bar->ns / bar->count;
}

double service_percentile_ns(const struct service *service, double part)
{
	double rank = MAX(ceil(part * service->count - 1e-6), 1);
	array_each(bar, service->bars) {
		if (rank <= bar->count || bar == &arrlast(service->bars))
			return find_in_bar(service, bar, rank);
		rank -= bar->count;
	}
	return 0;
}
