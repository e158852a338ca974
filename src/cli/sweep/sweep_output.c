#include "cli/sweep/sweep_output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/read/reading.h"
#include "cli/record/summary.h"
#include "experiment/results.h"
#include "render/page/sweep_page.h"
#include "render/reports/sweep.h"
#include "render/table/json.h"

static const char *const file_names[EXPORT_COUNT] = { "results.json", "results.csv", "results.md",
						      "index.html" };

static bool is_stdout(const char *path)
{
	return path && strcmp(path, "-") == 0;
}

struct error *claim_outputs(const struct sweep_options *options)
{
	AUTO_CLOSE int folder = -1;
	TRY(open_output_folder(options->plan.folder, &folder));
	for (int format = 0; format < EXPORT_COUNT; format++)
		if (options->exports[format] && !is_stdout(options->exports[format]))
			TRY(output_check(options->exports[format]));
	/* Another sweep may have found it empty too. */
	AUTO_CLOSE int claim = openat(folder, file_names[EXPORT_JSON],
				      O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return claim < 0 ? error_errno(errno, "cannot write to %s", options->plan.folder) : NULL;
}

static void render(FILE *out, enum export_format format, json_t *results)
{
	if (format == EXPORT_PAGE) {
		render_sweep_page(out, results);
	} else if (format == EXPORT_CSV) {
		render_sweep_csv(out, results);
	} else if (format == EXPORT_MARKDOWN) {
		render_sweep_markdown(out, results);
	} else {
		json_print(out, results);
	}
}

static struct error *export(const char *path, enum export_format format, json_t *results)
{
	AUTO(output_deinit) struct output output;
	TRY(output_open(&output, is_stdout(path) ? NULL : path));
	render(output.stream, format, results);
	return output_finish(&output);
}

struct error *save_results(const struct plan *plan, json_t *results)
{
	results_summarize(results);
	AUTO_FREE char *path = plan_path(plan, "", file_names[EXPORT_JSON]);
	return export(path, EXPORT_JSON, results);
}

static char *path_argument(const struct plan *plan, const char *cell, const char *file)
{
	AUTO_FREE char *path = plan_path(plan, cell, file);
	return recording_argument(path);
}

/* Compares the fastest cell with the slowest, or else shows a run. NULL if no run is good. */
static char *suggest_command(const struct plan *plan, const json_t *results)
{
	const char *fastest = NULL, *slowest = NULL, *recording = NULL;
	double most = 1;
	size_t index, number;
	json_t *cell, *run;
	json_array_foreach(json_object_get(results, "cells"), index, cell)
	{
		double relative = json_number_value(json_object_get(cell, "relative"));
		if (relative == 1 && !fastest) {
			fastest = plan->cells[index].name;
		} else if (relative >= most) {
			slowest = plan->cells[index].name;
			most = relative;
		}
		json_array_foreach(json_object_get(cell, "runs"), number,
				   run) if (!recording &&
					    json_is_null(json_object_get(run, "failed")))
			recording = json_string_value(json_object_get(run, "path"));
	}
	if (!fastest || !recording)
		return NULL;
	AUTO_FREE char *first = path_argument(plan, slowest ? fastest : recording, "");
	AUTO_FREE char *second = slowest ? path_argument(plan, slowest, "") : xstrdup("");
	return xasprintf("dwell %s%s%s", slowest ? "diff" : "report", first, second);
}

static struct error *print_table(FILE *out, const struct plan *plan, const json_t *results)
{
	struct screen screen = screen_of(out);
	render_sweep_text(&screen, results);
	fputc('\n', out);
	AUTO_FREE char *page = plan_path(plan, "", file_names[EXPORT_PAGE]);
	screen_paragraph(&screen, INK_PLAIN, "Saved to %s, with plots in %s.", plan->folder, page);
	AUTO_FREE char *command = suggest_command(plan, results);
	AUTO_FREE char *printable = command ? text_printable(command) : NULL;
	if (printable) /* on one line, to be copied */
		fprintf(out, "Next: %s\n", printable);
	return finish_output(out, "standard output");
}

static void keep_first(struct error **first, struct error *error)
{
	if (*first)
		error_destroy(error);
	else
		*first = error;
}

struct error *publish_results(const struct sweep_options *options, json_t *results)
{
	results_summarize(results);
	struct error *error = NULL;
	FILE *out = stdout;
	for (int format = 0; format < EXPORT_COUNT; format++) {
		AUTO_FREE char *path = plan_path(&options->plan, "", file_names[format]);
		keep_first(&error, export(path, format, results));
		if (options->exports[format])
			keep_first(&error, export(options->exports[format], format, results));
		out = is_stdout(options->exports[format]) ? stderr : out;
	}
	if (!options->quiet)
		keep_first(&error, print_table(out, &options->plan, results));
	return error;
}
