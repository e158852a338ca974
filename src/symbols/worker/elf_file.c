#include "symbols/worker/elf_file.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/containers.h"

enum {
	MAX_BUILD_ID_BYTES = 64
};

/* Private and writable, since libelf updates section headers in place as it decompresses. */
static void map_privately(struct elf_file *file, size_t size, int fd)
{
	int rights = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_NORESERVE;
	void *bytes = mmap(NULL, size + SPARE_BYTES, rights, flags | MAP_ANONYMOUS, -1, 0);
	if (bytes == MAP_FAILED)
		return;
	*file = (struct elf_file){ .bytes = bytes, .size = size };
	if (fd >= 0 && mmap(bytes, size, rights, flags | MAP_FIXED, fd, 0) == MAP_FAILED)
		elf_file_deinit(file);
}

void elf_file_init(struct elf_file *file, int fd)
{
	*file = (struct elf_file){ 0 };
	struct stat status;
	if (fd >= 0 && fstat(fd, &status) == 0)
		map_privately(file, status.st_size, fd);
	cleanup_close(&fd);
}

void elf_file_init_vdso(struct elf_file *file)
{
	*file = (struct elf_file){ 0 };
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return;
	map_privately(file, header->e_shoff + header->e_shnum * header->e_shentsize, -1);
	if (file->bytes)
		memcpy(file->bytes, header, file->size);
}

void elf_file_init_blank(struct elf_file *file, size_t size)
{
	*file = (struct elf_file){ 0 };
	map_privately(file, size, -1);
}

void elf_file_deinit(struct elf_file *file)
{
	elf_end(file->elf);
	array_each(section, file->unpacked)
		free(*section);
	arrfree(file->unpacked);
	arrfree(file->loads);
	if (file->bytes)
		munmap(file->bytes, file->size + SPARE_BYTES);
	*file = (struct elf_file){ 0 };
}

bool elf_file_parse(struct elf_file *file)
{
	elf_version(EV_CURRENT);
	file->elf = file->bytes ? elf_memory((char *)file->bytes, file->size) : NULL;
	if (elf_kind(file->elf) != ELF_K_ELF) {
		elf_file_deinit(file);
		return false;
	}
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			arrput(file->loads, segment);
	return true;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	size_t names;
	if (!file->elf || elf_getshdrstrndx(file->elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
			continue;
		const char *found = elf_strptr(file->elf, names, header->sh_name);
		if (found && strcmp(found, name) == 0)
			return section;
	}
	return NULL;
}

char *build_id_text(const void *id, ssize_t size)
{
	if (size <= 0 || size > MAX_BUILD_ID_BYTES)
		return xstrdup("");
	char *text = xcalloc(2 * size + 1, 1);
	for (ssize_t i = 0; i < size; i++)
		sprintf(text + 2 * i, "%02x", ((const uint8_t *)id)[i]);
	return text;
}

char *elf_file_build_id(const struct elf_file *file)
{
	const void *id = NULL;
	ssize_t size = file->elf ? dwelf_elf_gnu_build_id(file->elf, &id) : 0;
	return build_id_text(id, size);
}

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	array_each(segment, file->loads) {
		if (offset - segment->p_offset < segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	array_each(segment, file->loads) {
		if (address - segment->p_vaddr < segment->p_filesz) {
			*offset = address - segment->p_vaddr + segment->p_offset;
			return true;
		}
	}
	return false;
}

struct code elf_file_code(const struct elf_file *file, uint64_t offset)
{
	if (!file->bytes || offset > file->size)
		return (struct code){ 0 };
	return (struct code){ file->bytes + offset, offset, file->size - offset };
}
