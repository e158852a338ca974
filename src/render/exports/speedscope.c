#include <math.h>

#include "analysis/profile/profile.h"
#include "base/containers.h"
#include "render/exports/exports.h"
#include "render/exports/labels.h"
#include "render/text/figures.h"

/* The first frames name the activities. The functions follow, in the order of their use. */
struct speedscope {
	FILE *out;
	const struct profile *profile;
	uint32_t *frames;	/* by function_id; 0 if it has none yet */
	function_id *functions; /* stb_ds array */
};

/* Neighbours that would look the same, as one. */
struct run {
	call_id call;
	unsigned activity;
	double ns;
};

static void add_sample(struct run **runs, const struct weighted_sample *sample)
{
	struct run run = { sample->share->call, situation_activity(&sample->share->situation),
			   sample->ns };
	if (*runs && arrlast(*runs).call == run.call && arrlast(*runs).activity == run.activity)
		arrlast(*runs).ns += run.ns;
	else
		arrput(*runs, run);
}

static void print_stack(struct speedscope *scope, const struct run *run)
{
	AUTO_ARRAY function_id *functions = call_tree_list(&scope->profile->tree, run->call);
	array_each(function, functions) {
		if (!scope->frames[*function]) {
			scope->frames[*function] = ACTIVITY_COUNT + arrlen(scope->functions);
			arrput(scope->functions, *function);
		}
		fprintf(scope->out, function == functions ? "%u" : ",%u", scope->frames[*function]);
	}
	if (run->activity != STATE_RUNNING)
		fprintf(scope->out, ",%u", run->activity);
}

static void print_profile(struct speedscope *scope, const char *name, struct thread_samples samples)
{
	/* What has no moment of its own comes last. */
	AUTO_ARRAY struct run *runs = NULL;
	for (int is_spread = 0; is_spread <= 1; is_spread++)
		for (const struct weighted_sample *sample = samples.first; sample != samples.end;
		     sample++)
			if ((sample->type == SLICE_SPREAD) == is_spread)
				add_sample(&runs, sample);

	FILE *out = scope->out;
	fputs("\n{\"type\":\"sampled\",\"unit\":\"nanoseconds\",\"name\":", out);
	print_json_label(out, name);
	fputs(",\"samples\":[", out);
	array_each(run, runs) {
		fputs(run == runs ? "[" : ",[", out);
		print_stack(scope, run);
		fputc(']', out);
	}
	fputs("],\"weights\":[", out);
	double total_ns = 0;
	array_each(run, runs) {
		fprintf(out, run == runs ? "%.0f" : ",%.0f", round(run->ns));
		total_ns += round(run->ns);
	}
	fprintf(out, "],\"startValue\":0,\"endValue\":%.0f}", total_ns);
}

/* By function_id, for the caller to free. A name that is found in several files gets none. */
static string_id *find_files(const struct dictionary *dictionary)
{
	string_id *files = xcalloc(function_count(dictionary), sizeof *files);
	const struct frame *frames = dictionary->frames;
	size_t count = dictionary_size(dictionary, TABLE_FRAME);
	for (size_t i = 1; i < count; i++)
		files[frame_function(&frames[i])] = frames[i].file;
	for (size_t i = 1; i < count; i++)
		if (files[frame_function(&frames[i])] != frames[i].file)
			files[frame_function(&frames[i])] = 0;
	return files;
}

static void print_frames(const struct speedscope *scope)
{
	const struct dictionary *dictionary = scope->profile->dictionary;
	for (unsigned activity = 0; activity < ACTIVITY_COUNT; activity++)
		fprintf(scope->out, "%s{\"name\":\"[%s%s]\"}", activity ? "," : "",
			activity > STATE_BLOCKED ? "blocked: " : "", activity_label(activity));
	AUTO_FREE string_id *files = find_files(dictionary);
	array_each(function, scope->functions) {
		AUTO_FREE char *name = function_name(dictionary, *function);
		fputs(",\n{\"name\":", scope->out);
		print_json_label(scope->out, name);
		if (files[*function]) {
			fputs(",\"file\":", scope->out);
			print_json_label(scope->out, dictionary_text(dictionary, files[*function]));
		}
		fputc('}', scope->out);
	}
}

struct error *render_speedscope(FILE *out, const struct profile *profile)
{
	AUTO_ARRAY struct weighted_sample *samples = NULL;
	TRY(list_samples(profile, &samples, NULL));
	AUTO_FREE uint32_t *frames = xcalloc(function_count(profile->dictionary), sizeof *frames);
	struct speedscope scope = { .out = out, .profile = profile, .frames = frames };
	AUTO_FREE char *headline = headline_label(profile);

	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
	      "\"exporter\":\"dwell " DWELL_VERSION "\",\"activeProfileIndex\":0,\"name\":",
	      out);
	print_json_label(out, headline);
	fputs(",\"profiles\":[", out);
	array_each(thread, profile->threads) {
		uint32_t tid = profile->dictionary->threads[thread->id].tid;
		AUTO_FREE char *own = xasprintf("%s%s", thread_name(profile, thread->id),
						tid ? figure_of(" (tid %u)", tid).text : "");
		AUTO_FREE char *name = name_on_host(profile, thread->id, own);
		fputs(thread == profile->threads ? "" : ",", out);
		print_profile(&scope, name, find_thread_samples(samples, thread->id));
	}
	if (!arrlen(profile->threads)) /* speedscope needs one */
		print_profile(&scope, "No time is selected", (struct thread_samples){ 0 });
	fputs("],\n\"shared\":{\"frames\":[", out);
	print_frames(&scope);
	fputs("]}}\n", out);
	arrfree(scope.functions);
	return NULL;
}
