/* The options of the commands that take stacks. */
#pragma once
#include <argp.h>
#include <stdbool.h>
#include <stdint.h>

struct stack_options {
	enum {
		PTRACE_AUTO,
		PTRACE_ALWAYS,
		PTRACE_NEVER,
		PTRACE_CHOICE_COUNT
	} ptrace;
	uint32_t limit_bytes;
	unsigned workers;
};

/* An argp child. Its input is a struct stack_options, which it first sets to the defaults. */
extern const struct argp stack_argp;

static inline bool may_stop_threads(const struct stack_options *options, bool by_default)
{
	return options->ptrace == PTRACE_AUTO ? by_default : options->ptrace == PTRACE_ALWAYS;
}
