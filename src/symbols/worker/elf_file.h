/* A mapped ELF file. It holds no descriptor. A zeroed one stands for a file that is not there. */
#pragma once
#include <gelf.h>
#include <stdbool.h>

struct elf_file {
	uint8_t *bytes;
	size_t size;
	Elf *elf;	  /* NULL until it is parsed, and if it is not ELF */
	GElf_Phdr *loads; /* its PT_LOAD segments */
	void **unpacked;  /* an array of the sections that were decompressed */
	bool has_made_up_sections;
};

/* So many bytes after a file's own may be written. */
#define SPARE_BYTES 4096

/* Takes the descriptor, which may be -1. Reads nothing yet. */
void elf_file_init(struct elf_file *file, int fd);
/* Our own vDSO, which is the same in every 64-bit process. */
void elf_file_init_vdso(struct elf_file *file);
/* Zeros for the caller to fill, which take memory only as they are written. */
void elf_file_init_blank(struct elf_file *file, size_t size);
void elf_file_deinit(struct elf_file *file);

bool elf_file_parse(struct elf_file *file);
/* NULL if it has no such section with contents. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
/* In hex, or "". The caller frees it. */
char *elf_file_build_id(const struct elf_file *file);
char *build_id_text(const void *id, ssize_t size);

/* The address at which the linker placed this byte of code. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);
/* The other way round. */
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset);

/* A place in the file, with the number of bytes that may be read before it and from it on. */
struct code {
	const uint8_t *at;
	size_t before, after;
};
struct code elf_file_code(const struct elf_file *file, uint64_t offset);
