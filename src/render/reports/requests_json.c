/* `dwell requests` for programs. */
#include "render/reports/requests_parts.h"
#include "render/reports/why.h"

#define SCHEMA 1

static void put_wait(struct table *table, const struct report *report, const struct doing *wait)
{
	const struct profile *profile = report->profile;
	if (!wait->thread) {
		table_json(table, "wait", json_null());
		return;
	}
	table_enter(table, "wait");
	put_thread(table, "thread", profile, wait->thread);
	put_doing(table, report, wait);
	table_leave(table);
}

static void put_path(struct table *outer, const struct report *report,
		     const struct request_group *group)
{
	table_time(outer, "filtered_out_s", group->passed_over_ns, 0);
	struct table table = table_within(outer, "path", SIZE_MAX);
	array_each(row, group->path) {
		const struct part *part = &row->part;
		table_row(&table);
		put_time(&table, "seconds", &(struct times){ { part->ns }, part->estimated_ns },
			 group->ns);
		put_thread(&table, "thread", report->profile, part->key.thread);
		table_flag(&table, "traced", !part->key.is_untraced);
		table_flag(&table, "queued", row->is_queued);
		table_flag(&table, "parked", row->is_parked && !row->is_unfollowed);
		table_flag(&table, "followed", !row->is_unfollowed);
		put_doing(&table, report, &part->key);
		if (row->is_unfollowed) {
			table_json(&table, "state", json_null());
			table_json(&table, "kind", json_null());
		}
		put_wait(&table, report, &row->wait);
	}
	table_end(&table);
}

static void put_calls(struct table *outer, const struct profile *profile,
		      const struct request_group *group)
{
	struct table table = table_within(outer, "calls", SIZE_MAX);
	array_each(peer, group->calls) {
		table_row(&table);
		put_string(&table, "address", profile->dictionary, peer->key);
		table_count(&table, "count", peer->count);
		table_time(&table, "seconds", peer->ns, 0);
		table_flag(&table, "inferred", peer->is_inferred);
	}
	table_end(&table);
}

static void put_group(struct table *table, const struct report *report,
		      const struct request_group *group)
{
	table_count(table, "count", group->count);
	table_time(table, "seconds", group->ns, 0);
	table_time(table, "queued_s", request_group_queued_ns(group), 0);
	table_flag(table, "estimated", group->is_estimated);
	put_calls(table, report->profile, group);
	put_path(table, report, group);
}

static void put_function(struct table *table, const char *key, const struct profile *profile,
			 function_id function)
{
	AUTO_FREE char *name = function ? function_name(profile->dictionary, function) : NULL;
	table_name(table, key, name);
}

static void put_handlers(struct table *outer, const struct service_study *study)
{
	struct table table = table_within(outer, "handlers", SIZE_MAX);
	array_each(handler, study->handlers.list) {
		table_row(&table);
		put_function(&table, "function", study->profile, handler->key);
		table_count(&table, "count", handler->count);
		table_count(&table, "count_low", handler->least_count);
		table_count(&table, "count_high", handler->most_count);
		table_time(&table, "median_s", handler->median_ns, 0);
		table_time(&table, "longest_s", handler->longest_ns, 0);
		table_flag(&table, "estimated", handler->most_count > handler->least_count);
	}
	table_end(&table);
	table_count(outer, "without_handler", study->handlers.unknown_count);
}

static void put_slowest(struct table *outer, const struct report *report,
			struct service_study *study)
{
	AUTO_ARRAY const struct request **slowest = list_slowest(study, report->limit);
	struct table table = table_within(outer, "slowest", SIZE_MAX);
	array_each(each, slowest) {
		const struct request *request = *each;
		AUTO(request_group_deinit) struct request_group alone;
		request_alone_init(&alone, study->tracer, request);
		table_row(&table);
		table_json(&table, "id", json_integer(request->id));
		table_time(&table, "start_s", request_start_ns(study->profile, request), 0);
		table_time(&table, "seconds", alone.ns, 0);
		table_time(&table, "queued_s", request_group_queued_ns(&alone), 0);
		table_flag(&table, "unanswered", request->flags & REQUEST_UNANSWERED);
		table_flag(&table, "estimated", request->is_estimated);
		put_function(&table, "handler", study->profile,
			     handler_of_request(&study->handlers, request));
		put_calls(&table, study->profile, &alone);
		put_path(&table, report, &alone);
	}
	table_end(&table);
}

static void put_figures(struct table *table, const struct profile *profile,
			const struct service *service)
{
	static const struct {
		const char *key;
		double part;
	} percentiles[] = { { "median_s", 0.5 },
			    { "p90_s", 0.9 },
			    { "p99_s", 0.99 },
			    { "p999_s", 0.999 },
			    { "longest_s", 1 } };
	bool is_stretch = service->type == SERVICE_STRETCHES;
	put_string(table, "address", profile->dictionary, is_stretch ? 0 : service->name);
	put_string(table, "thread", profile->dictionary, is_stretch ? service->name : 0);
	table_name(table, "source", is_stretch ? "stretch" : "socket");
	table_count(table, "count", service->count);
	table_time(table, "seconds", service->ns, 0);
	table_flag(table, "estimated", service->is_estimated);
	for (size_t i = 0; i < COUNT_OF(percentiles); i++)
		table_length(table, percentiles[i].key,
			     (struct length){
				     .ns = service_percentile_ns(service, percentiles[i].part) });
	table_count(table, "unanswered", service->unanswered);
	table_count(table, "out_of_turn", service->out_of_turn);
	struct table histogram = table_within(table, "histogram", SIZE_MAX);
	array_each(bar, service->bars) {
		table_row(&histogram);
		table_time(&histogram, "up_to_s", bar->low_ns + bar->width_ns, 0);
		table_count(&histogram, "count", bar->count);
	}
	table_end(&histogram);
}

static void put_service(struct table *table, const struct report *report, struct tracer *tracer,
			const struct service *service)
{
	AUTO(service_study_deinit) struct service_study study;
	service_study_init(&study, tracer, service);
	table_row(table);
	put_figures(table, report->profile, service);
	if (recording_has(report->profile->recording, HAS_SAMPLES)) {
		table_enter(table, "slow");
		table_length(table, "over_s", (struct length){ .ns = study.latencies.over_ns });
		put_group(table, report, &study.latencies.slow);
		table_leave(table);
		table_enter(table, "typical");
		put_group(table, report, &study.latencies.typical);
		table_leave(table);
	} else {
		table_json(table, "slow", json_null());
		table_json(table, "typical", json_null());
	}
	put_handlers(table, &study);
	put_slowest(table, report, &study);
}

void render_requests_json(FILE *out, const struct traffic *traffic,
			  const struct requests_choice *choice)
{
	AUTO(tracer_deinit) struct tracer tracer;
	tracer_init(&tracer, traffic);
	AUTO(report_names_deinit) struct report_names names = { 0 };
	struct report report = { traffic->profile, .limit = choice->limit, .names = &names };
	struct table document = table_document(out);
	table_count(&document, "schema", SCHEMA);
	table_flag(&document, "sockets_recorded", report.profile->recording->has_any_requests);
	for (int wants_calls = 0; wants_calls <= 1; wants_calls++) {
		struct table table =
			table_within(&document, wants_calls ? "calls" : "services", SIZE_MAX);
		array_each(service, traffic->services)
			if ((service->type == SERVICE_CALLS) == wants_calls &&
			    is_chosen(traffic, service, choice))
				put_service(&table, &report, &tracer, service);
		table_end(&table);
	}
	table_end(&document);
}

void render_selected_json(FILE *out, const struct traffic *traffic,
			  const struct request *const *requests)
{
	AUTO(tracer_deinit) struct tracer tracer;
	tracer_init(&tracer, traffic);
	AUTO(request_group_deinit) struct request_group group;
	request_group_init(&group, &tracer, requests, arrlenu(requests), PARTS_BY_STACK);
	AUTO(report_names_deinit) struct report_names names = { 0 };
	struct table document = table_document(out);
	table_count(&document, "schema", SCHEMA);
	table_time(&document, "wall_s", group.ns, 0);
	table_json(&document, "predicted_wall_s", json_null());
	table_json(&document, "predicted_low_s", json_null());
	table_json(&document, "predicted_high_s", json_null());
	put_group(&document, &(struct report){ traffic->profile, .names = &names }, &group);
	table_end(&document);
}
