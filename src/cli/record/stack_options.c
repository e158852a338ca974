#include "cli/record/stack_options.h"

#include <string.h>

#include "base/containers.h"
#include "base/parallel.h"
#include "cli/choices.h"

enum {
	OPTION_PTRACE = 0x200,
	OPTION_STACK_LIMIT,
	OPTION_WORKERS,
};

static const struct argp_option options_table[] = {
	{ "ptrace", OPTION_PTRACE, "WHEN", 0,
	  "'always' stops running threads for stacks that nothing else gives. That can cut "
	  "their reads and writes short, and so corrupt data. 'auto', the default, means 'never'",
	  0 },
	{ "stack-limit", OPTION_STACK_LIMIT, "SIZE", 0,
	  "How much of a stack to unwind (1M; up to 16M)", 0 },
	{ "workers", OPTION_WORKERS, "N", 0, "Threads for attaching (one a CPU, up to 8)", 0 },
	{ 0 },
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	static const char *const whens[] = { "auto", "always", "never" };
	struct stack_options *options = state->input;
	if (key == ARGP_KEY_INIT)
		*options = (struct stack_options){ .limit_bytes = 1 << 20,
						   .workers = default_workers() };
	else if (key == OPTION_PTRACE)
		options->may_stop_threads =
			strcmp(whens[parse_choice("--ptrace", value, whens, COUNT_OF(whens))],
			       "always") == 0;
	else if (key == OPTION_STACK_LIMIT)
		options->limit_bytes =
			parse_amount("--stack-limit", value, true, 4 << 10, 16 << 20);
	else if (key == OPTION_WORKERS)
		options->workers = parse_amount("--workers", value, false, 1, 256);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

const struct argp stack_argp = { .options = options_table, .parser = parse_option };
