#include "symbols/worker/made_up_sections.h"

#include <dwarf.h>
#include <string.h>

#include "base/bytes.h"
#include "base/containers.h"

enum {
	MAX_SECTIONS = 24,
	MAX_NAME_BYTES = 16,
	/* The sections that others refer to. */
	NAMES_INDEX = 1,
	STRINGS_INDEX = 2,
};

/* This goes after the file's own bytes. */
struct appendix {
	Elf64_Shdr sections[MAX_SECTIONS];
	char names[MAX_SECTIONS][MAX_NAME_BYTES];
};
_Static_assert(sizeof(struct appendix) + sizeof(uint64_t) <= SPARE_BYTES, "it must fit");

struct maker {
	const struct elf_file *file;
	struct appendix *appendix;
	int count;
	Elf64_Dyn *tags; /* an array */
};

/* The tables that the dynamic segment points at. Some have a size there too. */
static const struct table {
	const char *name;
	uint32_t type;
	int64_t address_tag, size_tag;
} tables[] = {
	{ ".dynstr", SHT_STRTAB, DT_STRTAB, DT_STRSZ }, /* at STRINGS_INDEX */
	{ ".dynsym", SHT_DYNSYM, DT_SYMTAB, 0 },
	{ ".gnu.version", SHT_GNU_versym, DT_VERSYM, 0 },
	{ ".rela.dyn", SHT_RELA, DT_RELA, DT_RELASZ },
	{ ".rela.plt", SHT_RELA, DT_JMPREL, DT_PLTRELSZ },
	{ ".init_array", SHT_INIT_ARRAY, DT_INIT_ARRAY, DT_INIT_ARRAYSZ },
	{ ".fini_array", SHT_FINI_ARRAY, DT_FINI_ARRAY, DT_FINI_ARRAYSZ },
	{ ".init", SHT_PROGBITS, DT_INIT, 0 },
	{ ".fini", SHT_PROGBITS, DT_FINI, 0 },
	{ NULL, 0, DT_HASH, 0 },
	{ NULL, 0, DT_GNU_HASH, 0 },
	{ NULL, 0, DT_VERDEF, 0 },
	{ NULL, 0, DT_VERNEED, 0 },
};

/* It ends with its segment at the latest. */
static void add_section(struct maker *maker, const char *name, uint32_t type, uint64_t address,
			uint64_t size)
{
	array_each(segment, maker->file->loads) {
		uint64_t within = address - segment->p_vaddr, offset = segment->p_offset + within;
		if (within >= segment->p_filesz || offset >= maker->file->size ||
		    maker->count == MAX_SECTIONS)
			continue;
		size = MIN(size, MIN(segment->p_filesz - within, maker->file->size - offset));
		size -= type == SHT_DYNSYM ? size % sizeof(Elf64_Sym) : 0;
		size -= type == SHT_GNU_versym ? size % sizeof(Elf64_Versym) : 0;
		snprintf(maker->appendix->names[maker->count], MAX_NAME_BYTES, "%s", name);
		maker->appendix->sections[maker->count] =
			(Elf64_Shdr){ .sh_name = maker->count * MAX_NAME_BYTES,
				      .sh_type = type,
				      .sh_flags = SHF_ALLOC,
				      .sh_addr = address,
				      .sh_offset = offset,
				      .sh_size = size,
				      .sh_link = STRINGS_INDEX };
		maker->count++;
		return;
	}
}

static struct byte_reader contents(const struct elf_file *file, const GElf_Phdr *segment)
{
	struct code code = elf_file_code(file, segment->p_offset);
	return byte_reader_of(code.at, MIN(code.after, segment->p_filesz));
}

static uint64_t tag_value(const struct maker *maker, int64_t tag)
{
	array_each(entry, maker->tags)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* In a copy from memory, the loader has moved some. See proc_copy_binary(). */
static uint64_t tag_address(const struct maker *maker, int64_t tag)
{
	const Elf64_Ehdr *header = (const void *)maker->file->bytes;
	uint64_t address = tag_value(maker, tag), offset;
	if (!address || elf_file_offset(maker->file, address, &offset))
		return address;
	return address - header->e_entry + maker->file->loads[0].p_vaddr;
}

/* A table with no size ends where the next begins. */
static uint64_t table_size(const struct maker *maker, const struct table *table, uint64_t address)
{
	if (table->size_tag)
		return tag_value(maker, table->size_tag);
	uint64_t size = UINT64_MAX;
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		uint64_t other = tag_address(maker, tables[i].address_tag);
		if (other > address)
			size = MIN(size, other - address);
	}
	return size;
}

static void add_dynamic_tables(struct maker *maker, const GElf_Phdr *segment)
{
	struct byte_reader reader = contents(maker->file, segment);
	for (Elf64_Dyn entry; (entry.d_tag = (int64_t)read_u64(&reader));) {
		entry.d_un.d_val = read_u64(&reader);
		arrput(maker->tags, entry);
	}
	for (const struct table *table = tables; table->name; table++) {
		uint64_t address = tag_address(maker, table->address_tag);
		if (address)
			add_section(maker, table->name, table->type, address,
				    table_size(maker, table, address));
	}
}

/* The index starts with where .eh_frame is. Every linker writes that in the same encoding. */
static void add_unwind_tables(struct maker *maker, const GElf_Phdr *segment)
{
	struct byte_reader reader = contents(maker->file, segment);
	uint8_t encoding = read_u32(&reader) >> 8;
	uint64_t address = segment->p_vaddr + sizeof(uint32_t) + (int32_t)read_u32(&reader);
	if (reader.failed || encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return;
	add_section(maker, ".eh_frame_hdr", SHT_PROGBITS, segment->p_vaddr, segment->p_filesz);
	add_section(maker, ".eh_frame", SHT_PROGBITS, address,
		    address < segment->p_vaddr ? segment->p_vaddr - address : UINT64_MAX);
}

static void add_sections(struct maker *maker)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(maker->file->elf, i, &segment); i++)
		if (segment.p_type == PT_DYNAMIC && !maker->tags)
			add_dynamic_tables(maker, &segment);
	for (int i = 0; gelf_getphdr(maker->file->elf, i, &segment); i++) {
		if (segment.p_type == PT_GNU_EH_FRAME)
			add_unwind_tables(maker, &segment);
		else if (segment.p_type == PT_NOTE)
			add_section(maker, ".note", SHT_NOTE, segment.p_vaddr, segment.p_filesz);
		else if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			add_section(maker, ".text", SHT_PROGBITS, roundup(segment.p_vaddr, 16),
				    UINT64_MAX);
	}
}

void make_up_sections(struct elf_file *file)
{
	if (gelf_getclass(file->elf) != ELFCLASS64 || !file->loads || elf_nextscn(file->elf, NULL))
		return;
	size_t start = roundup(file->size, sizeof(uint64_t));
	struct maker maker = { file, (void *)(file->bytes + start), STRINGS_INDEX, NULL };
	*maker.appendix = (struct appendix){
		.sections[NAMES_INDEX] = { .sh_type = SHT_STRTAB,
					   .sh_offset = start + offsetof(struct appendix, names),
					   .sh_size = sizeof maker.appendix->names }
	};
	add_sections(&maker);
	arrfree(maker.tags);

	Elf64_Ehdr *header = (void *)file->bytes;
	header->e_shoff = start;
	header->e_shentsize = sizeof(Elf64_Shdr);
	header->e_shnum = maker.count;
	header->e_shstrndx = NAMES_INDEX;
	elf_end(file->elf);
	file->elf = elf_memory((char *)file->bytes, start + sizeof(struct appendix));
	file->has_made_up_sections = true;
}
