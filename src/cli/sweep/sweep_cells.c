#include "cli/sweep/sweep_cells.h"

#include <limits.h>
#include <string.h>

#include "base/containers.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "experiment/input.h"
#include "experiment/template.h"

#define MOST_RUNS 1000000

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
