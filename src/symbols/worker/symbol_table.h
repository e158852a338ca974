/* The functions, or the variables, that ELF symbol tables name. A zeroed table is empty. */
#pragma once
#include "symbols/worker/elf_file.h"
#include "symbols/worker/ranges.h"

struct elf_symbol {
	const char *name; /* raw; it points into the file */
	uint64_t start, size;
	uint64_t section_end; /* of a label in a table that has the local symbols too, else 0 */
	bool exported;
	bool is_entry;	  /* global, or typed as a function: no mere label within one */
	bool is_indirect; /* the code chooses the function of this name */
	bool obsolete;	  /* only an old symbol version has this name */
};

struct symbol_table {
	bool of_variables; /* set before anything is added */
	struct elf_symbol *symbols;
	struct range *sized, *labels; /* their values index `symbols` */
};

/* Adds .symtab and .dynsym. The file must outlive the table. */
void symbol_table_add(struct symbol_table *table, const struct elf_file *file);
/* Gives the target of each function that is only a jump the name of that function. */
void symbol_table_follow_jumps(struct symbol_table *table, const struct elf_file *file,
			       const struct range *functions);
/* Call it between adding and looking up. */
void symbol_table_sort(struct symbol_table *table);
void symbol_table_deinit(struct symbol_table *table);

/* The most public name of the function that covers the address, or NULL. */
const struct elf_symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
/* The same for a symbol that starts there, with a size or without. */
const struct elf_symbol *symbol_table_at(const struct symbol_table *table, uint64_t address);
/*
 * An array for the caller, nearest first, of the symbols without a size that may start the function
 * at the address. None is below `lowest`, or beyond a symbol that surely starts a function.
 */
const struct elf_symbol **symbol_table_labels(const struct symbol_table *table, uint64_t lowest,
					      uint64_t address);
/* An array for the caller of every raw name of the function that covers the address. */
const char **symbol_table_aliases(const struct symbol_table *table, uint64_t address);
