#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "recording/output_file.h"
#include "render/folded.h"
#include "render/perfsuite.h"

/* What a format is made from. */
struct source {
	const struct profile *profile;
	const struct attribution *attribution; /* under --event; else NULL */
};

static struct error *export_folded(FILE *out, const struct source *source)
{
	if (source->attribution)
		render_event_folded(out, source->attribution);
	else
		render_folded(out, source->profile);
	return NULL;
}

static struct error *export_perfsuite(FILE *out, const struct source *source)
{
	if (!source->profile->recording->counters)
		say("warning: the recording has no counters\nRecord with -e EVENT or --counters "
		    "FILE.xml.");
	return render_perfsuite(out, source->profile);
}

static const struct format {
	const char *name;
	struct error *(*render)(FILE *out, const struct source *source);
	/* If there is one, it may refuse the profile before the output is opened and emptied. */
	struct error *(*check)(const struct profile *profile);
	bool takes_event;
} formats[] = {
	{ "folded", export_folded, .takes_event = true },
	{ "perfsuite", export_perfsuite, .check = check_perfsuite },
};

struct request {
	struct reading reading;
	const struct format *format;
	const char *output, *event;
};

enum {
	OPTION_FORMAT = 0x100,
	OPTION_EVENT,
};

static const struct argp_option options[] = {
	{ "format", OPTION_FORMAT, "FORMAT", 0,
	  "folded: a line for each stack, with its microseconds, for flame graph tools; perfsuite: "
	  "each process's counters, as XML",
	  0 },
	{ "event", OPTION_EVENT, "NAME", 0,
	  "Weigh stacks by the event of 'record --sample-on', not by time", 0 },
	{ "output", 'o', "OUT", 0, "Write to OUT instead of standard output", 0 },
	{ 0 },
};

static const char help[] =
	"Write a recording in another tool's format. FILE is " DEFAULT_RECORDING " by default.\v"
	"Examples:\n"
	"  dwell export --format folded | flamegraph.pl > wall.svg\n"
	"  dwell export --format folded --state blocked -o waits.folded old.rec\n"
	"  dwell export --format folded --event page-faults -o faults.folded\n"
	"  dwell export --format perfsuite -o counts.xml";

static const struct format *parse_format(const char *word)
{
	const char *names[COUNT_OF(formats)];
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		names[i] = formats[i].name;
	return &formats[parse_choice("--format", word, names, COUNT_OF(formats))];
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->reading;
		return 0;
	case OPTION_FORMAT:
		request->format = parse_format(value);
		return 0;
	case OPTION_EVENT:
		request->event = value;
		return 0;
	case 'o':
		request->output = strcmp(value, "-") == 0 ? NULL : value;
		return 0;
	case ARGP_KEY_END:
		if (!request->format)
			fail_usage("export needs a format\nTry --format %s.", formats[0].name);
		if (request->event && !request->format->takes_event)
			fail_usage("--format %s does not take --event", request->format->name);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static bool is_same_file(const char *one, const char *other)
{
	struct stat a, b;
	return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

/* These are symbolic links, but nobody can have planted them. */
static bool is_descriptor_path(const char *path)
{
	return fnmatch("/@(dev/stdout|dev/stderr|dev/fd/+([0-9])|proc/self/fd/+([0-9]))", path,
		       FNM_EXTMATCH) == 0;
}

/* An export holds what its recording does, so it is as private. */
static struct error *open_output(const struct request *request, FILE **result)
{
	const char *path = request->output;
	if (is_same_file(path, request->reading.path))
		return error_new("%s is the recording itself\nGive -o another name.", path);
	int flags = O_WRONLY | O_NOCTTY | O_CLOEXEC;
	AUTO_CLOSE int fd = open(path, flags | O_CREAT | O_EXCL, 0600);
	if (fd >= 0)
		give_to_sudo_user(fd);
	else if (errno == EEXIST)
		fd = open(path, flags | O_TRUNC | (is_descriptor_path(path) ? 0 : O_NOFOLLOW));
	if (fd < 0 && errno == ELOOP)
		return error_new("%s is a symbolic link\nGive -o the file's own name.", path);
	*result = fd < 0 ? NULL : fdopen(fd, "w");
	if (!*result)
		return error_errno(errno, "cannot write to %s", path);
	take_fd(&fd);
	return NULL;
}

static struct error *export_recording(struct request *request)
{
	TRY(reading_open(&request->reading));
	struct source source = { .profile = request->reading.profile };
	AUTO(attribution_deinit) struct attribution attribution = { 0 };
	if (request->event) {
		counter_id counter;
		TRY(find_sampled_counter(source.profile, request->event, &counter));
		attribution_init(&attribution, source.profile, counter);
		source.attribution = &attribution;
	}
	if (request->format->check)
		TRY(request->format->check(source.profile));
	AUTO_FCLOSE FILE *file = NULL;
	if (request->output)
		TRY(open_output(request, &file));
	TRY(request->format->render(file ?: stdout, &source));
	return finish_output(file ?: stdout, request->output ?: "standard output");
}

int export_main(int argc, char **argv)
{
	struct request request = { 0 };
	parse_reading_command(argc, argv, options, parse_option, help, &request);
	struct error *error = export_recording(&request);
	reading_deinit(&request.reading);
	return error ? fail_with(EXIT_FAILURE, error) : EXIT_SUCCESS;
}
