/*
 * Looks up what an ELF file exports, by its GNU hash table. A runtime must be recognized as it
 * starts, and the worker may be busy for seconds, so the recorder does this itself: with a bounded
 * number of reads into structs of a fixed size, and no library.
 */
#pragma once
#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

struct exports {
	int fd;
	Elf64_Phdr segments[32];
	size_t segment_count;
	uint64_t hash_table, symbols, names; /* addresses, as linked */
};

/* Borrows the descriptor. Returns false if it is no 64-bit ELF file. */
bool exports_init(struct exports *exports, int fd);
/* The address as linked, or 0. */
uint64_t exports_find(const struct exports *exports, const char *name);
/* Where the file has that address; 0 if nowhere. */
uint64_t exports_file_offset(const struct exports *exports, uint64_t address);
bool exports_read(const struct exports *exports, uint64_t address, void *to, size_t size);
