#include "cli/sweep/sweep_options.h"

#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "experiment/input.h"
#include "experiment/template.h"

#define MOST_RUNS 1000000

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

static const char *const sessions[SESSION_COUNT] = { "same", "new", "other" };
static const char *const defaults[TEXT_COUNT] = {
	[TEXT_RUNS] = "10",	     [TEXT_WARMUP] = "0",   [TEXT_READY_TIMEOUT] = "60",
	[TEXT_GRACE] = "5",	     [TEXT_STDIN] = "null", [TEXT_LOAD_COUNT] = "1",
	[TEXT_LOAD_SESSION] = "new",
};

static void check(struct error *error)
{
	if (error)
		exit(fail_with(EXIT_USAGE, error));
}

static void check_names(const struct sweep_options *options)
{
	AUTO_ARRAY const char **texts = NULL;
	for (int i = 0; i < TEXT_COUNT; i++)
		arrput(texts, options->texts[i]);
	array_each(given, options->passed.given)
		arrput(texts, given->value);
	for (char *const *word = options->plan.command; word && *word; word++)
		arrput(texts, *word);
	AUTO_ARRAY char **warnings = NULL;
	check(check_templates(texts, options->plan.parameters, &warnings));
	array_each(warning, warnings) {
		say("warning: %s", *warning);
		free(*warning);
	}
}

static uint64_t parse_time_limit(const char *option, const char *text)
{
	uint64_t limit_ns = text ? parse_time_option(option, text) : 0;
	if (text && !limit_ns)
		fail_usage("%s takes a time above zero", option);
	return limit_ns;
}

static void fill_settings(struct cell *cell, const struct sweep_options *options,
			  struct setting setting)
{
	char *texts[TEXT_COUNT];
	for (int i = 0; i < TEXT_COUNT; i++)
		texts[i] = expand_word(options->texts[i] ?: defaults[i], setting);
	for (int hook = 0; hook < HOOK_COUNT; hook++)
		cell->hooks[hook] = expand_script(options->texts[hook], setting);
	cell->runs = parse_amount("--runs", texts[TEXT_RUNS], false, 1, MOST_RUNS);
	cell->warmups = parse_amount("--warmup", texts[TEXT_WARMUP], false, 0, MOST_RUNS);
	cell->timeout_ns = parse_time_limit("--timeout", texts[TEXT_TIMEOUT]);
	cell->ready_timeout_ns = parse_time_limit("--ready-timeout", texts[TEXT_READY_TIMEOUT]);
	cell->grace_ns = parse_time_option("--grace", texts[TEXT_GRACE]);
	cell->load_session =
		parse_choice("--load-session", texts[TEXT_LOAD_SESSION], sessions, SESSION_COUNT);
	if (cell->hooks[HOOK_LOAD])
		cell->generators = parse_amount("--load-count", texts[TEXT_LOAD_COUNT], false,
						options->plan.until_load_exits, MOST_GENERATORS);
	cell->input = TAKE(texts[TEXT_STDIN]);
	for (int i = 0; i < TEXT_COUNT; i++)
		free(texts[i]);
	if (!cell->hooks[HOOK_SETUP] && !cell->hooks[HOOK_PREPARE]) /* which may create it */
		check(input_check(cell->input));
}

static void fill_record_words(struct cell *cell, const struct sweep_options *options,
			      struct setting setting)
{
	array_each(given, options->passed.given) {
		const struct argp_option *option = given->option;
		AUTO_FREE char *value = expand_word(given->value, setting);
		arrput(cell->record_words,
		       option->name
			       ? xasprintf("--%s%s%s", option->name, value ? "=" : "", value ?: "")
			       : xasprintf("-%c%s", option->key, value ?: ""));
	}
	arrput(cell->record_words, xstrdup("--"));
	for (char *const *word = options->plan.command; word && *word; word++)
		arrput(cell->record_words, expand_word(*word, setting));
}

static bool have_same_options(const struct cell *one, const struct cell *other, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(one->record_words[i], other->record_words[i]) != 0)
			return false;
	return true;
}

void fill_cells(struct sweep_options *options)
{
	struct plan *plan = &options->plan;
	check_names(options);
	size_t count = parameters_count_cells(plan->parameters);
	for (size_t i = 0; i < count; i++) {
		struct setting setting = { plan->parameters, i };
		arrput(plan->cells, (struct cell){ .name = setting_name(setting) });
		struct cell *cell = &arrlast(plan->cells);
		if (strlen(cell->name) > NAME_MAX)
			fail_usage(
				"%.40s... is too long for the name of a folder\nUse a short value, "
				"and let a script look up the long one.",
				cell->name);
		fill_settings(cell, options, setting);
		fill_record_words(cell, options, setting);
		bool is_checked =
			i && have_same_options(cell, cell - 1, arrlenu(options->passed.given));
		if (!is_checked && !record_takes(cell->record_words))
			exit(EXIT_USAGE);
	}
	if (!plan->command && !plan->until_load_exits && !plan->has_duration)
		fail_usage("nothing would end a run\nGive a command, -d or --until-load-exits.");
}
