/* Choosing a module's debug file from those that the host offers, by what is in them. */
#pragma once
#include <elfutils/libdw.h>

#include "symbols/worker/elf_file.h"
#include "symbols/worker/host.h"

/* A file fits if it has the build id. Where either has none, the CRC decides. */
struct debug_query {
	const char *build_id; /* or "" */
	const char *name;     /* from .gnu_debuglink or .gnu_debugaltlink, or NULL */
	bool has_crc;
	uint32_t crc;
};

/* Gives the first file that fits and has DWARF, else the first with symbols, else a zeroed one. */
void find_debug_file(const struct binary_host *host, uint64_t module_id,
		     const struct debug_query *query, struct elf_file *result);

/* Unpacks the symbols in .gnu_debugdata (MiniDebugInfo), or gives a zeroed file. */
void unpack_mini_debug_info(const struct elf_file *file, struct elf_file *result);

bool has_dwarf(const struct elf_file *file);

/* Unpacks the file's DWARF and mends it. NULL if it has none. The file must outlive it. */
Dwarf *begin_dwarf(struct elf_file *file);

/*
 * Has the host find the .dwo file of a skeleton unit in `file`, and gives the unit that is there.
 * `missing` is the name of that file if it could not be read, else NULL.
 */
bool find_split_unit(const struct binary_host *host, uint64_t module_id, struct elf_file *file,
		     Dwarf_Die *skeleton, Dwarf_Die *split, const char **missing);
