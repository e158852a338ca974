#include "cli/sweep/sweep_record_options.h"

#include <limits.h>
#include <string.h>
#include <sys/wait.h>

#include "base/containers.h"
#include "capture/engines.h"
#include "cli/choices.h"
#include "cli/messages.h"
#include "cli/record/record_options.h"
#include "target/account.h"

static const struct refusal {
	const char *name, *reason;
} refusals[] = {
	{ "detach", "a run must end before the next begins\nFor a daemon, use --follow." },
	{ "keep", "runs are compared whole" },
	{ "max-size", "runs are compared whole" },
	{ "save-slow", "runs are compared whole" },
};

static bool is_end(const struct argp_option *option)
{
	return !option || !(option->name || option->key || option->doc || option->group);
}

static bool is_named(const struct argp_option *option, const char *name)
{
	return option->name && name && strcmp(option->name, name) == 0;
}

// NOLINTNEXTLINE(misc-no-recursion): parsers form a tree
static void copy_options(struct argp_option **table, const struct argp *argp,
			 const struct argp_option *own)
{
	for (const struct argp_option *option = argp->options; !is_end(option); option++) {
		struct argp_option copy = { option->name, option->key,
					    option->arg,  option->flags | OPTION_HIDDEN,
					    NULL,	  0 };
		bool is_taken = !option->key, has_letter = option->key <= UCHAR_MAX;
		for (const struct argp_option *ours = own; !is_end(ours); ours++) {
			is_taken |= is_named(option, ours->name);
			has_letter &= option->key != ours->key;
		}
		if (!has_letter) /* the keys of two parsers may be the same */
			copy.key = UCHAR_MAX + 1 + arrlen(*table);
		if (!is_taken)
			arrput(*table, copy);
	}
	for (const struct argp_child *child = argp->children; child && child->argp; child++)
		copy_options(table, child->argp, own);
}

// NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type
static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct passed_options *passed = state->input;
	const struct argp_option *option = passed->table;
	while (option->key && option->key != key)
		option++;
	if (!option->key)
		return ARGP_ERR_UNKNOWN;
	for (size_t i = 0; i < COUNT_OF(refusals); i++)
		if (is_named(option, refusals[i].name))
			fail_usage("a sweep cannot take --%s: %s", option->name,
				   refusals[i].reason);
	if (key == 'p' && strchr(value, ' '))
		say("warning: -p names a process to record, as in dwell record\nFor a hook, use "
		    "--prepare.");
	arrput(passed->given, ((struct passed_option){ option, value }));
	return 0;
}

struct argp passed_options_init(struct passed_options *passed, const struct argp_option *own)
{
	*passed = (struct passed_options){ 0 };
	copy_options(&passed->table, &record_argp, own);
	arrput(passed->table, (struct argp_option){ 0 });
	return (struct argp){ .options = passed->table, .parser = parse_option };
}

void passed_options_deinit(struct passed_options *passed)
{
	arrfree(passed->table);
	arrfree(passed->given);
}

bool passed_options_have(const struct passed_options *passed, const char *name)
{
	array_each(given, passed->given)
		if (is_named(given->option, name))
			return true;
	return false;
}

static int check_words(char *const *words)
{
	char **argv = NULL;
	arrput(argv, "dwell record");
	array_each(word, words)
		arrput(argv, *word);
	arrput(argv, NULL);
	struct record_options options;
	parse_record_options(arrlen(argv) - 1, argv, &options);
	struct account account;
	struct error *error = engine_check_name(options.recorder.engine);
	if (!error && options.user)
		error = account_init(&account, options.user);
	return error ? fail_with(EXIT_FAILURE, error) : EXIT_SUCCESS;
}

/* In a child, since that parser exits, and with the status of another command. */
bool record_takes(char *const *words)
{
	signal(SIGCHLD, SIG_DFL);
	pid_t pid = fork();
	if (pid == 0)
		_exit(check_words(words));
	int status = 0;
	return pid < 0 || waitpid(pid, &status, 0) < 0 || !status; /* a run would tell */
}
