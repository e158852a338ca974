/* From an address to source lines and inlined calls, through DWARF. Indexed as it is used. */
#pragma once
#include <elfutils/libdw.h>

#include "symbols/worker/ranges.h"

/* Strings last as long as the map, and are NULL if the DWARF does not say. */
struct source_frame {
	const char *function; /* raw */
	const char *directory, *file;
	uint32_t line;
	/* For an inlined function whose symbol is not given: where it is also not inlined, or 0. */
	uint64_t copy_address;
	const char *own_name; /* then its name without scopes */
};

struct source_map {
	Dwarf *dwarf;	     /* borrowed; NULL for none */
	struct range *units; /* their values are the offsets of DIEs */
	struct source_unit {
		Dwarf_Off key;
		Dwarf_Die contents; /* the unit itself, or its part in a .dwo file */
		struct range *functions;
	} * read_units;
	/* By the address of the DIE that declares the function. */
	struct {
		const void *key;
		char *value;
	} * qualified_names;
	struct {
		const void *key;
		uint64_t value;
	} * copies;
	/* Gives the part of a skeleton unit that is in a .dwo file. */
	bool (*find_split_unit)(void *context, Dwarf_Die *skeleton, Dwarf_Die *split);
	void *context;
};

void source_map_init(struct source_map *map, Dwarf *dwarf);
void source_map_deinit(struct source_map *map);

/*
 * An array for the caller: the function at the address, then each that is inlined. Never empty.
 * `start` is where that function starts, as far as the caller knows.
 */
struct source_frame *source_map_find(struct source_map *map, uint64_t address, uint64_t start);
/* The raw name of the function that is called by the instruction that ends there, or NULL. */
const char *source_map_callee(struct source_map *map, uint64_t last_byte);
