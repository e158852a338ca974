#include "base/cleanup.h"
#include "cli/commands.h"
#include "cli/fleet/selection_options.h"
#include "cli/messages.h"
#include "cli/read/reading.h"
#include "fleet/listing.h"
#include "fleet/tables.h"

struct request {
	struct selection_options chosen;
	bool json;
};

enum {
	OPTION_JSON = 0x100,
};

static const struct argp_option options[] = {
	{ "json", OPTION_JSON, NULL, 0, "Print every host, as JSON", 0 },
	{ 0 },
};

static const char help[] =
	"Show the services on a ClickHouse server, with their hosts, times and labels.\v"
	"Examples:\n"
	"  dwell fleet list --last 1d\n"
	"  dwell fleet list --service checkout      Every host of it";

static error_t parse_option(int key, char *value __attribute__((unused)), struct argp_state *state)
{
	struct request *request = state->input;
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &request->chosen;
	else if (key == OPTION_JSON)
		request->json = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static struct error *list(const struct request *request)
{
	const struct selection *selection = &request->chosen.selection;
	AUTO(server_deinit) struct server server;
	TRY(open_server(&server, &request->chosen.server));
	TRY(check_tables(&server));
	AUTO(holdings_cleanup) struct holding *holdings = NULL;
	TRY(take_census(&server, selection, &holdings));
	struct screen screen = screen_of(stdout);
	if (request->json)
		render_listing_json(stdout, holdings);
	else if (holdings)
		render_listing_text(&screen, holdings, selection->service);
	else
		say("%s has nothing that matches", server.address);
	return finish_output(stdout, "standard output");
}

int fleet_list_main(int argc, char **argv)
{
	struct request request = { 0 };
	const struct argp_child children[] = { { .argp = &selection_argp }, { 0 } };
	const struct argp argp = { options, parse_option, NULL, help, children, NULL, NULL };
	argp_err_exit_status = EXIT_USAGE;
	argp_parse(&argp, argc, argv, 0, NULL, &request);
	struct error *error = list(&request);
	selection_deinit(&request.chosen.selection);
	return error ? fail_with(EXIT_FAILURE, error) : EXIT_SUCCESS;
}
