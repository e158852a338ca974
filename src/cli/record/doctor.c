#include "render/reports/doctor.h"
#include "capture/doctor/findings.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/read/reading.h"

enum {
	OPTION_JSON = 0x100,
};

static const struct argp_option options[] = {
	{ "json", OPTION_JSON, NULL, 0, "The same, as JSON", 0 },
	{ 0 },
};

static const char help[] =
	"Show what this machine lets this user profile, what each limit costs, and the command "
	"that lifts it. Nothing is changed.\v"
	"Examples:\n"
	"  dwell doctor           What this user may do\n"
	"  sudo dwell doctor      What root may do, as in a container";

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	if (key == ARGP_KEY_ARG)
		fail_usage("doctor takes no argument such as '%s'", value);
	if (key != OPTION_JSON)
		return ARGP_ERR_UNKNOWN;
	*(bool *)state->input = true;
	return 0;
}

int doctor_main(int argc, char **argv)
{
	const struct argp argp = { .options = options, .parser = parse_option, .doc = help };
	bool json = false;
	argp_err_exit_status = EXIT_USAGE;
	argp_parse(&argp, argc, argv, 0, NULL, &json);

	AUTO(checkup_deinit) struct checkup checkup;
	checkup_init(&checkup);
	struct screen screen = screen_of(stdout);
	if (json)
		render_checkup_json(stdout, &checkup);
	else
		render_checkup_text(&screen, &checkup);
	struct error *error = finish_output(stdout, "standard output");
	if (error)
		return fail_with(EXIT_FAILURE, error);
	return checkup.engine ? EXIT_SUCCESS : EXIT_FAILURE;
}
