/* The stubs through which a file calls the functions of others. They have no symbols. */
#pragma once
#include "symbols/worker/elf_file.h"

struct plt_entry {
	const char *name;  /* raw; NULL if a resolver in this file chooses the function */
	uint64_t resolver; /* its address */
};

/* Whether the address is in a stub, and if so where that leads. */
bool find_plt_entry(const struct elf_file *file, uint64_t address, struct plt_entry *entry);
/* Whether it is in a stub that has yet to jump, so that the stack is as the call left it. */
bool starts_plt_entry(const struct elf_file *file, uint64_t address);
