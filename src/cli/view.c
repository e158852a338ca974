#include <string.h>

#include "base/cleanup.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/reading.h"
#include "render/web/view.h"

struct request {
	struct reading reading;
	const char *output;
};

static const struct argp_option options[] = {
	{ "output", 'o', "OUT.html", 0, "Write the page there, and open no browser", 0 },
	{ 0 },
};

static const char help[] = "Make one HTML file that needs no server and no network, and open it in "
			   "a browser. FILE is " DEFAULT_RECORDING " by default.\v"
			   "Examples:\n"
			   "  dwell view\n"
			   "  dwell view --last 30s -o bug-1234.html";

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &request->reading;
	else if (key == 'o')
		request->output = value;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static struct error *make_page(struct request *request)
{
	TRY(reading_open(&request->reading));
	const char *path = request->output ?: "dwell.html";
	AUTO_FCLOSE FILE *file = NULL;
	TRY(open_output(path, request->reading.path, &file));
	TRY(render_view(file, request->reading.profile));
	return finish_output(file, path);
}

int view_main(int argc, char **argv)
{
	struct request request = { 0 };
	parse_reading_command(argc, argv, options, parse_option, help, &request);
	struct error *error = make_page(&request);
	reading_deinit(&request.reading);
	return error ? fail_with(EXIT_FAILURE, error) : EXIT_SUCCESS;
}
