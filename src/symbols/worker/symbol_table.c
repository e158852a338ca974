#include "symbols/worker/symbol_table.h"

#include <string.h>

#include "base/containers.h"
#include "symbols/worker/arch.h"

enum {
	VERSION_HIDDEN = 0x8000,
	MAX_LABELS = 32,
};

static void add_symbol(struct symbol_table *table, struct elf_symbol symbol)
{
	struct range range = { symbol.start, symbol.start + (symbol.size ?: 1),
			       arrlenu(table->symbols) };
	if (symbol.size)
		arrput(table->sized, range);
	else
		arrput(table->labels, range);
	arrput(table->symbols, symbol);
}

static bool belongs_in(const struct symbol_table *table, const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	bool may_be_code = type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;
	return (table->of_variables ? type == STT_OBJECT : may_be_code) &&
	       symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS;
}

/* Arm's assemblers mark where code and data begin, with "$x" and "$d". */
static bool is_mapping_symbol(const GElf_Sym *symbol, const char *name)
{
	return GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE && name[0] == '$' &&
	       (name[1] == 'x' || name[1] == 'd') && (!name[2] || name[2] == '.');
}

/* mold names its stubs. They get the same names as those of other linkers. */
static bool is_stub_symbol(const char *name)
{
	const char *suffix = strrchr(name, '$');
	return (suffix && (!strcmp(suffix, "$plt") || !strcmp(suffix, "$pltgot"))) ||
	       !strcmp(name, "_PROCEDURE_LINKAGE_TABLE_");
}

static uint64_t end_of_section(const struct elf_file *file, const GElf_Sym *symbol)
{
	GElf_Shdr header;
	bool is_code = gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &header) &&
		       header.sh_flags & SHF_EXECINSTR;
	return is_code ? header.sh_addr + header.sh_size : 0;
}

static void add_section(struct symbol_table *table, const struct elf_file *file, const char *name,
			bool exported)
{
	GElf_Shdr header, versions_header;
	Elf_Scn *section = elf_file_section(file, name, &header);
	if (!section)
		return;
	Elf_Scn *versions_section =
		exported ? elf_file_section(file, ".gnu.version", &versions_header) : NULL;
	Elf_Data *symbols = elf_getdata(section, NULL);
	Elf_Data *versions = elf_getdata(versions_section, NULL);
	bool is_debug_file = !elf_file_section(file, ".text", &versions_header);
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		if (!belongs_in(table, &symbol))
			continue;
		const char *text = elf_strptr(file->elf, header.sh_link, symbol.st_name);
		GElf_Versym version = 0;
		gelf_getversym(versions, i, &version);
		/* A debug file has no .dynsym, but its .symtab tells the same. */
		bool is_global = GELF_ST_BIND(symbol.st_info) != STB_LOCAL;
		int type = GELF_ST_TYPE(symbol.st_info);
		if (!text || !*text || is_mapping_symbol(&symbol, text) || is_stub_symbol(text))
			continue;
		add_symbol(table, (struct elf_symbol){
					  .name = text,
					  .start = symbol.st_value,
					  .size = symbol.st_size,
					  .section_end = exported || symbol.st_size
								 ? 0
								 : end_of_section(file, &symbol),
					  .exported = exported || (is_global && is_debug_file),
					  .is_entry = is_global || type != STT_NOTYPE,
					  .is_indirect = type == STT_GNU_IFUNC,
					  .obsolete = version & VERSION_HIDDEN });
	}
}

void symbol_table_add(struct symbol_table *table, const struct elf_file *file)
{
	add_section(table, file, ".dynsym", true);
	add_section(table, file, ".symtab", false);
}

void symbol_table_follow_jumps(struct symbol_table *table, const struct elf_file *file,
			       const struct range *functions)
{
	uint64_t base;
	if (!elf_file_address(file, 0, &base))
		return;
	for (size_t i = 0, count = arrlenu(table->symbols); i < count; i++) {
		struct elf_symbol symbol = table->symbols[i];
		int64_t distance = arch_jump_distance(elf_file_code(file, symbol.start - base));
		const struct range *target = ranges_find(functions, symbol.start + distance);
		if (!distance || !target || target->start != symbol.start + distance)
			continue;
		symbol.start = target->start;
		symbol.size = target->end - target->start;
		add_symbol(table, symbol);
	}
}

void symbol_table_sort(struct symbol_table *table)
{
	ranges_sort(table->sized);
	ranges_sort(table->labels);
}

void symbol_table_deinit(struct symbol_table *table)
{
	arrfree(table->symbols);
	arrfree(table->sized);
	arrfree(table->labels);
}

/* Negative if `a` is the name that a programmer would sooner know. */
static int compare_aliases(const struct elf_symbol *a, const struct elf_symbol *b)
{
	return COMPARE(b->exported, a->exported)
		       ?: COMPARE(b->is_indirect, a->is_indirect)
		       ?: COMPARE(b->is_entry, a->is_entry)
		       ?: COMPARE(strspn(a->name, "_"), strspn(b->name, "_"))
		       ?: COMPARE(a->obsolete, b->obsolete)
		       ?: COMPARE(strlen(a->name), strlen(b->name))
		       ?: strcmp(a->name, b->name);
}

static const struct elf_symbol *best_alias(const struct symbol_table *table,
					   const struct range *ranges, uint64_t address)
{
	const struct range *last = ranges_floor(ranges, address);
	if (!last)
		return NULL;
	const struct elf_symbol *best = NULL;
	for (ptrdiff_t i = last - ranges; i >= 0 && ranges[i].start == last->start; i--) {
		const struct elf_symbol *alias = &table->symbols[ranges[i].value];
		if (address < ranges[i].end && (!best || compare_aliases(alias, best) < 0))
			best = alias;
	}
	return best;
}

const struct elf_symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	return best_alias(table, table->sized, address);
}

const struct elf_symbol *symbol_table_at(const struct symbol_table *table, uint64_t address)
{
	const struct elf_symbol *sized = symbol_table_find(table, address);
	return sized && sized->start == address ? sized : best_alias(table, table->labels, address);
}

const struct elf_symbol **symbol_table_labels(const struct symbol_table *table, uint64_t lowest,
					      uint64_t address)
{
	const struct range *sized = ranges_floor(table->sized, address);
	lowest = MAX(lowest, sized ? sized->end : 1);
	const struct elf_symbol **labels = NULL;
	for (const struct range *label = ranges_floor(table->labels, address);
	     label && label->start >= lowest && arrlen(labels) < MAX_LABELS;
	     label = ranges_floor(table->labels, label->start - 1)) {
		const struct elf_symbol *symbol = best_alias(table, table->labels, label->start);
		if (!symbol)
			break;
		arrput(labels, symbol); /* NOLINT(bugprone-sizeof-expression) */
		if (symbol->is_entry)
			break;
	}
	return labels;
}

const char **symbol_table_aliases(const struct symbol_table *table, uint64_t address)
{
	const struct range *ranges = table->sized, *last = ranges_find(ranges, address);
	const char **names = NULL;
	for (ptrdiff_t i = last ? last - ranges : -1; i >= 0 && ranges[i].start == last->start; i--)
		arrput(names, table->symbols[ranges[i].value].name);
	return names;
}
