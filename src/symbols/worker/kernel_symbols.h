/* The kernel's functions, from /proc/kallsyms. A zeroed table is empty. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "symbols/worker/ranges.h"

struct kernel_symbols {
	uint8_t *text;		 /* the file, cut into strings */
	struct range *functions; /* their values are the offsets of names in `text` */
};

/* Takes the descriptor, which may be -1. The table stays empty if addresses are hidden. */
void kernel_symbols_init(struct kernel_symbols *symbols, int kallsyms);
void kernel_symbols_deinit(struct kernel_symbols *symbols);

/* Of one of `functions`. The name is raw; the module is "[kernel]" or such as "[ext4]". */
const char *kernel_function_name(const struct kernel_symbols *symbols,
				 const struct range *function);
const char *kernel_function_module(const struct kernel_symbols *symbols,
				   const struct range *function);

enum tracing_role {
	TRACING_NONE,
	TRACING_GLUE, /* ours if it is at the leaf, or right under a hook */
	TRACING_HOOK, /* it, and whatever it calls, is there only because we trace */
};
enum tracing_role kernel_tracing_role(const char *name);
