#include "cli/sweep/sweep_options.h"

#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"

enum {
	OPTION_SEED = 256,
	OPTION_UNTIL_LOAD_EXITS,
	OPTION_SHOW_OUTPUT,
	OPTION_EXPORT,				    /* plus an enum export_format */
	OPTION_TEXT = OPTION_EXPORT + EXPORT_COUNT, /* plus an enum sweep_text */
};

static const struct argp_option options_table[] = {
	{ .doc = "Runs:" },
	{ "output", 'o', "DIR", 0, "A new or empty folder for the recordings and tables", 0 },
	{ "runs", 'r', "N", 0, "Runs of each cell (10)", 0 },
	{ "warmup", 'w', "N", 0, "Runs of each cell before those that count (0)", 0 },
	{ "seed", OPTION_SEED, "N", 0, "Repeat the order of an earlier sweep", 0 },
	{ "timeout", OPTION_TEXT + TEXT_TIMEOUT, "TIME", 0, "Fail a run that takes longer", 0 },
	{ "grace", OPTION_TEXT + TEXT_GRACE, "TIME", 0, "From SIGTERM to SIGKILL after a run (5s)",
	  0 },
	{ "stdin", OPTION_TEXT + TEXT_STDIN, "WHAT", 0,
	  "null (the default), terminal (an idle one) or a file", 0 },
	{ "input", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN, NULL, 0 },
	{ "ignore-failure", 'i', NULL, 0, "Count a run whatever its exit status", 0 },
	{ .doc = "Parameters, which are crossed, and replace {NAME} in CMD and options:" },
	{ "parameter-list", 'L', "NAME A,B,...", 0, "Each of these values", 0 },
	{ "parameter-scan", 'P', "NAME MIN MAX", 0, "Each number in this range", 0 },
	{ "parameter-step-size", 'D', "STEP", 0, "The step of the -P before it (1)", 0 },
	{ .doc = "Hooks, which are shell commands:" },
	{ "setup", 's', "HOOK", 0, "Before the runs, and again if its {NAME} changes", 0 },
	{ "prepare", OPTION_TEXT + HOOK_PREPARE, "HOOK", 0, "Before each run", 0 },
	{ "cleanup", 'c', "HOOK", 0, "After the runs of each --setup", 0 },
	{ .doc = "Load, which is not recorded:" },
	{ "load", OPTION_TEXT + HOOK_LOAD, "HOOK", 0, "A generator; it gets $DWELL_LOAD_INDEX", 0 },
	{ "load-count", OPTION_TEXT + TEXT_LOAD_COUNT, "N", 0, "Generators for each run (1)", 0 },
	{ "load-session", OPTION_TEXT + TEXT_LOAD_SESSION, "WHICH", 0,
	  "same (CMD's), new (one each; the default) or other (one for all)", 0 },
	{ "ready", OPTION_TEXT + HOOK_READY, "HOOK", 0, "The load starts once this succeeds", 0 },
	{ "ready-timeout", OPTION_TEXT + TEXT_READY_TIMEOUT, "TIME", 0,
	  "How long to keep trying --ready (60s)", 0 },
	{ "until-load-exits", OPTION_UNTIL_LOAD_EXITS, NULL, 0,
	  "End the run, and CMD, with the last generator", 0 },
	{ .doc = "Output:" },
	{ "export-json", OPTION_EXPORT + EXPORT_JSON, "FILE", 0, "A copy of DIR/results.json", 0 },
	{ "export-csv", OPTION_EXPORT + EXPORT_CSV, "FILE", 0, "A copy of DIR/results.csv", 0 },
	{ "export-markdown", OPTION_EXPORT + EXPORT_MARKDOWN, "FILE", 0, "A copy of DIR/results.md",
	  0 },
	{ "show-output", OPTION_SHOW_OUTPUT, NULL, 0, "Show what CMD and hooks print; keep no logs",
	  0 },
	{ "quiet", 'q', NULL, 0, "Print only failures and warnings", 0 },
	{ 0 },
};

static const char help[] =
	"Record a command again and again, across settings, in a random order. The options of "
	"`dwell record` work too, such as -e, -F, -d, -p and --engine; but not --detach, --keep or "
	"--max-size."
	"\v"
	"Examples:\n"
	"  dwell sweep -o out -L mode split,queue -- ./pool {mode}\n"
	"  dwell sweep -o out -P jobs 1 8 --prepare 'make clean' -- make -j{jobs}\n"
	"  dwell sweep -o out -L in null,terminal --stdin {in} -- ./console\n"
	"  dwell sweep -o out -L clients 1,50 --ready 'redis-cli ping' \\\n"
	"      --load 'redis-benchmark -c {clients}' --until-load-exits -- redis-server\n\n"
	"The exit status is 0 if every run succeeded, 1 if not, 2 for wrong usage, and 128+N if "
	"signal N interrupted the sweep.";

struct parsing {
	struct sweep_options *options;
	struct axis {
		const char *name, *list, *least, *most, *step;
	} * axes;
	const char *step; /* from before any -P */
};

static const char *next_word(struct argp_state *state, const char *usage)
{
	if (state->next >= state->argc || strcmp(state->argv[state->next], "--") == 0)
		fail_usage("%s", usage);
	return state->argv[state->next++];
}

static void add_axis(struct parsing *parsing, int key, const char *name, struct argp_state *state)
{
	const char *usage = key == 'L' ? "-L takes a name and a list, as in -L mode split,queue"
				       : "-P takes a name and two numbers, as in -P threads 1 8";
	struct axis axis = { .name = name };
	if (key == 'L') {
		axis.list = next_word(state, usage);
	} else {
		axis.least = next_word(state, usage);
		axis.most = next_word(state, usage);
	}
	arrput(parsing->axes, axis);
}

static void set_step(struct parsing *parsing, const char *step)
{
	const char **place = &parsing->step;
	array_each(axis, parsing->axes)
		place = axis->list ? place : &axis->step;
	*place = step;
}

/* A second hook would silently take the place of the first. */
static error_t set_text(struct sweep_options *options, int text, const char *value)
{
	static const char *const hooks[HOOK_COUNT] = { "setup", "prepare", "ready", "load",
						       "cleanup" };
	if (text < HOOK_COUNT && options->texts[text])
		fail_usage("--%s is given twice\nJoin the commands, or vary one with {NAME}.",
			   hooks[text]);
	options->texts[text] = value;
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct parsing *parsing = state->input;
	struct sweep_options *options = parsing->options;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->passed;
		return 0;
	case 'o':
		for (size_t end = strlen(value); end > 1 && value[end - 1] == '/';)
			value[--end] = '\0';
		options->plan.folder = value;
		return 0;
	case 'r':
		return set_text(options, TEXT_RUNS, value);
	case 'w':
		return set_text(options, TEXT_WARMUP, value);
	case 's':
		return set_text(options, HOOK_SETUP, value);
	case 'c':
		return set_text(options, HOOK_CLEANUP, value);
	case OPTION_TEXT ... OPTION_TEXT + TEXT_COUNT - 1:
		return set_text(options, key - OPTION_TEXT, value);
	case OPTION_EXPORT ... OPTION_EXPORT + EXPORT_COUNT - 1:
		options->exports[key - OPTION_EXPORT] = value;
		return 0;
	case 'L':
	case 'P':
		add_axis(parsing, key, value, state);
		return 0;
	case 'D':
		set_step(parsing, value);
		return 0;
	case OPTION_SEED:
		options->plan.seed = parse_amount("--seed", value, false, 0, UINT32_MAX);
		return 0;
	case OPTION_UNTIL_LOAD_EXITS:
		options->plan.until_load_exits = true;
		return 0;
	case OPTION_SHOW_OUTPUT:
		options->plan.shows_output = true;
		return 0;
	case 'i':
		options->plan.ignores_failure = true;
		return 0;
	case 'q':
		options->quiet = true;
		return 0;
	case ARGP_KEY_ARG: /* the rest is the command's */
		options->plan.command = state->argv + state->next - 1;
		state->next = state->argc;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct error *add_parameters(const struct parsing *parsing, struct parameter **parameters)
{
	bool has_range = false;
	array_each(axis, parsing->axes) {
		has_range |= !axis->list;
		TRY(axis->list ? parameters_add_list(parameters, axis->name, axis->list)
			       : parameters_add_range(parameters, axis->name, axis->least,
						      axis->most, axis->step ?: parsing->step ?: "1"));
	}
	return parsing->step && !has_range ? error_new("-D is the step of -P, and there is none")
					   : NULL;
}

static void check_options(const struct sweep_options *options)
{
	const char *const *texts = options->texts;
	if (!options->plan.command && !options->passed.given)
		fail_usage("nothing to run\nGive a command, as in 'dwell sweep -o out -- make'.");
	if (!options->plan.folder || !*options->plan.folder)
		fail_usage("-o DIR is missing\nIt names a new folder for the recordings.");
	const char *needy = options->plan.until_load_exits ? "--until-load-exits"
			    : texts[TEXT_LOAD_COUNT]	   ? "--load-count"
			    : texts[TEXT_LOAD_SESSION]	   ? "--load-session"
							   : NULL;
	if (needy && !texts[HOOK_LOAD])
		fail_usage("%s needs --load", needy);
	if (texts[TEXT_READY_TIMEOUT] && !texts[HOOK_READY])
		fail_usage("--ready-timeout needs --ready");
}

void parse_sweep_options(int argc, char **argv, struct sweep_options *options)
{
	*options = (struct sweep_options){ .plan.seed = realtime_ns() / NS_PER_US % 1000000 };
	struct parsing parsing = { .options = options };
	const struct argp passed = passed_options_init(&options->passed, options_table);
	const struct argp_child children[] = { { .argp = &passed }, { 0 } };
	const struct argp argp = { options_table, parse_option, "-o DIR [--] CMD...",
				   help,	  children,	NULL,
				   NULL };
	argp_err_exit_status = EXIT_USAGE;
	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &parsing);
	struct error *error = add_parameters(&parsing, &options->plan.parameters);
	arrfree(parsing.axes);
	if (error)
		exit(fail_with(EXIT_USAGE, error));
	check_options(options);
	options->plan.has_duration = passed_options_have(&options->passed, "duration");
}
