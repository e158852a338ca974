/* Where functions lie in a file that has no symbols for them. */
#pragma once
#include "symbols/worker/elf_file.h"
#include "symbols/worker/ranges.h"

/* A sorted array for the caller, with a range for each entry of .eh_frame. */
struct range *functions_of_eh_frame(const struct elf_file *file);

/*
 * A sorted array for the caller, with an empty range at each address in .text that the code there
 * calls or points at. Nearly all start functions. It is empty if that would take long.
 */
struct range *referenced_functions(const struct elf_file *file);

/*
 * The nearest function that the loader calls (.init, .fini and their arrays), if it starts a few
 * instructions before the address at most. The C runtime's have no CFI, and often fault a page in.
 */
bool find_startup_function(const struct elf_file *file, uint64_t address, uint64_t *start);
