#include <string.h>

#include "analysis/profile/counters.h"
#include "base/containers.h"
#include "render/exports/exports.h"
#include "render/exports/firefox_parts.h"

#define COUNTER_STEPS 500
#define SHORTEST_COUNTER_STEP_NS 10000000

/* The reader has a few colours, by name. These are the nearest to the page's. */
static const char *category_colour(unsigned activity)
{
	static const char *const colours[ACTIVITY_COUNT] = {
		[STATE_RUNNING] = "yellow",
		[STATE_RUNNABLE] = "red",
		[STATE_BLOCKED + KIND_NETWORK] = "blue",
		[STATE_BLOCKED + KIND_DISK] = "green",
		[STATE_BLOCKED + KIND_LOCK] = "magenta",
		[STATE_BLOCKED + KIND_CONDITION] = "purple",
		[STATE_BLOCKED + KIND_PIPE] = "lightblue",
		[STATE_BLOCKED + KIND_POLL] = "lightblue",
		[STATE_BLOCKED + KIND_PAGE_FAULT] = "lightgreen",
		[STATE_BLOCKED + KIND_TERMINAL] = "brown",
		[STATE_BLOCKED + KIND_GC] = "orange",
		[STATE_BLOCKED + KIND_MEMORY] = "purple",
	};
	return colours[activity] ?: "grey";
}

static void print_caveat_entries(FILE *out, const struct profile *profile)
{
	AUTO_FREE char *caveats = caveats_label(profile, UNBROKEN);
	if (!*caveats)
		return;
	fputs("{\"label\":\"Caveats\",\"entries\":[", out);
	unsigned count = 0;
	for (char *rest = caveats, *line; (line = strsep(&rest, "\n"));) {
		fprintf(out,
			"%s{\"label\":\"%u\",\"format\":\"string\",\"value\":", count ? "," : "",
			count + 1);
		print_json_label(out, line);
		fputc('}', out);
		count++;
	}
	fputs("]}", out);
}

static const char wait_schema[] =
	"{\"name\":\"Wait\",\"display\":[\"marker-chart\",\"marker-table\"],"
	"\"chartLabel\":\"{marker.data.object}\","
	"\"tableLabel\":\"{marker.data.operation} {marker.data.object}\",\"fields\":["
	"{\"key\":\"object\",\"label\":\"Object\",\"format\":\"unique-string\"},"
	"{\"key\":\"operation\",\"label\":\"Operation\",\"format\":\"unique-string\"},"
	"{\"key\":\"waker\",\"label\":\"Ended by\",\"format\":\"unique-string\"},"
	"{\"key\":\"note\",\"label\":\"Note\",\"format\":\"unique-string\"}]}";

static void print_meta(FILE *out, const struct profile *profile)
{
	const struct chunk *chunk = &profile->recording->first_chunk;
	AUTO_FREE char *headline = headline_label(profile);
	fputs("{\"version\":32,\"preprocessedProfileVersion\":60,\"processType\":0,\"stackwalk\":1,"
	      "\"interval\":1,\"symbolicated\":true,\"symbolicationNotSupported\":true,"
	      "\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,"
	      "\"keepProfileThreadOrder\":true,\"initialSelectedThreads\":[0],"
	      "\"importedFrom\":\"dwell " DWELL_VERSION "\",\"product\":",
	      out);
	print_json_label(out, headline);
	fprintf(out, ",\"startTime\":%.3f,\"profilingStartTime\":0,\"profilingEndTime\":%.6f",
		(chunk->realtime_ns + (profile->window.from_ns - chunk->start_ns)) / 1e6,
		profile_duration_ns(profile) / 1e6);
	fprintf(out, ",\n\"markerSchema\":[%s],\n\"extra\":[", wait_schema);
	print_caveat_entries(out, profile);
	fputs("],\n\"categories\":[{\"name\":\"mixed\",\"color\":\"grey\","
	      "\"subcategories\":[\"Other\"]}",
	      out);
	for (unsigned activity = 0; activity < ACTIVITY_COUNT; activity++)
		fprintf(out, ",{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
			activity_label(activity), category_colour(activity));
	fputs("]}", out);
}

/* One counter of one process. Each sample has what was gained since the one before. */
static void print_counter(FILE *out, const struct profile *profile, size_t thread,
			  const struct count_point *first, const struct count_point *end)
{
	AUTO_ARRAY struct gain {
		double time_ms, count;
	} *gains = NULL;
	uint32_t marks = 0;
	for (const struct count_point *point = first; point != end; point++) {
		if (point == first || point[-1].stretch.to_ns != point->stretch.from_ns)
			arrput(gains,
			       ((struct gain){ firefox_ms(profile, point->stretch.from_ns), 0 }));
		arrput(gains, ((struct gain){ firefox_ms(profile, point->stretch.to_ns - 1),
					      point->amount.value }));
		marks |= point->amount.marks;
	}
	AUTO_FREE char *name = xasprintf("%s%s%s", counter_name(profile->recording, first->counter),
					 marks & AMOUNT_SCALED ? " (scaled)" : "",
					 marks & AMOUNT_SHORT ? " (some went uncounted)" : "");
	fputs("\n{\"name\":", out);
	print_json_label(out, name);
	fprintf(out,
		",\"category\":\"Counter\",\"description\":\"Events of the process\","
		"\"pid\":%s,\"mainThreadIndex\":%zu",
		firefox_pid(profile, first->scope.process).text, thread);
	begin_table(out, ",", "samples", arrlenu(gains));
	PRINT_COLUMN(out, "time", arrlenu(gains), "%.6f", gains[row].time_ms);
	PRINT_COLUMN(out, "count", arrlenu(gains), "%.12g", gains[row].count);
	fputs("}}", out);
}

static void print_counters(FILE *out, const struct profile *profile,
			   const struct count_point *points)
{
	/* By process_id: one more than the index of its busiest thread, or 0. */
	AUTO_FREE size_t *hosts =
		xcalloc(dictionary_size(profile->dictionary, TABLE_PROCESS), sizeof *hosts);
	for (size_t i = arrlenu(profile->threads); i > 0; i--)
		hosts[profile->dictionary->threads[profile->threads[i - 1].id].process] = i;
	const char *comma = "";
	for (size_t from = 0, to = 0; from < arrlenu(points); from = to) {
		process_id process = points[from].scope.process;
		while (to < arrlenu(points) && points[to].scope.process == process &&
		       points[to].counter == points[from].counter)
			to++;
		if (!hosts[process])
			continue;
		fputs(comma, out);
		comma = ",";
		print_counter(out, profile, hosts[process] - 1, points + from, points + to);
	}
}

struct error *check_firefox(const struct profile *profile)
{
	if (!arrlen(profile->threads))
		return error_new("no time is selected, and the Firefox Profiler needs a thread\n"
				 "'dwell report' with the same filters says why.");
	return NULL;
}

struct error *render_firefox(FILE *out, const struct profile *profile)
{
	AUTO_ARRAY struct weighted_sample *samples = NULL;
	TRY(list_samples(profile, &samples, NULL));
	AUTO_ARRAY struct count_point *points = NULL;
	TRY(count_series(
		profile, SERIES_BY_PROCESS,
		MAX(profile_duration_ns(profile) / COUNTER_STEPS, SHORTEST_COUNTER_STEP_NS),
		&points));
	AUTO(firefox_tables_deinit) struct firefox_tables tables;
	firefox_tables_init(&tables, profile);

	fputs("{\"meta\":", out);
	print_meta(out, profile);
	fputs(",\n\"libs\":[],\"pages\":[],\"threads\":[", out);
	array_each(thread, profile->threads) {
		fputs(thread == profile->threads ? "" : ",", out);
		print_firefox_thread(out, &tables, thread,
				     find_thread_samples(samples, thread->id));
	}
	fputs("],\n\"counters\":[", out);
	print_counters(out, profile, points);
	fputs("],\n\"shared\":", out);
	print_firefox_tables(out, &tables);
	fputs("}\n", out);
	return NULL;
}
