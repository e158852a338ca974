/* The page's requests, calls and busy stretches. web/requests/data.js describes them. */
#include <math.h>

#include "base/search.h"
#include "render/page/view_causes.h"
#include "render/reports/requests_parts.h"
#include "render/table/json.h"

#define MOST_SERVICES 30    /* of each type */
#define MOST_REQUESTS 10000 /* beside the slowest */
#define SLOWEST 50	    /* of each service, which are never thinned */
#define BANDS_IN_DOUBLING 4
#define ESTIMATED_FLAG (1 << 16) /* beside enum request_flag */
#define FEW_STEPS 16
#define MOST_STEPS 100000 /* past this, only paths of few steps are kept */

/* Requests of one service and about one length, in order of time. They are thinned together. */
struct band {
	size_t service; /* its place on the page */
	const struct request **requests;
};

#define COLUMNS(X)                                                                                 \
	X(requests, service, true)                                                                 \
	X(requests, id, true)                                                                      \
	X(requests, start, true)                                                                   \
	X(requests, ns, true)                                                                      \
	X(requests, weight, false)                                                                 \
	X(requests, flags, false)                                                                  \
	X(requests, reader, false)                                                                 \
	X(requests, sender, false)                                                                 \
	X(requests, firstPart, true)                                                               \
	X(requests, firstStep, true)                                                               \
	X(requestParts, cause, false)                                                              \
	X(requestParts, note, false)                                                               \
	X(requestParts, ns, false)                                                                 \
	X(requestParts, isEstimated, false)                                                        \
	X(requestSteps, thread, false)                                                             \
	X(requestSteps, ns, false)                                                                 \
	X(requestCalls, request, true)                                                             \
	X(requestCalls, peer, false)                                                               \
	X(requestCalls, count, false)                                                              \
	X(requestCalls, ns, false)

struct packer {
	struct view *view;
	struct tracer tracer;
	struct band *bands;	       /* stb_ds array */
	struct service_study *studies; /* stb_ds array, in the page's order */
	struct causes causes;
#define DECLARE(table, name, is_stepwise) struct bundle_column *table##_##name;
	COLUMNS(DECLARE)
};

static json_t *group_object(struct packer *packer, const struct service_study *study,
			    const struct request_group *group)
{
	AUTO_ARRAY struct holdup *holdups = list_holdups(group->path, &study->handlers);
	json_t *parts = json_array();
	array_each(holdup, holdups) {
		struct cause cause = causes_find(&packer->causes, packer->view, holdup);
		json_array_append_new(parts, json_pack("{si,si,sf,sf}", "cause", cause.place,
						       "note", cause.note, "ns", holdup->ns,
						       "estimatedNs", holdup->estimated_ns));
	}
	return json_pack("{sf,sf,sb,so}", "count", group->count, "ns", group->ns, "isEstimated",
			 group->is_estimated, "parts", parts);
}

static json_t *service_object(struct packer *packer, const struct service_study *study)
{
	const struct service *service = study->service;
	const struct latencies *latencies = &study->latencies;
	json_t *figures = json_pack("{sf,sf,sb,sf,sf,sf}", "count", service->count, "unanswered",
				    service->unanswered, "isEstimated", service->is_estimated,
				    "medianNs", service_percentile_ns(service, 0.5), "p99Ns",
				    service_percentile_ns(service, 0.99), "longestNs",
				    service_percentile_ns(service, 1));
	const char *name = dictionary_text(packer->view->profile->dictionary, service->name);
	bool leads = service->type == SERVICE_REQUESTS &&
		     service_matters(packer->tracer.traffic, service);
	return json_pack("{si,so,sb,so,sf,sI,sb,so,so}", "type", service->type, "name",
			 json_text(name), "leads", leads, "figures", figures, "outOfTurn",
			 service->out_of_turn, "overNs", (json_int_t)latencies->over_ns, "isEven",
			 latencies->is_even, "slow", group_object(packer, study, &latencies->slow),
			 "typical", group_object(packer, study, &latencies->typical));
}

static int band_of(const struct request *request)
{
	int band = (int)(BANDS_IN_DOUBLING * log2((double)request_ns(request) + 1));
	return request->flags & REQUEST_UNANSWERED ? -1 - band : band;
}

static int compare_by_band(const void *left, const void *right)
{
	const struct request *a = *(const struct request *const *)left;
	const struct request *b = *(const struct request *const *)right;
	return COMPARE(band_of(b), band_of(a)) ?: COMPARE(a->id, b->id);
}

static void add_bands(struct packer *packer, const struct service *service, size_t place)
{
	AUTO_ARRAY const struct request **rest = NULL;
	for (size_t i = 0; i < arrlenu(service->listed); i++) {
		if (i < SLOWEST) {
			arrput(packer->bands, (struct band){ .service = place });
			arrput(arrlast(packer->bands).requests, service->listed[i]);
		} else {
			arrput(rest, service->listed[i]);
		}
	}
	array_sort(rest, compare_by_band);
	array_each(request, rest) {
		if (request == rest || band_of(request[-1]) != band_of(*request))
			arrput(packer->bands, (struct band){ .service = place });
		arrput(arrlast(packer->bands).requests, *request);
	}
}

static void add_services(struct packer *packer, const struct traffic *traffic)
{
	json_t *services = json_array();
	size_t seen[SERVICE_CALLS + 1] = { 0 }, left_out = 0;
	array_each(service, traffic->services) {
		if (service_is_empty(service))
			continue;
		if (++seen[service->type] > MOST_SERVICES) {
			left_out++;
			continue;
		}
		add_bands(packer, service, json_array_size(services));
		service_study_init(arraddnptr(packer->studies, 1), &packer->tracer, service);
		json_array_append_new(services, service_object(packer, &arrlast(packer->studies)));
	}
	bundle_set(packer->view->bundle, "services", services);
	bundle_set(packer->view->bundle, "servicesLeftOut", json_integer(left_out));
}

static void add_parts(struct packer *packer, const struct request *request, size_t service)
{
	AUTO(request_group_deinit) struct request_group alone;
	request_alone_init(&alone, &packer->tracer, request);
	AUTO_ARRAY struct holdup *holdups =
		list_holdups(alone.path, &packer->studies[service].handlers);
	column_add(packer->requests_firstPart, packer->requestParts_ns->count);
	array_each(holdup, holdups) {
		struct cause cause = causes_find(&packer->causes, packer->view, holdup);
		column_add(packer->requestParts_cause, cause.place);
		column_add(packer->requestParts_note, cause.note);
		column_add(packer->requestParts_ns, holdup->ns);
		column_add(packer->requestParts_isEstimated,
			   holdup->estimated_ns > holdup->ns / 100);
	}
}

/* The timeline has each thread's slices, so a step here lasts for as long as one thread does. */
static void add_steps(struct packer *packer, const struct request *request)
{
	AUTO_ARRAY struct request_step *steps = trace_request(&packer->tracer, request);
	AUTO_ARRAY struct interval *joined = NULL;
	for (size_t i = arrlenu(steps); i--;) {
		if (steps[i].is_parked)
			steps[i].interval.thread = 0;
		if (joined && arrlast(joined).thread == steps[i].interval.thread)
			arrlast(joined).window.to_ns = steps[i].interval.window.to_ns;
		else
			arrput(joined, steps[i].interval);
	}
	column_add(packer->requests_firstStep, packer->requestSteps_ns->count);
	if (arrlenu(joined) > FEW_STEPS && packer->requestSteps_ns->count > MOST_STEPS)
		return;
	array_each(step, joined) {
		column_add(packer->requestSteps_thread, packer->view->thread_indexes[step->thread]);
		column_add(packer->requestSteps_ns, step->window.to_ns - step->window.from_ns);
	}
}

static void add_calls(struct packer *packer, const struct request *request)
{
	struct view *view = packer->view;
	for (size_t i = 0; i < PEERS_PER_REQUEST && request->calls[i].count; i++) {
		const struct request_calls *calls = &request->calls[i];
		const char *peer = dictionary_text(view->profile->dictionary, calls->address);
		column_add(packer->requestCalls_request, packer->requests_id->count);
		column_add(packer->requestCalls_peer, view_text(view, peer));
		column_add(packer->requestCalls_count, calls->count);
		column_add(packer->requestCalls_ns, calls->ns);
	}
}

static void add_request(struct packer *packer, const struct request *request, size_t service,
			double weight)
{
	const struct view *view = packer->view;
	add_parts(packer, request, service);
	add_steps(packer, request);
	add_calls(packer, request);
	column_add(packer->requests_service, service);
	column_add(packer->requests_id, request->id);
	column_add(packer->requests_start, view_time_ns(view, request->start_ns));
	column_add(packer->requests_ns, request_ns(request));
	column_add(packer->requests_weight, weight);
	column_add(packer->requests_flags,
		   request->flags | (request->is_estimated ? ESTIMATED_FLAG : 0));
	column_add(packer->requests_reader, view->thread_indexes[request->reader]);
	column_add(packer->requests_sender, view->thread_indexes[request->sender]);
}

static size_t count_kept(const struct band *bands, size_t most_in_band)
{
	size_t count = 0;
	array_each(band, bands)
		count += MIN(arrlenu(band->requests), most_in_band) - 1;
	return count;
}

/* Only the fullest bands are thinned, so a rare latency stays. One stands for its neighbours. */
static void add_requests(struct packer *packer)
{
	size_t most =
		search_first(i, MOST_REQUESTS, count_kept(packer->bands, i + 1) > MOST_REQUESTS);
	array_each(band, packer->bands) {
		size_t count = arrlenu(band->requests), kept = MIN(count, most);
		for (size_t i = 0; i < kept; i++) {
			size_t first = i * count / kept, end = (i + 1) * count / kept;
			double weight = 0;
			for (size_t at = first; at < end; at++)
				weight += band->requests[at]->weight;
			add_request(packer, band->requests[(first + end) / 2], band->service,
				    weight);
		}
	}
}

struct error *add_view_requests(struct view *view)
{
	AUTO(traffic_deinit) struct traffic traffic;
	TRY(traffic_init(&traffic, view->profile));
	struct packer packer = { .view = view };
#define OPEN(table, name, is_stepwise)                                                             \
	packer.table##_##name = bundle_column(view->bundle, #table "." #name, 1, is_stepwise);
	COLUMNS(OPEN)
	causes_init(&packer.causes, view);
	tracer_init(&packer.tracer, &traffic);
	add_services(&packer, &traffic);
	add_requests(&packer);
	array_each(study, packer.studies)
		service_study_deinit(study);
	arrfree(packer.studies);
	tracer_deinit(&packer.tracer);
	causes_deinit(&packer.causes);
	array_each(band, packer.bands)
		arrfree(band->requests);
	arrfree(packer.bands);
	return NULL;
}
