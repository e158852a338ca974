#include "base/clock.h"
#include "base/containers.h"
#include "cli/commands.h"
#include "cli/fleet/push_options.h"
#include "cli/messages.h"
#include "fleet/rows.h"
#include "fleet/tables.h"
#include "render/text/figures.h"

struct request {
	struct push_options push;
	char **paths; /* stb_ds array */
	bool quiet;
};

static const struct argp_option options[] = {
	{ "quiet", 'q', NULL, 0, "Print only errors", 0 },
	{ 0 },
};

static const char help[] =
	"Send recordings to a ClickHouse server, as time by stack and latencies, in buckets of 10 "
	"seconds. "
	"Pushing one "
	"again never counts it twice. With no FILE, it sends only what waits in the spool.\v"
	"Examples:\n"
	"  export DWELL_SERVER=https://clickhouse.internal:8443\n"
	"  dwell push --service checkout --label version=1.4 dwell.rec\n\n"
	"Credentials come from DWELL_SERVER_USER, and DWELL_SERVER_PASSWORD or "
	"DWELL_SERVER_PASSWORD_FILE.";

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &request->push;
	else if (key == 'q')
		request->quiet = true;
	else if (key == ARGP_KEY_ARG)
		arrput(request->paths, value);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

/* The server takes such data without a word, and then drops it. */
static void warn_if_expired(const struct pusher *pusher)
{
	const uint64_t day_ns = SECONDS_A_DAY * NS_PER_S;
	int64_t age_days =
		(int64_t)(realtime_ns() / day_ns) - (int64_t)(pusher->oldest_ns / day_ns);
	if (!pusher->oldest_ns || age_days <= 1) /* the shortest retention */
		return;
	uint64_t days;
	AUTO_ERROR struct error *error = read_retention(&pusher->sender.server, &days);
	if (error)
		say("Some of this is %jd days old, and the server's retention cannot be read: %s",
		    (intmax_t)age_days, error->message);
	else if ((uint64_t)age_days > days)
		say("Some of this is %jd days old, and the server will drop what is older than "
		    "%s.\n"
		    "'dwell fleet init --retention' changes that.",
		    (intmax_t)age_days, figure_count(days, "day", "days").text);
}

static struct error *push(const struct request *request)
{
	AUTO(pusher_deinit) struct pusher pusher;
	TRY(open_pusher(&pusher, &request->push));
	AUTO_ARRAY struct spooled *waiting = spool_list(&pusher.sender.spool);
	array_each(path, request->paths)
		TRY(push_file(&pusher, *path));
	TRY(finish_pushing(&pusher, &request->push));
	warn_if_expired(&pusher);
	if (pusher.sender.held)
		say("warning: %s", pusher.sender.held->message);
	if (request->quiet)
		return NULL;
	if (request->paths)
		say("Pushed %s of %s to %s.",
		    figure_count(pusher.buckets, "bucket", "buckets").text, pusher.services,
		    pusher.sender.server.address);
	size_t sent = 0;
	array_each(batch, waiting)
		sent += batch->kind != BATCH_REQUESTS || !pusher.sender.held;
	if (sent || !request->paths)
		say("Sent %s from the spool.", figure_count(sent, "batch", "batches").text);
	return NULL;
}

int push_main(int argc, char **argv)
{
	struct request request = { 0 };
	const struct argp_child children[] = { { .argp = &push_argp }, { 0 } };
	const struct argp argp = { options, parse_option, "[FILE...]", help, children, NULL, NULL };
	argp_err_exit_status = EXIT_USAGE;
	argp_parse(&argp, argc, argv, 0, NULL, &request);
	struct error *error = push(&request);
	arrfree(request.paths);
	arrfree(request.push.labels.labels);
	return error ? fail_with(EXIT_FAILURE, error) : EXIT_SUCCESS;
}
