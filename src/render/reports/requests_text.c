/* `dwell requests` for people. */
#include <inttypes.h>
#include <math.h>

#include "analysis/profile/tasks.h"
#include "render/reports/requests_parts.h"
#include "render/text/caveats.h"

#define BAR_COLUMNS 40
#define FULL_SERVICES 2 /* of each type; the others get a line */
#define TYPICAL_ROWS 5
#define PATH_COLUMNS_LESS 42

static void put_bar(struct table *table, struct bar bar, double most)
{
	AUTO_FREE char *drawn = xstrdup("");
	for (int i = 0; i < ceil(BAR_COLUMNS * bar.ns / most); i++)
		phrase_add(&drawn, "%s", table->screen.unicode ? "█" : "#");
	table_row(table);
	table_time(table, "up_to", bar.low_ns + bar.width_ns, 0);
	table_figure(table, "count", INK_PLAIN, bar.count, figure_events(bar.count));
	table_time(table, "seconds", bar.ns, 0);
	table_text(table, "bar", INK_BLUE, "%s", drawn);
}

/* By doublings. The bars show time, since by count the slow ones would be invisible. */
static void print_histogram(const struct screen *screen, const struct service *service)
{
	static const struct layout layout = {
		.columns = { NUMBER_COLUMN("up_to", "UP TO"), NUMBER_COLUMN("count", "COUNT"),
			     NUMBER_COLUMN("seconds", "TIME"), WORD_COLUMN("bar", "") },
	};
	AUTO_ARRAY struct bar *doublings = NULL;
	double most_ns = 1;
	array_each(bar, service->bars) {
		uint64_t low_ns = UINT64_C(1) << (int)log2(MAX(bar->low_ns, 1));
		if (!doublings || arrlast(doublings).low_ns != low_ns)
			arrput(doublings,
			       ((struct bar){ low_ns, .width_ns = MAX(low_ns, bar->width_ns) }));
		arrlast(doublings).count += bar->count;
		arrlast(doublings).ns += bar->ns;
		most_ns = MAX(most_ns, arrlast(doublings).ns);
	}
	if (arrlen(doublings) < 2)
		return;
	struct table table = table_begin(AS_TEXT, screen, &layout, SIZE_MAX);
	array_each(bar, doublings)
		put_bar(&table, *bar, most_ns);
	fputc('\n', screen->out);
	table_end(&table);
}

static void print_handlers(const struct screen *screen, const struct service_study *study,
			   size_t limit)
{
	static const struct layout layout = {
		.title = "Handlers",
		.columns = { NUMBER_COLUMN("count", "COUNT"), NUMBER_COLUMN("median_s", "MEDIAN"),
			     NUMBER_COLUMN("longest_s", "LONGEST"),
			     NAME_COLUMN("function", "FUNCTION") },
	};
	if (!study->handlers.list)
		return;
	struct table table = table_begin(AS_TEXT, screen, &layout, limit);
	array_each(handler, study->handlers.list) {
		if (!table_row(&table))
			continue;
		bool is_bound = handler->most_count > handler->least_count;
		AUTO_FREE char *name = function_name(study->profile->dictionary, handler->key);
		table_figure(&table, "count", INK_PLAIN, handler->count,
			     figure_of("%s%s%s", is_bound ? ">=" : "",
				       handler->count > handler->least_count ? "~" : "",
				       figure_events(handler->count).text));
		table_time(&table, "median_s", handler->median_ns,
			   is_bound ? handler->median_ns : 0);
		table_time(&table, "longest_s", handler->longest_ns, 0);
		table_name(&table, "function", name);
	}
	table_end(&table);
	if (study->handlers.unknown_count >= 0.5)
		screen_paragraph(screen, INK_FAINT,
				 "%s more had no sample in a handler, and may belong to any.",
				 figure_events(study->handlers.unknown_count).text);
}

/* Cut short and never rounded up, so that --from with it takes in the whole request. */
static struct figure figure_start(const struct profile *profile, const struct request *request)
{
	return figure_of("%.6fs", floor(request_start_ns(profile, request) / 1e3) / 1e6);
}

static void print_slowest(const struct screen *screen, const struct service_study *study,
			  size_t limit)
{
	static const struct layout layout = {
		.title = "The slowest",
		.columns = { NUMBER_COLUMN("id", "ID"), NUMBER_COLUMN("start", "FROM"),
			     NUMBER_COLUMN("seconds", "TOOK"), NAME_COLUMN("path", "PATH") },
	};
	AUTO_ARRAY const struct request **slowest = list_slowest(study, limit);
	if (!slowest)
		return;
	struct table table = table_begin(AS_TEXT, screen, &layout, SIZE_MAX);
	array_each(request, slowest) {
		AUTO_FREE char *path =
			describe_request(study, *request, screen->width - PATH_COLUMNS_LESS);
		table_row(&table);
		table_text(&table, "id", INK_PLAIN, "%" PRIu64, (*request)->id);
		table_figure(&table, "start", INK_FAINT, 0, figure_start(study->profile, *request));
		table_figure(&table, "seconds", INK_BOLD, 0, figure_request(*request));
		table_name(&table, "path", path);
	}
	table_end(&table);
}

static void print_one(const struct screen *screen, struct tracer *tracer, struct handlers *handlers,
		      const struct request *request, size_t limit)
{
	const struct profile *profile = handlers->profile;
	function_id function = handler_of_request(handlers, request);
	AUTO_FREE char *handler = function_name(profile->dictionary, function);
	AUTO(request_group_deinit) struct request_group alone;
	request_alone_init(&alone, tracer, request);
	fputc('\n', screen->out);
	screen_paragraph(screen, INK_PLAIN, "Id %" PRIu64 "%s%s, from %s, took %s:", request->id,
			 function ? " in " : "", function ? handler : "",
			 figure_start(profile, request).text, figure_request(request).text);
	print_group(screen, handlers, &alone, limit);
}

static void print_goroutines(const struct screen *screen, const struct profile *profile)
{
	AUTO_ARRAY struct row *tasks = NULL;
	AUTO_ERROR struct error *error = profile_tasks(profile, &tasks);
	if (error || !print_leading_tasks(screen, profile, tasks, true))
		screen_paragraph(screen, INK_PLAIN, "Parked goroutines are unavailable: %s.",
				 error ? error->message : "none was seen");
	screen_paragraph(screen, INK_FAINT,
			 "For the handlers' running time: dwell report --function '*.ServeHTTP'");
}

static void print_study(const struct screen *screen, struct service_study *study, size_t limit)
{
	const struct latencies *latencies = &study->latencies;
	const struct request_group *typical = &latencies->typical;
	if (study->profile->filter->requests) {
		AUTO_ARRAY const struct request **named = list_slowest(study, SIZE_MAX);
		array_each(request, named)
			print_one(screen, study->tracer, &study->handlers, *request, limit);
		return;
	}
	print_histogram(screen, study->service);
	if (!study->service->listed)
		return;
	if (explain_goroutines(screen, study->service)) {
		print_goroutines(screen, study->profile);
		print_slowest(screen, study, limit);
		return;
	}
	if (latencies->slow_count || !latencies->is_even)
		print_slow(screen, study, limit);
	if (typical->path) {
		const char *mark = typical->is_estimated ? "~" : "";
		fputc('\n', screen->out);
		screen_paragraph(screen, INK_PLAIN,
				 "%s %s%s took %s%s:", latencies->slow_count ? "The other" : "All",
				 mark, figure_events(typical->count).text, mark,
				 figure_time(typical->ns).text);
		print_group(screen, &study->handlers, typical,
			    limit == SIZE_MAX ? limit : MIN(limit, TYPICAL_ROWS));
	}
	print_handlers(screen, study, limit);
	print_slowest(screen, study, limit);
}

static void explain_absence(const struct screen *screen, const struct profile *profile,
			    const struct requests_choice *choice)
{
	fputc('\n', screen->out);
	if (choice->ports || filter_is_set(profile->filter))
		screen_paragraph(screen, INK_PLAIN, "No request or call matches.");
	else if (recording_has(profile->recording, HAS_REQUESTS))
		screen_paragraph(screen, INK_PLAIN,
				 "No request was served, no call was made, and no thread worked "
				 "between idle waits.");
	else
		screen_paragraph(screen, INK_PLAIN,
				 "No thread worked between idle waits. Requests on sockets are not "
				 "in this recording: they need the bpf engine, and so root.");
}

void render_requests_text(const struct screen *screen, const struct traffic *traffic,
			  const struct requests_choice *choice)
{
	const struct profile *profile = traffic->profile;
	AUTO(tracer_deinit) struct tracer tracer;
	tracer_init(&tracer, traffic);
	print_headline(screen, profile, "");
	size_t of_types[SERVICE_CALLS + 1] = { 0 }, shown = 0, left_out = 0;
	array_each(service, traffic->services) {
		if (!is_chosen(traffic, service, choice))
			continue;
		size_t rank = of_types[service->type]++;
		if (rank >= choice->limit && !profile->filter->requests) {
			left_out++;
			continue;
		}
		shown++;
		print_service_line(screen, profile, service);
		bool is_aside = rank >= FULL_SERVICES ||
				(service->type == SERVICE_CALLS && of_types[SERVICE_REQUESTS]);
		if (is_aside && choice->limit != SIZE_MAX && !choice->ports &&
		    !profile->filter->requests)
			continue;
		AUTO(service_study_deinit) struct service_study study;
		service_study_init(&study, &tracer, service);
		print_study(screen, &study, choice->limit);
	}
	if (left_out)
		screen_paragraph(screen, INK_FAINT, "There are %zu more; --limit 0 shows all.",
				 left_out);
	if (!shown)
		explain_absence(screen, profile, choice);
	print_caveats(screen, profile, false);
}

void render_selected_text(const struct screen *screen, const struct traffic *traffic,
			  const struct request *const *requests, size_t limit)
{
	AUTO(tracer_deinit) struct tracer tracer;
	tracer_init(&tracer, traffic);
	AUTO(handlers_deinit) struct handlers handlers;
	handlers_init(&handlers, &tracer, &traffic->services[requests[0]->service]);
	AUTO(request_group_deinit) struct request_group group;
	request_group_init(&group, &tracer, requests, arrlenu(requests), PARTS_BY_STACK);
	screen_paragraph(
		screen, INK_BOLD, "Critical path of %s%s: %s", group.is_estimated ? "~" : "",
		figure_count(group.count, "request", "requests").text, figure_time(group.ns).text);
	fputc('\n', screen->out);
	print_group(screen, &handlers, &group, limit);
}
