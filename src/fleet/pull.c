#include "fleet/pull.h"

#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "fleet/census.h"
#include "fleet/pulled.h"
#include "fleet/rows.h"
#include "fleet/tables.h"
#include "recording/writer.h"
#include "render/text/figures.h"

/* Less than this part of a host's time may be missing without a remark. */
#define SMALL_GAP 0.01

struct writing {
	struct pulled *pulled;
	const struct selection *selection;
	struct writer *writer;
	uint64_t epoch_ns; /* the time of day at which the recording's clock reads 0 */
};

struct member_plan {
	const struct pulled_host *host;
	const struct holding *holding;
	uint64_t start_ns, end_ns;
};

static string_id text_of(struct writing *writing, const char *text)
{
	return dictionary_add_string(&writing->pulled->dictionary, text);
}

/* Frees the text. */
static void write_note(struct writing *writing, char *text)
{
	AUTO_FREE char *owned = text;
	writer_add(writing->writer,
		   &(struct event){ EVENT_NOTE, .note = { text_of(writing, owned) } });
}

static void write_condition(struct writing *writing, const char *key, const char *value)
{
	struct condition condition = { .key = text_of(writing, key),
				       .value = text_of(writing, value) };
	writer_add(writing->writer, &(struct event){ EVENT_CONDITION, .condition = condition });
}

/* So that diff can say what a deploy changed. A label that had several values lists them. */
static void write_labels(struct writing *writing, const struct holding *holding)
{
	write_condition(writing, "service", holding->service);
	write_condition(writing, "engine", holding->engine);
	AUTO_FREE char *values = NULL;
	array_each(label, holding->labels) {
		bool goes_on = label > holding->labels && strcmp(label[-1].name, label->name) == 0;
		AUTO_FREE char *before = values, *key = xasprintf("label.%s", label->name);
		values =
			goes_on ? xasprintf("%s, %s", before, label->value) : xstrdup(label->value);
		write_condition(writing, key, values);
	}
}

static bool has_all_requests(const struct member_plan *plan)
{
	return plan->host->with_requests_ns &&
	       plan->host->with_requests_ns >= (1 - SMALL_GAP) * plan->holding->covered_ns;
}

static void remark_on_requests(struct writing *writing, const struct member_plan *plans)
{
	double covered_ns = 0, with_requests_ns = 0;
	bool lacks_some = false;
	array_each(plan, plans) {
		covered_ns += plan->holding->covered_ns;
		with_requests_ns += MIN(plan->host->with_requests_ns, plan->holding->covered_ns);
		lacks_some |= !has_all_requests(plan);
	}
	if (lacks_some && with_requests_ns > 0)
		write_note(
			writing,
			xasprintf("The server has the requests and calls of only %s of the hosts' "
				  "time, so their counts are short.",
				  figure_percent(with_requests_ns, covered_ns).text));
}

static void write_remarks(struct writing *writing, const struct member_plan *plans)
{
	double lived_ns = 0, missing_ns = 0;
	array_each(plan, plans) {
		double length_ns = plan->holding->to_ns - plan->holding->from_ns;
		lived_ns += length_ns;
		missing_ns += MAX(length_ns - plan->holding->covered_ns, 0);
	}
	write_note(writing, xstrdup("These are sums from a server. Threads of one name, program "
				    "and host are one row, "
				    "with no ids. There is no timeline, and there are no single "
				    "waits or single requests, and no wakers or counters."));
	remark_on_requests(writing, plans);
	if (missing_ns > SMALL_GAP * lived_ns)
		write_note(writing, xasprintf("The server has nothing for %s of the time between "
					      "each host's first data and its last.",
					      figure_percent(missing_ns, lived_ns).text));
	if (writing->pulled->stackless_ns > 0)
		write_note(
			writing,
			xasprintf("The server lacks the stacks for %s, which is shown as [lost].",
				  figure_time(writing->pulled->stackless_ns).text));
}

/* The server keeps no pids or tids. Made-up start times, which nothing shows, keep them distinct.
 */
static thread_id add_thread(struct writing *writing, string_id host,
			    const struct pulled_sum *pulled)
{
	struct dictionary *dictionary = &writing->pulled->dictionary;
	struct process process = { .start_ns = pulled->program,
				   .host = host,
				   .executable = pulled->program,
				   .argv = dictionary_add_word(
					   dictionary, 0,
					   dictionary_text(dictionary, pulled->program)) };
	struct thread thread = { .start_ns = pulled->thread,
				 .process = dictionary_add(dictionary, TABLE_PROCESS, &process),
				 .name = pulled->thread };
	return dictionary_add(dictionary, TABLE_THREAD, &thread);
}

/* From the time of day to the recording's clock, and to within the member's life. */
static void place_stretch(const struct writing *writing, const struct member_plan *plan,
			  uint64_t *start_ns, uint64_t *duration_ns)
{
	uint64_t to_ns = MIN(*start_ns + *duration_ns, plan->end_ns);
	uint64_t from_ns = MIN(MAX(*start_ns, plan->start_ns), plan->end_ns - 1);
	*start_ns = from_ns - writing->epoch_ns;
	*duration_ns = to_ns > from_ns ? to_ns - from_ns : 1;
}

static void write_member(struct writing *writing, const struct member_plan *plans, size_t index)
{
	const struct member_plan *plan = &plans[index];
	struct chunk chunk = { .start_ns = plan->start_ns - writing->epoch_ns,
			       .realtime_ns = plan->start_ns,
			       .host = text_of(writing, plan->holding->host),
			       .engine = text_of(writing, plan->holding->engine),
			       .version = text_of(writing, DWELL_VERSION),
			       .title = dictionary_add_word(&writing->pulled->dictionary, 0,
							    writing->selection->service),
			       .member = index + 1,
			       .capabilities = has_all_requests(plan) ? HAS_REQUESTS : 0 };
	writer_add(writing->writer, &(struct event){ EVENT_CHUNK, .chunk = chunk });
	write_remarks(writing, plans);
	write_labels(writing, plan->holding);
	array_each(pulled, plan->host->sums) {
		struct sum sum = pulled->sum;
		sum.thread = add_thread(writing, chunk.host, pulled);
		place_stretch(writing, plan, &sum.start_ns, &sum.duration_ns);
		writer_add(writing->writer, &(struct event){ EVENT_SUM, .sum = sum });
	}
	array_each(pulled, plan->host->bars) {
		struct request_count bar = *pulled;
		place_stretch(writing, plan, &bar.start_ns, &bar.duration_ns);
		writer_add(writing->writer,
			   &(struct event){ EVENT_REQUEST_COUNT, .request_count = bar });
	}
	struct checkpoint checkpoint = { .time_ns = plan->end_ns - writing->epoch_ns };
	writer_add(writing->writer, &(struct event){ EVENT_CHECKPOINT, .checkpoint = checkpoint });
	writer_add(writing->writer, &(struct event){ .type = EVENT_CLOSING });
}

static int compare_plans(const void *left, const void *right)
{
	const struct member_plan *a = left, *b = right;
	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->holding, b->holding);
}

/* The census comes second, so a host that only it has is one whose first push came in between. */
static struct member_plan *plan_members(struct pulled *pulled, const struct holding *holdings)
{
	struct member_plan *plans = NULL;
	array_each(holding, holdings) {
		const struct pulled_host *host = hmgetp_null(pulled->hosts, host_id(holding->host));
		if (host && holding->from_ns && holding->from_ns < holding->to_ns)
			arrput(plans, ((struct member_plan){ host, holding, holding->from_ns,
							     holding->to_ns }));
	}
	array_sort(plans, compare_plans);
	return plans;
}

struct error *pull_recording(const struct server *server, const struct selection *selection,
			     uint32_t step_s, int fd)
{
	TRY(check_tables(server));
	AUTO(pulled_deinit) struct pulled pulled;
	TRY(pulled_init(&pulled, server, selection, step_s));
	if (!hmlen(pulled.hosts))
		return error_new("%s has nothing of that service, time, host and labels\n'dwell "
				 "fleet list' shows what it has.",
				 server->address);
	AUTO(holdings_cleanup) struct holding *holdings = NULL;
	TRY(take_census(server, selection, &holdings));
	/* Last, since a host sends a bucket's requests after its times. */
	TRY(pulled_add_requests(&pulled, server, selection, step_s));
	AUTO_ARRAY struct member_plan *plans = plan_members(&pulled, holdings);
	if (!plans || arrlen(plans) < hmlen(pulled.hosts))
		return error_new("the data on %s changed while it was being read\nTry again.",
				 server->address);

	struct writing writing = { &pulled, selection, writer_create(fd, &pulled.dictionary),
				   plans->start_ns - MIN(plans->start_ns, NS_PER_S) };
	for (size_t i = 0; i < arrlenu(plans); i++)
		write_member(&writing, plans, i);
	struct error *error = writer_flush(writing.writer);
	writer_destroy(writing.writer);
	return error;
}
