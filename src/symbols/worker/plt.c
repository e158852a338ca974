#include "symbols/worker/plt.h"

#include "base/containers.h"
#include "symbols/worker/arch.h"

static bool find_slot(const struct elf_file *file, uint64_t address, uint64_t *slot)
{
	static const char *const tables[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		GElf_Shdr header;
		if (!elf_file_section(file, tables[i], &header) ||
		    address - header.sh_addr >= header.sh_size)
			continue;
		return arch_plt_slot(file, &header, address, slot);
	}
	return false;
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
