#include "cli/fleet/server_options.h"

#include <fnmatch.h>
#include <string.h>

#include "cli/choices.h"
#include "cli/messages.h"

enum {
	OPTION_SERVER = 0x400,
	OPTION_DATABASE,
};

static const struct argp_option options_table[] = {
	{ "server", OPTION_SERVER, "URL", 0, "ClickHouse's HTTP interface; else $DWELL_SERVER", 0 },
	{ "database", OPTION_DATABASE, "NAME", 0, "Where dwell's tables are (dwell)", 0 },
	{ 0 },
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct server_options *options = state->input;
	if (key == ARGP_KEY_INIT)
		*options = (struct server_options){ .database = "dwell" };
	else if (key == OPTION_SERVER)
		options->address = value;
	else if (key == OPTION_DATABASE)
		options->database = value;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

const struct argp server_argp = { .options = options_table, .parser = parse_option };

struct error *open_server(struct server *server, const struct server_options *options)
{
	TRY(server_init(server, options->address, options->database));
	const char *safe = "@(https://*|http://@(localhost|127.+([0-9.])|\\[::1\\])?([:/]*))";
	if (server->credentials && fnmatch(safe, server->address, FNM_EXTMATCH | FNM_CASEFOLD) != 0)
		say("warning: with http://, the password travels unencrypted");
	return NULL;
}

struct label parse_label(char *text)
{
	char *equals = strchr(text, '=');
	if (!equals || equals == text)
		fail_usage("--label takes NAME=VALUE, not '%s'", text);
	*equals = '\0';
	return (struct label){ text, equals + 1 };
}
