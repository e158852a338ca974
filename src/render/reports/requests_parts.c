#include "render/reports/requests_parts.h"

#include <math.h>
#include <string.h>

#define UNFOLLOWED "in a goroutine, which is not followed"
#define SMALLEST_ROW 0.02
#define MANY_CALLS 1.5
#define MOST_PHRASES 3

static const struct noun {
	const char *one, *many, *before_name;
} nouns[] = {
	[SERVICE_REQUESTS] = { "request", "requests", "" },
	[SERVICE_STRETCHES] = { "busy stretch", "busy stretches", "Thread " },
	[SERVICE_CALLS] = { "call", "calls", "To " },
};

void service_study_init(struct service_study *study, struct tracer *tracer,
			const struct service *service)
{
	*study = (struct service_study){ tracer, tracer->traffic->profile, .service = service };
	latencies_init(&study->latencies, tracer, service, PARTS_BY_STACK);
	handlers_init(&study->handlers, tracer, service);
}

void service_study_deinit(struct service_study *study)
{
	latencies_deinit(&study->latencies);
	handlers_deinit(&study->handlers);
}

static bool is_listed(const struct service *service, const struct request *request)
{
	array_each(each, service->listed)
		if (*each == request)
			return true;
	return false;
}

bool is_chosen(const struct traffic *traffic, const struct service *service,
	       const struct requests_choice *choice)
{
	const struct filter *filter = traffic->profile->filter;
	const char *name = dictionary_text(traffic->profile->dictionary, service->name);
	const char *colon = strncmp(name, "tcp ", 4) == 0 ? strrchr(name, ':') : NULL;
	bool has_port = !choice->ports, has_request = !filter->requests;
	array_each(port, choice->ports)
		has_port |= colon && strtoul(colon + 1, NULL, 10) == *port;
	array_each(id, filter->requests) {
		const struct request *request = traffic_find(traffic, *id);
		has_request |= request && is_listed(service, request);
	}
	return has_port && has_request && !service_is_empty(service);
}

const struct request **list_slowest(const struct service_study *study, size_t limit)
{
	const struct request **slowest = NULL;
	array_each(request, study->service->listed)
		if (arrlenu(slowest) < limit &&
		    filter_takes_request(study->profile->filter, (*request)->id,
					 request_ns(*request)))
			arrput(slowest, *request);
	return slowest;
}

double request_start_ns(const struct profile *profile, const struct request *request)
{
	return request->start_ns - MIN(request->start_ns, profile->recording->start_ns);
}

struct figure figure_request(const struct request *request)
{
	return figure_length(
		(struct length){ .ns = request_ns(request),
				 .is_estimated = request->is_estimated,
				 .is_lower_bound = request->flags & REQUEST_UNANSWERED });
}

static void print_without_latency(const struct screen *screen, const struct service *service)
{
	const struct request *longest = NULL;
	bool is_stretch = service->type == SERVICE_STRETCHES;
	array_each(request, service->listed)
		if (!longest && (*request)->flags & REQUEST_UNANSWERED)
			longest = *request;
	if (service->unanswered >= 0.5)
		screen_paragraph(screen, INK_PLAIN, "%s had %s%s%s.",
				 figure_events(service->unanswered).text,
				 is_stretch ? "not ended" : "no answer",
				 !longest     ? ""
				 : is_stretch ? "; the longest took at least "
					      : "; the longest waited for at least ",
				 longest ? figure_time(request_ns(longest)).text : "");
	if (service->out_of_turn >= 0.5)
		screen_paragraph(screen, INK_PLAIN,
				 "%s did not take turns (as in pipelining or a stream), so no "
				 "latency is known.",
				 figure_events(service->out_of_turn).text);
}

void print_service_line(const struct screen *screen, const struct profile *profile,
			const struct service *service)
{
	const struct noun *noun = &nouns[service->type];
	AUTO_FREE char *line = xasprintf(
		"%s%s: %s%s %s%s", noun->before_name,
		dictionary_text(profile->dictionary, service->name),
		service->is_estimated ? "~" : "", figure_events(service->count).text,
		service->unanswered + service->out_of_turn > service->count ? "timed " : "",
		lround(service->count) == 1 ? noun->one : noun->many);
	AUTO_FREE char *figures = xstrdup("");
	if (service->count > 0)
		phrase_add(&figures, "median %s",
			   figure_time(service_percentile_ns(service, 0.5)).text);
	if (service->count >= 100)
		phrase_add(&figures, ", p99 %s",
			   figure_time(service_percentile_ns(service, 0.99)).text);
	if (service->count > 1)
		phrase_add(&figures, ", longest %s",
			   figure_time(service_percentile_ns(service, 1)).text);
	bool fits = (int)(strlen(line) + strlen("; ") + strlen(figures)) <= screen->width;
	fputc('\n', screen->out);
	screen_paragraph(screen, INK_BOLD, "%s%s%s", line,
			 !*figures ? ""
			 : fits	   ? "; "
				   : ";",
			 fits ? figures : "");
	screen_indented(screen, INK_BOLD, 2, fits ? "" : figures);
	print_without_latency(screen, service);
}

static struct row row_of(const struct profile *profile, const struct doing *doing)
{
	return (struct row){ .site = sites_find(&profile->sites, doing->stack, doing->state),
			     .gap = doing->gap };
}

static const char *activity_of(const struct doing *doing)
{
	return activity_name(&(struct situation){ .state = doing->state, .kind = doing->kind });
}

/* The function, or for want of its name the caller that has one. */
static char *name_site(const struct profile *profile, const struct doing *doing)
{
	struct row row = row_of(profile, doing);
	string_id function = site_function(&profile->sites, row.site);
	return function && row.site.anchor ? xstrdup(dictionary_text(profile->dictionary, function))
					   : site_name(profile, &row);
}

/* "behind list_orders". */
static char *name_queue(const struct profile *profile, const struct holdup *holdup)
{
	if (holdup->is_parked)
		return xstrdup("before any read");
	AUTO_FREE char *name = holdup->handler ? function_name(profile->dictionary, holdup->handler)
					       : name_site(profile, &holdup->doing);
	return xasprintf("behind %s", name);
}

char *describe_blocker(const struct profile *profile, const struct holdup *holdup, char **label)
{
	const struct doing *behind = &holdup->behind, *doing = &holdup->doing;
	const char *verb = doing->kind == KIND_LOCK ? "held by" : "waiting for";
	if (behind->thread) {
		struct site site = row_of(profile, behind).site;
		struct meanwhile meanwhile = { .state = behind->state, .kind = behind->kind };
		meanwhile.function =
			behind->state == STATE_RUNNABLE ? 0 : site_function(&profile->sites, site);
		*label = xasprintf("%s %s,", verb, thread_name(profile, behind->thread));
		return holdup->is_behind_client ? xstrdup("which was waiting for its client")
						: describe_meanwhile(profile, &meanwhile);
	}
	if (doing->state != STATE_BLOCKED ||
	    (doing->waker.type != WAKER_OUTSIDER && doing->waker.type != WAKER_HOLDER))
		return NULL;
	*label = xstrdup(verb);
	return describe_waker(&profile->sites, &doing->waker);
}

static void note_waker(struct table *table, const struct profile *profile,
		       const struct holdup *holdup)
{
	AUTO_FREE char *label = NULL;
	AUTO_FREE char *text = describe_blocker(profile, holdup, &label);
	if (text)
		table_note(table, label, text);
}

/* Adds " in keysCommand", unless the row has said so. */
static void add_innermost(char **aside, const struct profile *profile, const struct holdup *holdup,
			  const char *said)
{
	AUTO_FREE char *name = function_name(profile->dictionary, holdup->innermost);
	if (holdup->innermost && strcmp(name, said) != 0)
		phrase_add(aside, "%sin %s", **aside ? " " : "", name);
}

static void put_queued(struct table *table, const struct profile *profile,
		       const struct holdup *holdup)
{
	const struct doing *doing = &holdup->doing;
	AUTO_FREE char *queue = name_queue(profile, holdup);
	AUTO_FREE char *aside = xstrdup(doing->state == STATE_BLOCKED ? activity_of(doing) : "");
	table_text(table, "activity", INK_YELLOW, "queued");
	table_name(table, "function", queue);
	if (holdup->is_parked)
		return;
	add_innermost(&aside, profile, holdup, queue + strlen("behind "));
	if (holdup->object)
		phrase_add(&aside, "%s%s", *aside ? ", " : "",
			   dictionary_text(profile->dictionary, holdup->object));
	table_footnote(table, aside);
	note_waker(table, profile, holdup);
}

static void put_runnable(struct table *table, const struct profile *profile,
			 const struct holdup *holdup)
{
	struct waker holder = holdup->cpu_holder;
	holder.stack = holder.pid = 0;
	AUTO_FREE char *name = describe_waker(&profile->sites, &holder), *aside = xstrdup("");
	if (holdup->handler)
		add_innermost(&aside, profile, holdup, "");
	if (*name && holder.type != WAKER_IDLE)
		phrase_add(&aside, "%sbehind %s", *aside ? ", " : "", name);
	table_name(table, "function", "waiting for a CPU");
	table_footnote(table, aside);
}

static void put_own(struct table *table, const struct profile *profile, const struct holdup *holdup)
{
	const struct doing *doing = &holdup->doing;
	struct row row = row_of(profile, doing);
	AUTO_FREE char *aside = xstrdup(dictionary_text(profile->dictionary, holdup->object));
	AUTO_FREE char *handler = function_name(profile->dictionary, holdup->handler);
	AUTO_FREE char *site = name_site(profile, doing);
	AUTO_FREE char *anchor = describe_unsaid_anchor(profile->dictionary, row.site);
	put_line(table, profile, &row);
	if (holdup->handler && strcmp(handler, site) != 0)
		phrase_add(&aside, "%sunder %s", *aside ? ", " : "", handler);
	else if (*anchor)
		phrase_add(&aside, "%s%s", *aside ? ", " : "", anchor);
	table_footnote(table, aside);
	note_waker(table, profile, holdup);
}

static void put_holdup(struct table *table, const struct profile *profile,
		       const struct holdup *holdup)
{
	put_activity(table, holdup->doing.state, holdup->doing.kind, true);
	if (holdup->is_queued) {
		put_queued(table, profile, holdup);
	} else if (holdup->is_unfollowed) {
		table_text(table, "activity", INK_FAINT, "unknown");
		table_name(table, "function", UNFOLLOWED);
	} else if (holdup->is_parked) {
		table_text(table, "activity", INK_BLUE, holdup->object ? "network" : "parked");
		table_name(table, "function",
			   holdup->object ? "awaiting a reply" : "no thread is on it");
		table_footnote(table, holdup->object
					      ? dictionary_text(profile->dictionary, holdup->object)
					      : "timers and promises are not followed");
	} else if (holdup->doing.state == STATE_RUNNABLE) {
		put_runnable(table, profile, holdup);
	} else {
		put_own(table, profile, holdup);
	}
}

static void print_calls(const struct screen *screen, const struct profile *profile,
			const struct request_group *group)
{
	array_each(peer, group->calls) {
		if (peer->usual_count < MANY_CALLS || peer->ns < SMALLEST_ROW * group->ns)
			continue;
		AUTO_FREE char *line = xasprintf(
			"%s%s calls%s to %s, %s each",
			group->count > 1 || peer->is_inferred ? "About " : "",
			figure_events(peer->usual_count).text, group->count > 1 ? " a request" : "",
			dictionary_text(profile->dictionary, peer->key),
			figure_time(peer->ns / peer->count).text);
		screen_indented(screen, INK_PLAIN, 2, line);
	}
}

static void put_share(struct table *table, double ns, double estimated_ns, double whole_ns)
{
	table_row(table);
	put_time(table, "seconds", &(struct times){ { ns }, estimated_ns }, whole_ns);
}

void print_group(const struct screen *screen, const struct handlers *handlers,
		 const struct request_group *group, size_t most_rows)
{
	static const struct layout layout = {
		.columns = { NUMBER_COLUMN("share", NULL), NUMBER_COLUMN("seconds", NULL),
			     WORD_COLUMN("activity", NULL), NAME_COLUMN("function", NULL),
			     DETAIL_COLUMN("location", NULL) },
		.notes_under = "function",
		.footnotes_beside = true,
	};
	AUTO_ARRAY struct holdup *holdups = list_holdups(group->path, handlers);
	struct table table = table_begin(AS_TEXT, screen, &layout, SIZE_MAX);
	double smallest_ns = SMALLEST_ROW * (group->ns - group->passed_over_ns);
	struct holdup rest = { 0 };
	size_t shown = 0;
	array_each(holdup, holdups) {
		if (most_rows == SIZE_MAX ||
		    (shown < most_rows && (shown < 1 || holdup->ns >= smallest_ns))) {
			put_share(&table, holdup->ns, holdup->estimated_ns, group->ns);
			put_holdup(&table, handlers->profile, holdup);
			shown++;
		} else {
			rest.ns += holdup->ns;
			rest.estimated_ns += holdup->estimated_ns;
		}
	}
	if (rest.ns >= smallest_ns / 2 && rest.ns > 0) {
		put_share(&table, rest.ns, rest.estimated_ns, group->ns);
		table_text(&table, "function", INK_FAINT, "(%zu more)", arrlenu(holdups) - shown);
	}
	if (group->passed_over_ns > 0) {
		put_share(&table, group->passed_over_ns, 0, group->ns);
		table_text(&table, "function", INK_FAINT, "(filtered out)");
	}
	table_end(&table);
	print_calls(screen, handlers->profile, group);
}

bool explain_goroutines(const struct screen *screen, const struct service *service)
{
	if (service->type != SERVICE_REQUESTS || !service->listed)
		return false;
	array_each(request, service->listed)
		if (!(*request)->is_of_goroutine)
			return false;
	screen_paragraph(
		screen, INK_FAINT,
		"No path follows a request's goroutine. The waits below are those of all.");
	return true;
}

void print_slow(const struct screen *screen, const struct service_study *study, size_t most_rows)
{
	const struct request_group *slow = &study->latencies.slow;
	struct figure over = figure_time(study->latencies.over_ns);
	const char *mark = slow->is_estimated ? "~" : "";
	fputc('\n', screen->out);
	if (slow->count <= 0) {
		screen_paragraph(screen, INK_PLAIN, "None took more than %s.", over.text);
		return;
	}
	screen_paragraph(screen, INK_PLAIN, "The %s%s %s%s took %s%s:", mark,
			 slow->count > 1 || *mark ? figure_events(slow->count).text : "one",
			 study->latencies.over_ns ? "over " : "with no answer",
			 study->latencies.over_ns ? over.text : "", mark,
			 figure_time(slow->ns).text);
	print_group(screen, &study->handlers, slow, most_rows);
}

static char *describe_holdup(const struct profile *profile, const struct holdup *holdup)
{
	const char *object = dictionary_text(profile->dictionary, holdup->object);
	AUTO_FREE char *name = holdup->is_queued ? name_queue(profile, holdup)
						 : name_site(profile, &holdup->doing);
	if (holdup->is_queued)
		return xasprintf("queued %s", name);
	if (holdup->is_unfollowed)
		return xstrdup(UNFOLLOWED);
	if (holdup->is_parked)
		return xasprintf("%s%s", *object ? "awaiting " : "parked", object);
	if (holdup->doing.state == STATE_RUNNABLE)
		return xstrdup("waiting for a CPU");
	return xasprintf("%s in %s", activity_of(&holdup->doing), name);
}

char *describe_group(const struct handlers *handlers, const struct request_group *group,
		     int columns)
{
	AUTO_ARRAY struct holdup *holdups = list_holdups(group->path, handlers);
	char *text = xstrdup("");
	for (size_t i = 0; i < MIN(arrlenu(holdups), MOST_PHRASES); i++) {
		AUTO_FREE char *what = describe_holdup(handlers->profile, &holdups[i]);
		AUTO_FREE char *phrase =
			xasprintf("%s%s %s", i ? ", " : "",
				  figure_percent(holdups[i].ns, group->ns).text, what);
		if (i && (holdups[i].ns < group->ns / 10 ||
			  (int)(strlen(text) + strlen(phrase)) > columns))
			break;
		phrase_add(&text, "%s", phrase);
	}
	return text;
}

char *describe_request(const struct service_study *study, const struct request *request,
		       int columns)
{
	AUTO(request_group_deinit) struct request_group alone;
	request_alone_init(&alone, study->tracer, request);
	return describe_group(&study->handlers, &alone, columns);
}
