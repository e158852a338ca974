#include "runtimes/exports.h"

#include <string.h>

#include "base/containers.h"

enum {
	MAX_DYNAMIC_ENTRIES = 256,
	MAX_CHAIN = 256,
	MAX_NAME_BYTES = 64,
};

static bool read_at(int fd, uint64_t offset, void *to, size_t size)
{
	return pread(fd, to, size, offset) == (ssize_t)size;
}

uint64_t exports_file_offset(const struct exports *exports, uint64_t address)
{
	for (size_t i = 0; i < exports->segment_count; i++) {
		const Elf64_Phdr *segment = &exports->segments[i];
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return address - segment->p_vaddr + segment->p_offset;
	}
	return 0;
}

bool exports_read(const struct exports *exports, uint64_t address, void *to, size_t size)
{
	uint64_t offset = exports_file_offset(exports, address);
	return offset && read_at(exports->fd, offset, to, size);
}

static void read_dynamic_segment(struct exports *exports, const Elf64_Phdr *segment)
{
	Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES];
	size_t count = MIN(segment->p_filesz / sizeof *entries, COUNT_OF(entries));
	if (!read_at(exports->fd, segment->p_offset, entries, count * sizeof *entries))
		return;
	for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++) {
		if (entries[i].d_tag == DT_GNU_HASH)
			exports->hash_table = entries[i].d_un.d_ptr;
		else if (entries[i].d_tag == DT_SYMTAB)
			exports->symbols = entries[i].d_un.d_ptr;
		else if (entries[i].d_tag == DT_STRTAB)
			exports->names = entries[i].d_un.d_ptr;
	}
}

bool exports_init(struct exports *exports, int fd)
{
	*exports = (struct exports){ .fd = fd };
	Elf64_Ehdr header;
	if (!read_at(fd, 0, &header, sizeof header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	size_t count = MIN(header.e_phnum, COUNT_OF(exports->segments));
	if (!read_at(fd, header.e_phoff, exports->segments, count * sizeof *exports->segments))
		return false;
	exports->segment_count = count;
	for (size_t i = 0; i < count; i++)
		if (exports->segments[i].p_type == PT_DYNAMIC)
			read_dynamic_segment(exports, &exports->segments[i]);
	return true;
}

static uint64_t address_if_named(const struct exports *exports, uint64_t index, const char *name)
{
	Elf64_Sym symbol;
	char found[MAX_NAME_BYTES];
	size_t size = MIN(strlen(name) + 1, sizeof found);
	return exports_read(exports, exports->symbols + index * sizeof symbol, &symbol,
			    sizeof symbol) &&
			       symbol.st_shndx != SHN_UNDEF &&
			       exports_read(exports, exports->names + symbol.st_name, found,
					    size) &&
			       memcmp(found, name, size) == 0
		       ? symbol.st_value
		       : 0;
}

uint64_t exports_find(const struct exports *exports, const char *name)
{
	struct {
		uint32_t buckets, first_symbol, filter_words, filter_shift;
	} table;
	uint32_t hash = 5381, index, link = 0;
	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (uint8_t)*letter;
	if (!exports->hash_table || !exports->symbols || !exports->names ||
	    !exports_read(exports, exports->hash_table, &table, sizeof table) || !table.buckets)
		return 0;
	uint64_t buckets =
		exports->hash_table + sizeof table + table.filter_words * sizeof(uint64_t);
	uint64_t chains = buckets + table.buckets * sizeof index;
	if (!exports_read(exports, buckets + hash % table.buckets * sizeof index, &index,
			  sizeof index) ||
	    index < table.first_symbol)
		return 0;
	/* A link is its symbol's hash, but for the lowest bit, which ends the chain. */
	for (int step = 0; step < MAX_CHAIN && !(link & 1); step++, index++) {
		if (!exports_read(exports, chains + (index - table.first_symbol) * sizeof link,
				  &link, sizeof link))
			return 0;
		uint64_t address =
			(link | 1) == (hash | 1) ? address_if_named(exports, index, name) : 0;
		if (address)
			return address;
	}
	return 0;
}
