#include <argp.h>

#include "base/containers.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "recording/merge.h"
#include "recording/output_file.h"
#include "recording/recording.h"
#include "render/text/figures.h"

struct request {
	const char *output;
	char **paths; /* stb_ds array */
};

static const struct argp_option options[] = {
	{ "output", 'o', "OUT", 0, "Where to save; an existing file becomes OUT.old", 0 },
	{ 0 },
};

static const char help[] =
	"Join recordings from many runs or hosts into one, which every command reads.\v"
	"Examples:\n"
	"  dwell merge -o tonight.rec web1.rec web2.rec web3.rec\n"
	"  dwell report --host web2 tonight.rec\n"
	"  dwell diff yesterday.rec tonight.rec     Each that was merged is a run";

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	if (key == 'o')
		request->output = value;
	else if (key == ARGP_KEY_ARG)
		arrput(request->paths, value);
	else if (key != ARGP_KEY_END)
		return ARGP_ERR_UNKNOWN;
	else if (!request->output || !request->paths)
		fail_usage("merge needs %s", request->paths ? "a name for the result, with -o"
							    : "the recordings to join");
	return 0;
}

static struct error *announce(const char *path)
{
	AUTO(recording_cleanup) struct recording *merged = NULL;
	TRY(recording_open(path, &merged));
	say("Merged %s into %s (%s).%s",
	    figure_count(arrlenu(merged->members), "recording", "recordings").text, path,
	    figure_bytes(merged->file_bytes).text,
	    merged->complete ? "" : "\nIt is incomplete, as some of them are.");
	return NULL;
}

static struct error *merge(const struct request *request)
{
	AUTO(output_file_deinit) struct output_file output;
	TRY(output_file_init(&output, request->output));
	TRY(merge_recordings(request->paths, arrlenu(request->paths), output.fd));
	TRY(output_file_place(&output));
	return output.is_device ? NULL : announce(request->output);
}

int merge_main(int argc, char **argv)
{
	struct request request = { 0 };
	const struct argp argp = {
		options, parse_option, "-o OUT FILE...", help, NULL, NULL, NULL
	};
	argp_err_exit_status = EXIT_USAGE;
	argp_parse(&argp, argc, argv, 0, NULL, &request);
	struct error *error = merge(&request);
	arrfree(request.paths);
	return error ? fail_with(EXIT_FAILURE, error) : EXIT_SUCCESS;
}
