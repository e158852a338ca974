#include "cli/read/requests.h"

#include "analysis/requests/selection.h"
#include "base/containers.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "render/reports/requests.h"

#define DEFAULT_ROWS 10

enum {
	OPTION_PORT = 0x100,
};

struct arguments {
	struct reading reading;
	uint16_t *ports;
};

static const struct argp_option options[] = {
	{ "port", OPTION_PORT, "N", 0, "Only requests at this port, and calls to it", 0 },
	{ "limit", READING_LIMIT, "N", 0, "At most N rows in a list; 0 for all", 0 },
	{ "json", READING_JSON, NULL, 0, "All of it, as JSON", 0 },
	{ 0 },
};

static const char help[] =
	"Show how long requests and calls took, and what the slow ones spent their time on. FILE "
	"is " DEFAULT_RECORDING " by default.\v"
	"--slower-than says which are slow. Without sockets or without root, a thread's busy "
	"stretches stand in for requests.\n\n"
	"Examples:\n"
	"  dwell requests                     Slow requests beside typical ones\n"
	"  dwell requests --slower-than 50ms --port 8000\n"
	"  dwell requests --request 710234    The path of one request\n"
	"  dwell export --format svg --slower-than 50ms -o slow.svg";

static uint16_t parse_port(const char *text)
{
	char *end;
	unsigned long port = strtoul(text, &end, 10);
	if (*end || !port || port > UINT16_MAX)
		fail_usage("--port: '%s' is not a number from 1 to 65535", text);
	return port;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;
	if (key != OPTION_PORT)
		return parse_reading_option(key, value, state, &arguments->reading);
	arrput(arguments->ports, parse_port(value));
	return 0;
}

static struct error *open_traffic(struct reading *reading, struct traffic *traffic)
{
	reading->is_detailed = reading->traces_requests = true;
	TRY(reading_open(reading));
	TRY(traffic_init(traffic, reading->profile));
	return check_request_ids(traffic);
}

struct error *explain_selected_requests(struct reading *reading)
{
	AUTO(traffic_deinit) struct traffic traffic = { 0 };
	TRY(open_traffic(reading, &traffic));
	AUTO_ARRAY const struct request **requests = list_selected_requests(&traffic);
	if (!requests)
		return error_new("no request matches the filter\n'dwell requests' shows how long "
				 "they took.");
	struct screen screen = screen_of(stdout);
	if (reading->json)
		render_selected_json(stdout, &traffic, requests);
	else
		render_selected_text(&screen, &traffic, requests, reading->limit);
	return finish_output(stdout, "standard output");
}

static struct error *show(struct arguments *arguments)
{
	struct reading *reading = &arguments->reading;
	AUTO(traffic_deinit) struct traffic traffic = { 0 };
	TRY(open_traffic(reading, &traffic));
	struct requests_choice choice = { arguments->ports, reading->limit };
	struct screen screen = screen_of(stdout);
	if (reading->json)
		render_requests_json(stdout, &traffic, &choice);
	else
		render_requests_text(&screen, &traffic, &choice);
	return finish_output(stdout, "standard output");
}

int requests_main(int argc, char **argv)
{
	struct arguments arguments = { .reading.limit = DEFAULT_ROWS };
	parse_reading_command(argc, argv, options, parse_option, help, &arguments);
	struct error *error = show(&arguments);
	reading_deinit(&arguments.reading);
	arrfree(arguments.ports);
	return error ? fail_with(EXIT_FAILURE, error) : EXIT_SUCCESS;
}
