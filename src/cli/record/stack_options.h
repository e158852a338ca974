/* The options of the commands that take stacks. */
#pragma once
#include <argp.h>
#include <stdbool.h>
#include <stdint.h>

struct stack_options {
	bool may_stop_threads;
	uint32_t limit_bytes;
	unsigned workers;
};

/* An argp child. Its input is a struct stack_options, which it first sets to the defaults. */
extern const struct argp stack_argp;
