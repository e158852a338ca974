/* The requests on the first screen. */
#include "render/reports/requests_parts.h"

#include "base/clock.h"
#include "base/search.h"

#define MOST_SERVICES 3
#define MOST_ROWS 4
#define MOST_CANDIDATES 32
#define LABEL_COLUMNS 26
/* Requests that took less than this part of the time on CPUs are a side line of the program. */
#define LEAST_SERVING 0.05
#define LEAST_CALLING 0.1 /* of the recording's length */
#define LEAST_OF_FIRST 0.05
/* Tracing needs the whole timeline in memory, which the first screen must not cost past this. */
#define MOST_TRACED_BYTES (24 << 20)
/* Any program may have busy stretches, so to look for those must cost next to nothing. */
#define MOST_STRETCH_BYTES (2 << 20)
#define LEAST_STRETCHES 10
#define LEAST_STALL_NS (10 * NS_PER_MS)

/* A listener on all addresses takes any call to its port. */
static bool takes_calls(const struct traffic *traffic, const struct service *service,
			const struct service *peer)
{
	const char *local = dictionary_text(traffic->profile->dictionary, service->name);
	const char *remote = dictionary_text(traffic->profile->dictionary, peer->name);
	bool is_loopback = strstr(remote, "tcp 127.") || strstr(remote, "tcp [::1]:");
	bool is_wild = strstr(local, "tcp 0.0.0.0:") || strstr(local, "tcp [::]:");
	if (service->type != SERVICE_REQUESTS || peer->type != SERVICE_CALLS)
		return false;
	return is_wild && is_loopback ? strcmp(strrchr(local, ':'), strrchr(remote, ':') ?: "") == 0
				      : local == remote;
}

/* A command that calls a helper of its own is no server, and `why` follows it through. */
static bool serves_main_thread(const struct traffic *traffic, const struct service *service)
{
	const struct profile *profile = traffic->profile;
	array_each(peer, traffic->services) {
		if (!takes_calls(traffic, service, peer) || !peer->listed)
			continue;
		thread_id caller = peer->listed[0]->sender;
		const struct process *process = thread_process(profile, caller);
		if (process->flags & PROCESS_TARGET &&
		    profile->dictionary->threads[caller].tid == process->pid)
			return true;
	}
	return false;
}

static bool is_served_here(const struct traffic *traffic, const struct service *peer)
{
	array_each(service, traffic->services)
		if (takes_calls(traffic, service, peer))
			return true;
	return false;
}

bool service_matters(const struct traffic *traffic, const struct service *service)
{
	const struct profile *profile = traffic->profile;
	double ns = service_all_ns(service);
	if (service_is_empty(service))
		return false;
	if (service->type == SERVICE_CALLS)
		return ns >= LEAST_CALLING * profile_duration_ns(profile) &&
		       !is_served_here(traffic, service);
	return !serves_main_thread(traffic, service) &&
	       (ns >= LEAST_SERVING * profile->times.state_ns[STATE_RUNNING] ||
		service->out_of_turn > MAX(service->count, 100));
}

/* The first that matters of a type; or NULL. */
static const struct service *find_leader(const struct traffic *traffic, enum service_type type)
{
	array_each(service, traffic->services)
		if (service->type == type && service_matters(traffic, service))
			return service;
	return NULL;
}

static void print_lines(const struct screen *screen, const struct traffic *traffic,
			const struct service *leader, const struct service *explained)
{
	size_t shown = 0;
	array_each(service, traffic->services)
		if (leader && service->type == leader->type && service_matters(traffic, service) &&
		    service_all_ns(service) >= LEAST_OF_FIRST * service_all_ns(leader) &&
		    shown++ < MOST_SERVICES && service != explained)
			print_service_line(screen, traffic->profile, service);
}

static double time_without_runnable_ns(struct tracer *tracer, const struct request *request)
{
	AUTO(request_group_deinit) struct request_group alone;
	request_alone_init(&alone, tracer, request);
	double ns = 0;
	array_each(row, alone.path)
		ns += row->part.key.state == STATE_RUNNABLE ? 0 : row->part.ns;
	return ns;
}

/* On a crowded machine the slowest only lacked a CPU, and would hide a stall in the program. */
static const struct request *find_worst(const struct service_study *study)
{
	const struct request **listed = study->service->listed, *worst = listed[0];
	double worst_ns =
		MAX(study->latencies.over_ns / 2.0, time_without_runnable_ns(study->tracer, worst));
	for (size_t i = 1; i < MIN(study->latencies.slow_count, MOST_CANDIDATES); i++) {
		double ns = time_without_runnable_ns(study->tracer, listed[i]);
		if (ns > 2 * worst_ns) {
			worst_ns = ns;
			worst = listed[i];
		}
	}
	return worst;
}

static void print_worst(const struct screen *screen, const struct service_study *study)
{
	const struct request *worst = find_worst(study);
	AUTO_FREE char *path = describe_request(study, worst, screen->width - LABEL_COLUMNS);
	if (*path)
		screen_paragraph(screen, INK_PLAIN, "%s %s: %s.",
				 worst == study->service->listed[0] ? "The slowest," : "One of",
				 figure_request(worst).text, path);
}

/* One stall just under the limit of the slow ones could outweigh all the usual requests. */
static char *describe_typical(const struct service_study *study, int columns)
{
	const struct request **listed = study->service->listed;
	double most_ns = MIN(service_percentile_ns(study->service, 0.9), study->latencies.over_ns);
	size_t first = search_first(i, arrlenu(listed), request_ns(listed[i]) <= most_ns);
	AUTO(request_group_deinit) struct request_group usual;
	request_group_init(&usual, study->tracer, listed + first, arrlenu(listed) - first,
			   PARTS_BY_STACK);
	return describe_group(&study->handlers, &usual, columns);
}

static void print_study(const struct screen *screen, const struct service_study *study)
{
	const struct latencies *latencies = &study->latencies;
	if (latencies->is_even) {
		const struct request_group *group =
			latencies->typical.path ? &latencies->typical : &latencies->slow;
		screen_paragraph(screen, INK_PLAIN, "None stands out. Their time goes to:");
		print_group(screen, &study->handlers, group, MOST_ROWS);
		return;
	}
	print_slow(screen, study, MOST_ROWS);
	AUTO_FREE char *typical =
		describe_typical(study, screen->width - (int)sizeof "A typical one: .");
	if (latencies->slow.count > 1)
		print_worst(screen, study);
	if (*typical)
		screen_paragraph(screen, INK_PLAIN, "A typical one: %s.", typical);
}

static const struct service *find_stretches(const struct traffic *traffic)
{
	array_each(service, traffic->services)
		if (service->type == SERVICE_STRETCHES && service->listed)
			return service;
	return NULL;
}

/* Where requests mostly have no latency, the busiest threads' stretches stand in for them. */
static void print_server(const struct screen *screen, const struct traffic *traffic)
{
	const struct service *leader = find_leader(traffic, SERVICE_REQUESTS), *studied = leader;
	print_service_line(screen, traffic->profile, leader);
	if (leader->out_of_turn > leader->count && find_stretches(traffic)) {
		studied = find_stretches(traffic);
		print_service_line(screen, traffic->profile, studied);
	}
	if (!explain_goroutines(screen, studied) && traffic->profile->details && studied->listed) {
		AUTO(tracer_deinit) struct tracer tracer;
		tracer_init(&tracer, traffic);
		AUTO(service_study_deinit) struct service_study study;
		service_study_init(&study, &tracer, studied);
		print_study(screen, &study);
	}
	print_lines(screen, traffic, leader, leader);
}

/* Without requests, a loop or a worker leads if some turns took far longer than its usual one. */
static bool print_stalls(const struct screen *screen, const struct traffic *traffic)
{
	const struct service *service = find_stretches(traffic);
	if (!service || service->count < LEAST_STRETCHES ||
	    service_all_ns(service) <
		    LEAST_SERVING * traffic->profile->times.state_ns[STATE_RUNNING])
		return false;
	AUTO(tracer_deinit) struct tracer tracer;
	tracer_init(&tracer, traffic);
	AUTO(service_study_deinit) struct service_study study;
	service_study_init(&study, &tracer, service);
	if (study.latencies.is_even || time_without_runnable_ns(&tracer, find_worst(&study)) <
					       MAX(LEAST_STALL_NS, study.latencies.over_ns))
		return false;
	print_service_line(screen, traffic->profile, service);
	print_study(screen, &study);
	return true;
}

/* The time of a command that exited is the answer itself. */
static bool may_have_stalls(const struct profile *profile)
{
	const struct recording *recording = profile->recording;
	if (recording->closing.exited || recording->file_bytes > MOST_STRETCH_BYTES)
		return false;
	double waits = 0;
	array_each(share, profile->shares)
		waits += share->role.ends_stretch ? share->waits : 0;
	return waits >= LEAST_STRETCHES;
}

static struct error *print_traced(const struct screen *screen, const struct profile *profile,
				  enum traffic_role *role)
{
	struct filter filter = *profile->filter;
	filter.intervals = NULL;
	AUTO(profile_cleanup) struct profile *detailed = NULL;
	TRY(profile_create_detailed(profile->recording, &filter, &detailed));
	AUTO(traffic_deinit) struct traffic traffic;
	TRY(traffic_init(&traffic, detailed));
	if (find_leader(&traffic, SERVICE_REQUESTS))
		print_server(screen, &traffic);
	else if (print_stalls(screen, &traffic))
		*role = AS_LOOP;
	return NULL;
}

static struct error *print_traffic(const struct screen *screen, const struct profile *profile,
				   enum traffic_role *role)
{
	AUTO(traffic_deinit) struct traffic traffic;
	TRY(traffic_init(&traffic, profile));
	const struct service *peer = find_leader(&traffic, SERVICE_CALLS);
	*role = find_leader(&traffic, SERVICE_REQUESTS) ? AS_SERVER : peer ? AS_CLIENT : NO_TRAFFIC;
	if (*role == AS_SERVER ? profile->recording->file_bytes <= MOST_TRACED_BYTES
			       : may_have_stalls(profile))
		TRY(print_traced(screen, profile, role));
	else if (*role == AS_SERVER)
		print_server(screen, &traffic);
	print_lines(screen, &traffic, peer, NULL);
	return NULL;
}

enum traffic_role print_requests_briefly(const struct screen *screen, const struct profile *profile)
{
	const struct filter *filter = profile->filter;
	enum traffic_role role = NO_TRAFFIC;
	if (!(profile->recording->has_any_requests || may_have_stalls(profile)) || filter->states ||
	    filter->requests || filter_needs_samples(filter))
		return role;
	AUTO_ERROR struct error *error = print_traffic(screen, profile, &role);
	if (error)
		screen_paragraph(screen, INK_YELLOW, "The requests are unavailable: %s",
				 error->message);
	return role;
}
