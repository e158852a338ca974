#include "symbols/worker/plt.h"

#include "base/containers.h"
#include "symbols/worker/arch.h"

static bool find_table(const struct elf_file *file, uint64_t address, GElf_Shdr *table)
{
	static const char *const tables[] = { ".plt", ".plt.sec", ".plt.got", ".iplt", ".text" };
	/* Without section headers, stubs may be anywhere in the code. */
	for (size_t i = 0; i < COUNT_OF(tables) - !file->has_made_up_sections; i++)
		if (elf_file_section(file, tables[i], table) &&
		    address - table->sh_addr < table->sh_size)
			return true;
	return false;
}

static bool is_before_jump(const struct elf_file *file, const GElf_Shdr *table, uint64_t address)
{
	uint64_t distance = address - table->sh_addr;
	return arch_starts_plt_entry(elf_file_code(file, table->sh_offset + distance), distance);
}

bool starts_plt_entry(const struct elf_file *file, uint64_t address)
{
	GElf_Shdr table;
	/* With a link register, stubs are known only by their section. */
	return !(HAS_LINK_REGISTER && file->has_made_up_sections) &&
	       find_table(file, address, &table) && is_before_jump(file, &table, address);
}

static bool find_slot(const struct elf_file *file, uint64_t address, uint64_t *slot)
{
	GElf_Shdr table;
	return find_table(file, address, &table) &&
	       (!file->has_made_up_sections || is_before_jump(file, &table, address)) &&
	       arch_plt_slot(file, &table, address, slot);
}

static const char *dynamic_name(const struct elf_file *file, int index)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Scn *section = elf_file_section(file, ".dynsym", &header);
	if (!index || !section || !gelf_getsym(elf_getdata(section, NULL), index, &symbol))
		return NULL;
	return elf_strptr(file->elf, header.sh_link, symbol.st_name);
}

bool find_plt_entry(const struct elf_file *file, uint64_t address, struct plt_entry *entry)
{
	static const char *const tables[] = { ".rela.plt", ".rela.dyn" };
	uint64_t slot;
	if (!find_slot(file, address, &slot))
		return false;
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		GElf_Shdr header;
		Elf_Data *data = elf_getdata(elf_file_section(file, tables[i], &header), NULL);
		GElf_Rela relocation;
		for (int at = 0; gelf_getrela(data, at, &relocation); at++) {
			if (relocation.r_offset != slot)
				continue;
			entry->name = dynamic_name(file, GELF_R_SYM(relocation.r_info));
			entry->resolver = relocation.r_addend;
			return entry->name ||
			       GELF_R_TYPE(relocation.r_info) == arch_indirect_relocation;
		}
	}
	return false;
}
