/* The functions, or the variables, that ELF symbol tables name. A zeroed table is empty. */
#pragma once
#include "symbols/worker/elf_file.h"
#include "symbols/worker/ranges.h"

struct elf_symbol {
	const char *name; /* raw; it points into the file */
	uint64_t start, size;
	bool exported;
	bool obsolete; /* only an old symbol version has this name */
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
/* The same for a symbol without a size, which covers only its own address. */
const struct elf_symbol *symbol_table_label(const struct symbol_table *table, uint64_t address);
/* Whether any name of the function that covers the address is displayed as `name`. */
bool symbol_table_has_alias(const struct symbol_table *table, uint64_t address, const char *name);
