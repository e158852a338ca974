#include "cli/fleet/push_options.h"

#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "cli/choices.h"
#include "render/text/figures.h"

/* Longer than this, and a server counts as down. */
#define REQUEST_TIMEOUT_S 30

enum {
	OPTION_SERVICE = 0x410,
	OPTION_LABEL,
	OPTION_HOST,
	OPTION_SPOOL,
	OPTION_SPOOL_SIZE,
	OPTION_WAIT,
};

static const struct argp_option options_table[] = {
	{ "service", OPTION_SERVICE, "NAME", 0, "What to file it under (the program's name)", 0 },
	{ "label", OPTION_LABEL, "NAME=VALUE", 0, "Such as version=1.4; may be repeated", 0 },
	{ "host", OPTION_HOST, "NAME", 0, "Instead of the recorded host's name", 0 },
	{ "spool", OPTION_SPOOL, "DIR", 0, "Where batches wait while the server is down", 0 },
	{ "spool-size", OPTION_SPOOL_SIZE, "SIZE", 0, "Beyond this, the oldest are dropped (256M)",
	  0 },
	{ "wait", OPTION_WAIT, "TIME", 0, "How long to retry before dwell exits (10s)", 0 },
	{ 0 },
};

static void add_label(struct origin_labels *labels, struct label added)
{
	array_each(label, labels->labels)
		if (strcmp(label->name, added.name) == 0)
			fail_usage("the label '%s' is given twice", added.name);
	arrput(labels->labels, added);
}

static const char *parse_name(const char *option, const char *value)
{
	if (!*value)
		fail_usage("%s takes a name", option);
	return value;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct push_options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		*options =
			(struct push_options){ .spool_bytes = 256 << 20, .wait_ns = 10 * NS_PER_S };
		state->child_inputs[0] = &options->server;
		return 0;
	case OPTION_SERVICE:
		options->labels.service = parse_name("--service", value);
		break;
	case OPTION_LABEL:
		add_label(&options->labels, parse_label(value));
		break;
	case OPTION_HOST:
		options->labels.host = parse_name("--host", value);
		break;
	case OPTION_SPOOL:
		options->spool = parse_name("--spool", value);
		break;
	case OPTION_SPOOL_SIZE:
		options->spool_bytes =
			parse_amount("--spool-size", value, true, 4 << 10, UINT64_C(1) << 42);
		break;
	case OPTION_WAIT:
		options->wait_ns = parse_time_option("--wait", value);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	options->is_given = true;
	return 0;
}

const struct argp push_argp = { .options = options_table,
				.parser = parse_option,
				.children = (const struct argp_child[]){ { .argp = &server_argp },
									 { 0 } } };

struct error *open_pusher(struct pusher *pusher, const struct push_options *options)
{
	struct sender *sender = &pusher->sender;
	*pusher = (struct pusher){ .labels = options->labels };
	TRY(open_server(&sender->server, &options->server));
	sender->server.timeout_s = REQUEST_TIMEOUT_S;
	return spool_init(&sender->spool, options->spool, options->spool_bytes, &sender->server);
}

struct error *finish_pushing(struct pusher *pusher, const struct push_options *options)
{
	struct sender *sender = &pusher->sender;
	bool is_sent = sender_drain(sender, monotonic_ns() + options->wait_ns);
	AUTO_FREE char *loss =
		sender->spool.dropped
			? xasprintf("%s lost: the spool was full, or damaged",
				    figure_count(sender->spool.dropped, "batch was", "batches were")
					    .text)
			: NULL;
	if (is_sent)
		return loss ? error_new("%s", loss) : NULL;
	AUTO_ARRAY struct spooled *left = spool_list(&sender->spool);
	return error_new("%s\n%s in %s for the next push.%s%s", sender->failure->message,
			 figure_count(arrlenu(left), "batch waits", "batches wait").text,
			 sender->spool.folder, loss ? "\n" : "", loss ?: "");
}
