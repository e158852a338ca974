#include "symbols/worker/source_map.h"

#include <dwarf.h>

#include "base/containers.h"
#include "symbols/worker/dwarf_names.h"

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
	map_each(unit, map->read_units)
		arrfree(unit->functions);
	map_each(name, map->qualified_names)
		free(name->value);
	hmfree(map->read_units);
	hmfree(map->qualified_names);
	hmfree(map->copies);
	arrfree(map->units);
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block;
}

static void add_function(struct source_map *map, struct range **functions, Dwarf_Die *die)
{
	size_t first = arrlenu(*functions);
	add_ranges(functions, die);
	if (first < arrlenu(*functions) && dwarf_hasattr(die, DW_AT_abstract_origin))
		hmput(map->copies, die_declaration(die).addr, (*functions)[first].start);
}

static void add_functions(struct source_map *map, struct range **functions, Dwarf_Die *parent,
			  int depth)
{
	Dwarf_Die die;
	each_child(&die, parent)
	{
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_subprogram)
			add_function(map, functions, &die);
		if (may_hold_functions(tag) && depth < MAX_DIE_DEPTH)
			add_functions(map, functions, &die, depth + 1);
	}
}

static const struct source_unit *read_unit(struct source_map *map, Dwarf_Die *die)
{
	struct source_unit unit = { dwarf_dieoffset(die), *die, NULL };
	if (hmgeti(map->read_units, unit.key) < 0) {
		Dwarf_Die split;
		if (map->find_split_unit && map->find_split_unit(map->context, die, &split))
			unit.contents = split;
		add_functions(map, &unit.functions, &unit.contents, 0);
		ranges_sort(unit.functions);
		hmputs(map->read_units, unit);
	}
	return hmgetp(map->read_units, unit.key);
}

/* gold leaves a discarded function at its offset in its section, which may be amid live code. */
static bool find_function(const struct source_unit *unit, uint64_t address, uint64_t start,
			  Dwarf_Die *function)
{
	const struct range *range = ranges_find(unit->functions, start);
	if (!range || range->start != start || address >= range->end)
		range = ranges_find(unit->functions, address);
	return range && dwarf_offdie(dwarf_cu_getdwarf(unit->contents.cu), range->value, function);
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

/* A mangled name holds the namespaces. Any other linkage name is an alias for the linker's use. */
static void name_function(struct source_map *map, Dwarf_Die *die, struct source_frame *frame)
{
	frame->function = die_mangled_name(die);
	if (frame->function)
		return;
	const void *declaration = die_declaration(die).addr;
	if (hmgeti(map->qualified_names, declaration) < 0) {
		char *name = die_qualified_name(die);
		hmput(map->qualified_names, declaration, name);
	}
	frame->own_name = die_text(die, DW_AT_name) ?: die_text(die, DW_AT_linkage_name);
	frame->function = hmget(map->qualified_names, declaration);
	if (frame->function)
		frame->copy_address = hmget(map->copies, declaration);
	else
		frame->function = frame->own_name;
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

struct source_frame *source_map_find(struct source_map *map, uint64_t address, uint64_t start)
{
	struct source_frame *frames = NULL, frame = { 0 };
	const struct range *range = ranges_find(map->units, address);
	Dwarf_Die unit, scope;
	if (range && dwarf_offdie(map->dwarf, range->value, &unit)) {
		frame.directory = die_text(&unit, DW_AT_comp_dir);
		bool in_function = find_function(read_unit(map, &unit), address, start, &scope);
		if (in_function)
			name_function(map, &scope, &frame);
		while (in_function && arrlen(frames) < MAX_DIE_DEPTH &&
		       find_inlined_call(&scope, address, 0, &scope)) {
			locate_call(&unit, &scope, &frame);
			arrput(frames, frame);
			frame = (struct source_frame){ .directory = frame.directory };
			name_function(map, &scope, &frame);
		}
		locate_address(&unit, address, &frame);
	}
	arrput(frames, frame);
	return frames;
}

static bool find_call_site(Dwarf_Die *scope, uint64_t return_address, int depth, Dwarf_Die *callee)
{
	Dwarf_Die die;
	each_child(&die, scope)
	{
		int tag = dwarf_tag(&die);
		bool is_old = tag == DW_TAG_GNU_call_site;
		Dwarf_Attribute attribute;
		Dwarf_Addr address;
		if ((is_old || tag == DW_TAG_call_site) &&
		    dwarf_formaddr(dwarf_attr(&die, is_old ? DW_AT_low_pc : DW_AT_call_return_pc,
					      &attribute),
				   &address) == 0 &&
		    address == return_address)
			return dwarf_formref_die(
				dwarf_attr(&die, is_old ? DW_AT_abstract_origin : DW_AT_call_origin,
					   &attribute),
				callee);
		if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
		    depth < MAX_DIE_DEPTH &&
		    find_call_site(&die, return_address, depth + 1, callee))
			return true;
	}
	return false;
}

const char *source_map_callee(struct source_map *map, uint64_t last_byte)
{
	const struct range *range = ranges_find(map->units, last_byte);
	struct source_frame frame = { 0 };
	Dwarf_Die unit, caller, callee;
	if (range && dwarf_offdie(map->dwarf, range->value, &unit) &&
	    find_function(read_unit(map, &unit), last_byte, last_byte, &caller) &&
	    find_call_site(&caller, last_byte + 1, 0, &callee))
		name_function(map, &callee, &frame);
	return frame.function;
}
