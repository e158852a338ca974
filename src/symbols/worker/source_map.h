/* From an address to source lines and inlined calls, through DWARF. Indexed as it is used. */
#pragma once
#include <elfutils/libdw.h>

#include "symbols/worker/ranges.h"

/* Strings point into the DWARF, and are NULL if it does not say. */
struct source_frame {
	const char *function; /* raw */
	const char *directory, *file;
	uint32_t line;
};

struct source_map {
	Dwarf *dwarf;	     /* borrowed; NULL for none */
	struct range *units; /* their values are the offsets of DIEs */
	struct {
		Dwarf_Off key;
		struct range *value;
	} * functions_by_unit;
};

void source_map_init(struct source_map *map, Dwarf *dwarf);
void source_map_deinit(struct source_map *map);

/* An array for the caller: the function at the address, then each that is inlined. Never empty. */
struct source_frame *source_map_find(struct source_map *map, uint64_t address);
