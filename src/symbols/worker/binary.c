#include "symbols/worker/binary.h"

#include <elfutils/libdwelf.h>
#include <string.h>

#include "base/containers.h"
#include "symbols/worker/arch.h"
#include "symbols/worker/debug_files.h"
#include "symbols/worker/demangle.h"
#include "symbols/worker/function_bounds.h"
#include "symbols/worker/made_up_sections.h"
#include "symbols/worker/trace.h"

enum part {
	PART_HEADERS,
	PART_DEBUG_FILE,
	PART_DWARF,
	PART_CFI_FUNCTIONS,
	PART_SYMBOLS,
	PART_VARIABLES,
	PART_SOURCE,
	PART_SPLIT_NOTE,
};

static bool first_use(struct binary *binary, enum part part)
{
	bool first = !(binary->loaded_parts & 1U << part);
	binary->loaded_parts |= 1U << part;
	return first;
}

struct binary *binary_create(const struct binary_host *host, uint64_t id, const char *path,
			     enum module_access access, int fd)
{
	struct binary *binary = xcalloc(1, sizeof *binary);
	binary->id = id;
	binary->path = xstrdup(path);
	binary->access = access;
	binary->host = host;
	binary->is_vdso = strcmp(path, VDSO_PATH) == 0;
	if (binary->is_vdso && access != ACCESS_NONE)
		elf_file_init_vdso(&binary->file);
	else
		elf_file_init(&binary->file, fd);
	return binary;
}

void binary_expect_build_id(struct binary *binary, const char *build_id)
{
	binary->build_id = xstrdup(build_id);
}

void binary_destroy(struct binary *binary)
{
	rule_cache_deinit(&binary->rules);
	source_map_deinit(&binary->source);
	symbol_table_deinit(&binary->symbols);
	for (size_t i = 0; i < arrlenu(binary->variables.symbols); i++)
		free(binary->variable_names[i]);
	free(binary->variable_names);
	symbol_table_deinit(&binary->variables);
	arrfree(binary->cfi_functions);
	dwarf_cfi_end(binary->eh_frame);
	dwarf_end(binary->dwarf);
	dwarf_end(binary->shared_dwarf);
	elf_file_deinit(&binary->shared_debug_file);
	elf_file_deinit(&binary->mini_debug_file);
	elf_file_deinit(&binary->debug_file);
	elf_file_deinit(&binary->file);
	free(binary->build_id);
	free(binary->path);
	free(binary);
}

void binary_enter(struct binary *binary)
{
	if (binary->host)
		binary->host->activity->module_id = binary->id;
	GElf_Ehdr header;
	if (!first_use(binary, PART_HEADERS) || !elf_file_parse(&binary->file))
		return;
	make_up_sections(&binary->file);
	AUTO_FREE char *build_id = elf_file_build_id(&binary->file);
	if (!binary->build_id) {
		binary->build_id = TAKE(build_id);
	} else if (strcmp(binary->build_id, build_id) != 0) {
		elf_file_deinit(&binary->file);
		return;
	}
	binary->is_foreign = gelf_getehdr(binary->file.elf, &header) && !arch_is_native(&header);
	binary->eh_frame = dwarf_getcfi_elf(binary->file.elf);
	go_code_init(&binary->go, &binary->file);
}

void binary_leave(struct binary *binary)
{
	if (binary->host)
		binary->host->activity->module_id = 0;
}

const char *binary_build_id(const struct binary *binary)
{
	return binary->build_id ?: "";
}

bool binary_is_foreign(const struct binary *binary)
{
	return binary->is_foreign;
}

static void fetch_debug_file(struct binary *binary, const struct debug_query *query,
			     struct elf_file *file)
{
	if (binary->host && binary->access == ACCESS_ALL && (*query->build_id || query->has_crc))
		find_debug_file(binary->host, binary->id, query, file);
}

static bool has_section(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	return elf_file_section(file, name, &header);
}

/* The separate debug file if there is one, else the binary itself. */
static struct elf_file *debug_file(struct binary *binary)
{
	if (first_use(binary, PART_DEBUG_FILE) && !has_dwarf(&binary->file)) {
		struct debug_query query = { .build_id = binary_build_id(binary) };
		if (binary->file.elf)
			query.name = dwelf_elf_gnu_debuglink(binary->file.elf, &query.crc);
		query.has_crc = query.name;
		fetch_debug_file(binary, &query, &binary->debug_file);
	}
	return binary->debug_file.elf ? &binary->debug_file : &binary->file;
}

/* dwz moves what a package's files have in common to another. Returns false if that is missing. */
static bool attach_shared_dwarf(struct binary *binary)
{
	const char *path;
	const void *id;
	ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(binary->dwarf, &path, &id);
	if (id_size <= 0)
		return id_size == 0;
	AUTO_FREE char *build_id = build_id_text(id, id_size);
	struct elf_file *file = &binary->shared_debug_file;
	fetch_debug_file(binary, &(struct debug_query){ .build_id = build_id, .name = path }, file);
	binary->shared_dwarf = begin_dwarf(file);
	dwarf_setalt(binary->dwarf, binary->shared_dwarf);
	return binary->shared_dwarf;
}

static Dwarf *debug_info(struct binary *binary)
{
	if (first_use(binary, PART_DWARF) && binary->access == ACCESS_ALL) {
		binary->dwarf = begin_dwarf(debug_file(binary));
		/* libdw would otherwise open whatever path the file names. */
		if (binary->dwarf && !attach_shared_dwarf(binary))
			dwarf_end(TAKE(binary->dwarf));
	}
	return binary->dwarf;
}

Dwarf_Frame *binary_cfi(struct binary *binary, uint64_t address)
{
	Dwarf_Frame *frame;
	if (dwarf_cfi_addrframe(binary->eh_frame, address, &frame) == 0)
		return frame;
	const struct elf_file *file = debug_file(binary);
	if ((has_section(file, ".debug_frame") || has_section(file, ".zdebug_frame")) &&
	    dwarf_cfi_addrframe(dwarf_getcfi(debug_info(binary)), address, &frame) == 0)
		return frame;
	return NULL;
}

static const struct range *cfi_functions(struct binary *binary)
{
	if (first_use(binary, PART_CFI_FUNCTIONS))
		binary->cfi_functions = functions_of_eh_frame(&binary->file);
	return binary->cfi_functions;
}

static const struct symbol_table *symbols(struct binary *binary)
{
	struct symbol_table *table = &binary->symbols;
	if (first_use(binary, PART_SYMBOLS)) {
		symbol_table_add(table, &binary->file);
		if (debug_file(binary) != &binary->file)
			symbol_table_add(table, &binary->debug_file);
		else if (binary->is_vdso) /* it names its entry points, but not where they lead */
			symbol_table_follow_jumps(table, &binary->file, cfi_functions(binary));
		if (!binary->debug_file.elf && binary->access == ACCESS_ALL)
			unpack_mini_debug_info(&binary->file, &binary->mini_debug_file);
		symbol_table_add(table, &binary->mini_debug_file);
		symbol_table_sort(table);
	}
	return table;
}

/* Whether the code that starts there gets to the address, or past it, without a call. */
static bool leads_to(const struct binary *binary, uint64_t start, uint64_t address)
{
	uint64_t offset;
	struct traced_frame frame;
	if (address - start > INT32_MAX || !elf_file_offset(&binary->file, address, &offset))
		return false;
	for (uint64_t past = 0; past < 2; past++)
		if (trace_from_entry(elf_file_code(&binary->file, offset + past),
				     address + past - start, 0, &frame))
			return true;
	return false;
}

/*
 * Assembly may give a function no size, and has labels within it too. The function is the first
 * label that leads to the address. Failing that it is the nearest, unless others were stripped.
 */
static const struct elf_symbol *label_before(struct binary *binary, uint64_t address)
{
	const struct range *described = ranges_floor(cfi_functions(binary), address);
	AUTO_ARRAY const struct elf_symbol **labels =
		symbol_table_labels(symbols(binary), described ? described->end : 0, address);
	for (ptrdiff_t i = arrlen(labels) - 1; i >= 0; i--)
		if (labels[i]->start == address || leads_to(binary, labels[i]->start, address))
			return labels[i];
	return labels && address < labels[0]->section_end ? labels[0] : NULL;
}

const char *binary_function(struct binary *binary, uint64_t address, uint64_t *start)
{
	const struct symbol_table *table = symbols(binary);
	const struct elf_symbol *symbol = symbol_table_find(table, address);
	struct go_function go;
	if (!symbol && go_function_at(&binary->go.table, address, &go)) {
		*start = go.start;
		return go.name;
	}
	if (!symbol) {
		const struct range *function = ranges_find(cfi_functions(binary), address);
		*start = function ? function->start : address;
		symbol = function
				 ? symbol_table_at(table, *start) ?: symbol_table_at(table, address)
				 : label_before(binary, address);
	}
	if (symbol)
		*start = symbol->start;
	return symbol ? symbol->name : NULL;
}

bool binary_entry_point(struct binary *binary, uint64_t address, uint64_t *start)
{
	const struct elf_symbol *symbol = symbol_table_find(symbols(binary), address);
	if (!symbol && find_startup_function(&binary->file, address, start))
		return true;
	symbol = symbol ?: label_before(binary, address);
	if (!symbol || (!symbol->size && !symbol->is_entry))
		return false;
	*start = symbol->start;
	/* A cold part is jumped to, with its function's frame in place. */
	return !strstr(symbol->name, ".cold");
}

bool binary_function_range(struct binary *binary, uint64_t address, struct range *range)
{
	const struct range *described = ranges_find(cfi_functions(binary), address);
	if (described) {
		*range = *described;
		return true;
	}
	const struct elf_symbol *symbol = symbol_table_find(symbols(binary), address);
	if (symbol)
		*range = (struct range){ symbol->start, symbol->start + symbol->size, 0 };
	return symbol;
}

const char **binary_aliases(struct binary *binary, uint64_t address)
{
	return symbol_table_aliases(symbols(binary), address);
}

const char *binary_variable(struct binary *binary, uint64_t address, struct range *extent)
{
	struct symbol_table *table = &binary->variables;
	if (first_use(binary, PART_VARIABLES)) {
		table->of_variables = true;
		symbol_table_add(table, &binary->file);
		if (debug_file(binary) != &binary->file)
			symbol_table_add(table, &binary->debug_file);
		symbol_table_sort(table);
		binary->variable_names = xcalloc(arrlenu(table->symbols) + 1, sizeof(char *));
	}
	const struct elf_symbol *symbol = symbol_table_find(table, address);
	if (!symbol)
		return NULL;
	*extent = (struct range){ symbol->start, symbol->start + symbol->size, 0 };
	char **name = &binary->variable_names[symbol - table->symbols];
	if (!*name)
		*name = variable_display_name(symbol->name);
	return *name;
}

static bool read_split_unit(void *context, Dwarf_Die *skeleton, Dwarf_Die *split)
{
	struct binary *binary = context;
	const struct binary_host *host = binary->host;
	const char *missing;
	if (find_split_unit(host, binary->id, debug_file(binary), skeleton, split, &missing))
		return true;
	if (missing && first_use(binary, PART_SPLIT_NOTE)) {
		AUTO_FREE char *text = xasprintf(
			"inlined calls in %s are not shown: %.*s is missing or from another build, "
			"and dwell reads no .dwp file",
			binary->path, MAX_TEXT_BYTES, missing);
		host->note(host->context, text);
	}
	return false;
}

struct source_map *binary_source(struct binary *binary)
{
	if (first_use(binary, PART_SOURCE)) {
		source_map_init(&binary->source, debug_info(binary));
		binary->source.find_split_unit = binary->host ? read_split_unit : NULL;
		binary->source.context = binary;
	}
	return &binary->source;
}
