#include "symbols/worker/source_map.h"

#include <dwarf.h>

#include "base/containers.h"

enum {
	MAX_DIE_DEPTH = 128
};

#define each_child(child, parent)                                                                  \
	for (int end_ = dwarf_child(parent, child); !end_; end_ = dwarf_siblingof(child, child))

static void add_ranges(struct range **ranges, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		if (start && start < end) /* the linker leaves discarded code at 0 */
			arrput(*ranges, ((struct range){ start, end, dwarf_dieoffset(die) }));
}

/* .debug_aranges would be quicker, but clang does not write it. */
void source_map_init(struct source_map *map, Dwarf *dwarf)
{
	*map = (struct source_map){ .dwarf = dwarf };
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;
	while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL) == 0)
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			add_ranges(&map->units, &die);
	ranges_sort(map->units);
}

void source_map_deinit(struct source_map *map)
{
	map_each(entry, map->functions_by_unit)
		arrfree(entry->value);
	hmfree(map->functions_by_unit);
	arrfree(map->units);
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block;
}

static void add_functions(struct range **functions, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;
	each_child(&die, parent)
	{
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_subprogram)
			add_ranges(functions, &die);
		if (may_hold_functions(tag) && depth < MAX_DIE_DEPTH)
			add_functions(functions, &die, depth + 1);
	}
}

static bool find_function(struct source_map *map, Dwarf_Die *unit, uint64_t address,
			  Dwarf_Die *function)
{
	Dwarf_Off key = dwarf_dieoffset(unit);
	if (hmgeti(map->functions_by_unit, key) < 0) {
		struct range *functions = NULL;
		add_functions(&functions, unit, 0);
		ranges_sort(functions);
		hmput(map->functions_by_unit, key, functions);
	}
	const struct range *range = ranges_find(hmget(map->functions_by_unit, key), address);
	return range && dwarf_offdie(map->dwarf, range->value, function);
}

static bool find_inlined_call(Dwarf_Die *scope, uint64_t address, int depth, Dwarf_Die *call)
{
	Dwarf_Die die;
	each_child(&die, scope)
	{
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
			*call = die;
			return true;
		}
		/* A block may have no addresses of its own and still hold calls. */
		if (tag == DW_TAG_lexical_block && depth < MAX_DIE_DEPTH &&
		    find_inlined_call(&die, address, depth + 1, call))
			return true;
	}
	return false;
}

static const char *text_of(Dwarf_Die *die, int name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* A mangled name holds the namespaces. Any other linkage name is an alias for the linker's use. */
static const char *name_of(Dwarf_Die *die)
{
	const char *linkage =
		text_of(die, DW_AT_linkage_name) ?: text_of(die, DW_AT_MIPS_linkage_name);
	if (linkage && linkage[0] == '_' && (linkage[1] == 'Z' || linkage[1] == 'R'))
		return linkage;
	return text_of(die, DW_AT_name) ?: linkage;
}

static void locate_call(Dwarf_Die *unit, Dwarf_Die *call, struct source_frame *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) == 0 &&
	    dwarf_getsrcfiles(unit, &files, NULL) == 0)
		caller->file = dwarf_filesrc(files, file, NULL, NULL);
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0)
		caller->line = line;
}

static void locate_address(Dwarf_Die *unit, uint64_t address, struct source_frame *frame)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	int number;
	if (!line || dwarf_lineno(line, &number) != 0)
		return;
	frame->file = dwarf_linesrc(line, NULL, NULL);
	frame->line = number;
}

struct source_frame *source_map_find(struct source_map *map, uint64_t address)
{
	struct source_frame *frames = NULL, frame = { 0 };
	const struct range *range = ranges_find(map->units, address);
	Dwarf_Die unit, scope;
	if (range && dwarf_offdie(map->dwarf, range->value, &unit)) {
		frame.directory = text_of(&unit, DW_AT_comp_dir);
		bool in_function = find_function(map, &unit, address, &scope);
		frame.function = in_function ? name_of(&scope) : NULL;
		while (in_function && arrlen(frames) < MAX_DIE_DEPTH &&
		       find_inlined_call(&scope, address, 0, &scope)) {
			locate_call(&unit, &scope, &frame);
			arrput(frames, frame);
			frame = (struct source_frame){ name_of(&scope), frame.directory, NULL, 0 };
		}
		locate_address(&unit, address, &frame);
	}
	arrput(frames, frame);
	return frames;
}
