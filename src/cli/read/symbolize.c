#include "cli/read/symbolize.h"

#include "base/containers.h"
#include "base/text.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/read/reading.h"
#include "recorder/late_names.h"

enum {
	OPTION_DEBUG_DIR = 0x100,
	OPTION_PERF_MAP,
};

static const struct argp_option options[] = {
	{ "debug-dir", OPTION_DEBUG_DIR, "DIR", 0,
	  "Also look in DIR: a tree like /usr/lib/debug, or a folder of debug files or unstripped "
	  "binaries. May be repeated",
	  0 },
	{ "perf-map", OPTION_PERF_MAP, "MAP", 0,
	  "Name generated code from this perf-PID.map, as if it had held all along. May be "
	  "repeated",
	  0 },
	{ "output", 'o', "OUT", 0, "Write to OUT instead of replacing FILE", 0 },
	{ 0 },
};

static const char help[] =
	"Fill in names, source lines and inlined calls from debug files. FILE is " DEFAULT_RECORDING
	" by default.\v"
	"Debug files are found by build id: in /usr/lib/debug, at the recorded paths, and on the "
	"servers in DEBUGINFOD_URLS.\n\n"
	"Examples:\n"
	"  dwell symbolize --debug-dir build/unstripped\n"
	"  dwell symbolize --perf-map /tmp/perf-4242.map -o named.rec";

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct late_names_options *request = state->input;
	switch (key) {
	case OPTION_DEBUG_DIR:
		arrput(request->debug_folders, value);
		return 0;
	case OPTION_PERF_MAP:
		arrput(request->perf_maps, value);
		return 0;
	case 'o':
		request->output = value;
		return 0;
	case ARGP_KEY_ARG:
		if (state->arg_num)
			fail_usage("symbolize takes one recording");
		request->path = value;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void pass_on(const char *text)
{
	say("%s", text);
}

static void print_result(const struct late_names *result)
{
	printf("Named %zu frame%s, and found source lines for %zu more.\n", result->named,
	       result->named == 1 ? "" : "s", result->located);
	if (result->lacking)
		puts("\nStill without debug files:");
	array_each(module, result->lacking) {
		AUTO_FREE char *path = text_printable(module->path);
		AUTO_FREE char *build_id = text_printable(module->build_id);
		printf("  %s\n    %zu unnamed, %s%s\n", path, module->unnamed,
		       *build_id ? "build id " : "no build id", build_id);
	}
}

void name_from_finished_jitdumps(const char *recording_path, uint64_t max_bytes)
{
	struct late_names_options request = { .path = recording_path,
					      .generated_code_only = true,
					      .max_bytes = max_bytes,
					      .note = pass_on };
	AUTO(late_names_deinit) struct late_names result;
	struct error *error = add_late_names(&request, &result);
	if (error)
		fail_with(0, error);
}

int symbolize_main(int argc, char **argv)
{
	const struct argp argp = {
		.options = options, .parser = parse_option, .args_doc = "[FILE]", .doc = help
	};
	struct late_names_options request = { .path = DEFAULT_RECORDING, .note = pass_on };
	argp_err_exit_status = EXIT_USAGE;
	argp_parse(&argp, argc, argv, 0, NULL, &request);
	AUTO(late_names_deinit) struct late_names result;
	struct error *error = add_late_names(&request, &result);
	arrfree(request.debug_folders);
	arrfree(request.perf_maps);
	if (!error)
		print_result(&result);
	error = error ?: finish_output(stdout, "standard output");
	return error ? fail_with(EXIT_FAILURE, error) : EXIT_SUCCESS;
}
