#include <math.h>
#include <string.h>

#include "base/containers.h"
#include "render/exports/firefox_parts.h"
#include "render/text/figures.h"
#include "render/text/phrases.h"

/* Long waits are cut into about so many samples in all, so that a range takes its part of one. */
#define MOST_STEPS 200000
#define SHORTEST_STEP_NS 1e6
/* The graph would paint a longer stretch without samples like its neighbours. */
#define SHORTEST_BLANK_NS 20e6

struct timed_sample {
	double time_ms, weight_ms;
	int64_t stack; /* -1 for a blank */
};

static int compare_samples(const void *left, const void *right)
{
	const struct timed_sample *a = left, *b = right;
	return COMPARE(a->time_ms, b->time_ms) ?: COMPARE(a->stack, b->stack);
}

/* The reader's graph changes colour halfway between samples, so a wait has one at each end. */
static void add_wait(struct timed_sample **samples, struct timed_sample whole, double length_ns,
		     double step_ns)
{
	size_t steps = ceil(length_ns / step_ns);
	double span_ms = (length_ns - 1) / 1e6; /* a range leaves out its end */
	for (size_t i = 0; i <= steps; i++) {
		struct timed_sample part = { whole.time_ms + span_ms * i / steps,
					     whole.weight_ms / steps / (i && i < steps ? 1 : 2),
					     whole.stack };
		arrput(*samples, part);
	}
}

static struct timed_sample *time_samples(struct firefox_tables *tables,
					 struct thread_samples samples)
{
	const struct profile *profile = tables->profile;
	double step_ns = MAX(times_total_ns(&profile->times) / MOST_STEPS, SHORTEST_STEP_NS);
	double last_ms = firefox_ms(profile, profile->window.to_ns - 1), covered_ms = -1;
	struct timed_sample *listed = NULL;
	for (const struct weighted_sample *sample = samples.first; sample != samples.end;
	     sample++) {
		struct timed_sample timed = { MIN(firefox_ms(profile, sample->start_ns), last_ms),
					      sample->ns / 1e6,
					      firefox_stack(tables, sample->share) };
		if (sample->type == SLICE_SPREAD) {
			timed.time_ms = MAX(firefox_ms(profile, sample->end_ns - 1), 0);
			arrput(listed, timed);
			continue;
		}
		if (covered_ms >= 0 && timed.time_ms - covered_ms > SHORTEST_BLANK_NS / 1e6) {
			arrput(listed, ((struct timed_sample){ covered_ms, 0, -1 }));
			arrput(listed, ((struct timed_sample){ timed.time_ms - 1e-3, 0, -1 }));
		}
		double length_ns = (double)sample->end_ns - sample->start_ns;
		bool is_wait = sample->type == SLICE_EXACT && length_ns > 0;
		if (is_wait)
			add_wait(&listed, timed, length_ns, MAX(step_ns, length_ns / MOST_STEPS));
		else
			arrput(listed, timed);
		covered_ms =
			MAX(covered_ms, timed.time_ms + (is_wait ? length_ns : sample->ns) / 1e6);
	}
	array_sort(listed, compare_samples);
	return listed;
}

static void print_samples(FILE *out, struct firefox_tables *tables, struct thread_samples samples)
{
	AUTO_ARRAY struct timed_sample *listed = time_samples(tables, samples);
	size_t count = arrlenu(listed);
	begin_table(out, ",", "samples", count);
	fputs(",\"weightType\":\"tracing-ms\"", out);
	PRINT_COLUMN(out, "time", count, "%.6f", listed[row].time_ms);
	PRINT_COLUMN(out, "weight", count, "%.7g", listed[row].weight_ms);
	PRINT_COLUMN(out, "stack", count, "%s",
		     listed[row].stack < 0 ? "null"
					   : figure_of("%u", (unsigned)listed[row].stack).text);
	fputc('}', out);
}

struct marker {
	const struct weighted_sample *sample;
	uint32_t activity, name, stack, object, operation, waker;
};

static struct marker mark_wait(struct firefox_tables *tables, const struct weighted_sample *sample)
{
	const struct dictionary *dictionary = tables->profile->dictionary;
	const struct situation *situation = &sample->share->situation;
	AUTO_FREE char *waker = describe_waker(&tables->profile->sites, &sample->waker);
	struct label **strings = &tables->strings;
	return (struct marker){
		.sample = sample,
		.activity = situation_activity(situation),
		.name = label_number(strings, activity_label(situation_activity(situation))),
		.stack = firefox_stack(tables, sample->share),
		.object = label_number(strings, dictionary_text(dictionary, situation->object)),
		.operation =
			label_number(strings, dictionary_text(dictionary, situation->operation)),
		.waker = label_number(strings, waker),
	};
}

static bool is_cut(const struct weighted_sample *sample)
{
	return sample->is_partial || sample->end_ns - sample->start_ns < sample->length_ns;
}

static struct figure field(const char *key, uint32_t string)
{
	return string ? figure_of(",\"%s\":%u", key, string) : (struct figure){ "" };
}

static void print_markers(FILE *out, struct firefox_tables *tables, struct thread_samples samples)
{
	const struct profile *profile = tables->profile;
	AUTO_ARRAY struct marker *markers = NULL;
	for (const struct weighted_sample *sample = samples.first; sample != samples.end; sample++)
		if (sample->type == SLICE_EXACT)
			arrput(markers, mark_wait(tables, sample));
	size_t count = arrlenu(markers);
	uint32_t partial =
		label_number(&tables->strings, "The recording or the range holds only this part.");
	begin_table(out, ",", "markers", count);
	PRINT_COLUMN(out, "name", count, "%u", markers[row].name);
	PRINT_COLUMN(out, "category", count, "%u", CATEGORY_OF(markers[row].activity));
	PRINT_COLUMN(out, "phase", count, "1"); /* an interval */
	PRINT_COLUMN(out, "startTime", count, "%.6f",
		     firefox_ms(profile, markers[row].sample->start_ns));
	PRINT_COLUMN(out, "endTime", count, "%.6f",
		     firefox_ms(profile, markers[row].sample->end_ns));
	PRINT_COLUMN(out, "data", count, "{\"type\":\"Wait\",\"cause\":{\"stack\":%u}%s%s%s%s}",
		     markers[row].stack, field("object", markers[row].object).text,
		     field("operation", markers[row].operation).text,
		     field("waker", markers[row].waker).text,
		     field("note", is_cut(markers[row].sample) ? partial : 0).text);
	fputc('}', out);
}

/* Ids repeat in a merged recording, and sums have none. Firefox too adds ".1" to one used again. */
static struct figure distinct_id(uint32_t id, uint32_t entry)
{
	return id ? figure_of("\"%u.%u\"", id, entry) : figure_of("\"none.%u\"", entry);
}

struct figure firefox_pid(const struct profile *profile, process_id id)
{
	const struct process *process = &profile->dictionary->processes[id];
	return process->member ? distinct_id(process->pid, id) : figure_of("\"%u\"", process->pid);
}

void print_firefox_thread(FILE *out, struct firefox_tables *tables,
			  const struct thread_profile *thread, struct thread_samples samples)
{
	const struct profile *profile = tables->profile;
	const struct process *process = thread_process(profile, thread->id);
	uint32_t tid = profile->dictionary->threads[thread->id].tid;
	fputs("\n{\"name\":", out);
	print_json_label(out, thread_name(profile, thread->id));
	fputs(",\"processName\":", out);
	AUTO_FREE char *program =
		name_on_host(profile, thread->id,
			     basename(dictionary_text(profile->dictionary, process->executable)));
	print_json_label(out, program);
	fprintf(out,
		",\"pid\":%s,\"tid\":%s,\"isMainThread\":%s,\"processType\":\"default\","
		"\"processStartupTime\":0,\"processShutdownTime\":null,\"pausedRanges\":[],"
		"\"showMarkersInTimeline\":true,\"registerTime\":%.6f,\"unregisterTime\":%.6f",
		firefox_pid(profile, profile->dictionary->threads[thread->id].process).text,
		(process->member ? distinct_id(tid, thread->id) : figure_of("%u", tid)).text,
		tid && tid == process->pid ? "true" : "false",
		firefox_ms(profile, thread->first_ns), firefox_ms(profile, thread->last_ns));
	print_samples(out, tables, samples);
	print_markers(out, tables, samples);
	fputc('}', out);
}
