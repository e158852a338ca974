#include "base/clock.h"
#include "base/containers.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/fleet/selection_options.h"
#include "cli/messages.h"
#include "cli/read/reading.h"
#include "cli/record/summary.h"
#include "fleet/pull.h"
#include "recording/output_file.h"

struct request {
	struct selection_options chosen;
	const char *output;
	uint32_t step_s;
	bool quiet;
};

enum {
	OPTION_STEP = 0x100,
};

static const struct argp_option options[] = {
	{ "output", 'o', "OUT", 0, "Where to save (dwell.rec); an existing file becomes OUT.old",
	  0 },
	{ "step", OPTION_STEP, "TIME", 0, "Keep each 10s, 1m... apart, to look at ranges later",
	  0 },
	{ "quiet", 'q', NULL, 0, "Print no summary", 0 },
	{ 0 },
};

static const char help[] =
	"Have ClickHouse add up a service's time, and write that as a recording for report, view, "
	"diff and export.\v"
	"Examples:\n"
	"  dwell fleet pull --service checkout --last 1h\n"
	"  dwell fleet pull --service checkout --label version=1.4 -o new.rec \\\n"
	"      --from 2026-03-01T22:00:00Z --to 2026-03-02T06:00:00Z";

static uint32_t parse_step(const char *text)
{
	uint64_t ns = parse_time_option("--step", text);
	if (!ns || ns % (BUCKET_SECONDS * NS_PER_S))
		fail_usage("--step takes a multiple of %d seconds, not '%s'", BUCKET_SECONDS, text);
	return MIN(ns / NS_PER_S, UINT32_MAX);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &request->chosen;
	else if (key == 'o')
		request->output = value;
	else if (key == OPTION_STEP)
		request->step_s = parse_step(value);
	else if (key == 'q')
		request->quiet = true;
	else if (key != ARGP_KEY_END)
		return ARGP_ERR_UNKNOWN;
	else if (!request->chosen.selection.service)
		fail_usage("pull needs a --service\n'dwell fleet list' shows them.");
	return 0;
}

static struct error *pull(const struct request *request)
{
	AUTO(server_deinit) struct server server;
	TRY(open_server(&server, &request->chosen.server));
	AUTO(output_file_deinit) struct output_file output;
	TRY(output_file_init(&output, request->output));
	TRY(pull_recording(&server, &request->chosen.selection, request->step_s, output.fd));
	TRY(output_file_place(&output));
	return request->quiet || output.is_device ? NULL
						  : print_summary(request->output, NULL, stderr);
}

int fleet_pull_main(int argc, char **argv)
{
	struct request request = { .output = DEFAULT_RECORDING };
	const struct argp_child children[] = { { .argp = &selection_argp }, { 0 } };
	const struct argp argp = { options, parse_option, "--service NAME", help, children,
				   NULL,    NULL };
	argp_err_exit_status = EXIT_USAGE;
	argp_parse(&argp, argc, argv, 0, NULL, &request);
	struct error *error = pull(&request);
	selection_deinit(&request.chosen.selection);
	return error ? fail_with(EXIT_FAILURE, error) : EXIT_SUCCESS;
}
