#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/read/browser.h"
#include "cli/read/reading.h"
#include "render/page/document.h"
#include "render/page/view.h"

struct request {
	struct reading reading;
	const char *output;
};

static const struct argp_option options[] = {
	{ "output", 'o', "OUT.html", 0, "Write the page there (- for stdout), and open no browser",
	  0 },
	{ 0 },
};

static const char help[] =
	"Make one HTML file that needs no server and no network, and open it in "
	"a browser. FILE is " DEFAULT_RECORDING " by default. Without -o, the page "
	"goes beside it: NAME.html for NAME.rec.\v"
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

/* Beside the recording: NAME.html for NAME.rec. */
static char *name_page(const char *recording_path)
{
	const char *dot = strrchr(basename(recording_path), '.');
	size_t length =
		strlen(recording_path) - (dot && strcmp(dot, ".rec") == 0 ? strlen(dot) : 0);
	return xasprintf("%.*s.html", (int)length, recording_path);
}

static struct error *check_replaceable(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT)
		return NULL;
	AUTO_FREE char *opening = document_opening("view.js");
	AUTO_FREE char *found = xcalloc(strlen(opening) + 1, 1);
	if (fd < 0 || pread(fd, found, strlen(opening), 0) < 0 || strcmp(found, opening) != 0)
		return error_new("%s exists, and is not known to be a page of 'dwell view'\n"
				 "Name the page with -o.",
				 path);
	return NULL;
}

static struct error *write_page(const struct reading *reading, const char *path)
{
	AUTO(output_deinit) struct output output;
	TRY(output_open(&output, path));
	TRY(render_view(output.stream, reading->profile));
	return output_finish(&output);
}

static struct error *show_page(const struct reading *reading)
{
	AUTO_FREE char *path = name_page(reading->path);
	TRY(check_replaceable(path));
	AUTO_ERROR struct error *error = write_page(reading, path);
	if (error)
		return error_new("%s\nName the page with -o.", error->message);
	AUTO_FREE char *whole_path = realpath(path, NULL);
	if (!whole_path)
		return error_errno(errno, "cannot find %s", path);
	say("the page is %s", whole_path);
	error = open_in_browser(whole_path);
	if (error)
		say("%s", error->message);
	return NULL;
}

static struct error *make_page(struct request *request)
{
	bool is_stdout = request->output && strcmp(request->output, "-") == 0;
	if (is_stdout && isatty(STDOUT_FILENO))
		return error_new("a page is not for a terminal\nRedirect it, or give -o a name.");
	TRY(reading_open(&request->reading));
	if (!request->output)
		return show_page(&request->reading);
	return write_page(&request->reading, is_stdout ? NULL : request->output);
}

int view_main(int argc, char **argv)
{
	struct request request = { .reading.is_detailed = true };
	parse_reading_command(argc, argv, options, parse_option, help, &request);
	struct error *error = make_page(&request);
	reading_deinit(&request.reading);
	return error ? fail_with(EXIT_FAILURE, error) : EXIT_SUCCESS;
}
