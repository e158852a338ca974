#include "symbols/worker/plt.h"

#include <string.h>

#include "base/bytes.h"
#include "base/containers.h"

static void skip_if_next(struct byte_reader *code, const char *bytes)
{
	if (bytes_left(code) >= strlen(bytes) && memcmp(code->at, bytes, strlen(bytes)) == 0)
		code->at += strlen(bytes);
}

/* The x86-64 stub is "jmp *slot(%rip)", perhaps after endbr64 and a bnd prefix. */
static bool decode_stub(struct byte_reader code, uint64_t address, uint64_t *slot)
{
	const uint8_t *start = code.at;
	skip_if_next(&code, "\xf3\x0f\x1e\xfa");
	skip_if_next(&code, "\xf2");
	const uint8_t *opcode = read_bytes(&code, 2);
	int32_t distance = (int32_t)read_u32(&code);
	*slot = address + (code.at - start) + distance;
	return !code.failed && memcmp(opcode, "\xff\x25", 2) == 0;
}

static bool find_slot(const struct elf_file *file, uint64_t address, uint64_t *slot)
{
	static const char *const tables[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		GElf_Shdr header;
		if (!elf_file_section(file, tables[i], &header) ||
		    address - header.sh_addr >= header.sh_size)
			continue;
		uint64_t size = header.sh_entsize == 8 ? 8 : 16;
		uint64_t start = (address - header.sh_addr) / size * size;
		struct code code = elf_file_code(file, header.sh_offset + start);
		return code.at && decode_stub(byte_reader_of(code.at, MIN(code.after, size)),
					      header.sh_addr + start, slot);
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
			return entry->name || GELF_R_TYPE(relocation.r_info) == R_X86_64_IRELATIVE;
		}
	}
	return false;
}
