/* The table of functions that Go's runtime unwinds by, from Go 1.18 on. Stripping leaves it. */
#pragma once
#include "symbols/worker/elf_file.h"

struct go_function {
	const char *name; /* it points into the file */
	uint64_t start;
	int32_t pushed_bytes; /* between sp and the return address, at the address asked for */
	bool is_outermost;
	bool switches_stacks; /* `pushed_bytes` is then not to be trusted */
};

/* False if this is not Go code. */
bool go_function_at(const struct elf_file *file, uint64_t address, struct go_function *function);
