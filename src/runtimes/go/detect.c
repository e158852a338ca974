/*
 * Finds the runtime's variables and offsets, which stripping takes the symbols of, in the
 * instructions that use them and in the types that reflection would read.
 */
#include <string.h>

#include "base/containers.h"
#include "runtimes/go/go.h"
#include "runtimes/go/table.h"

enum {
	MOST_SECTIONS = 256,
	MOST_PART_BYTES = 256 << 20,
	MOST_CODE_BYTES = 4096,
	MOST_FIELDS = 256,
	/* In a type's descriptor. */
	TYPE_KIND = 23,
	TYPE_ELEMENT = 48,
	TYPE_FIELDS = 56,
	KIND_STRUCT = 25,
	/* Of x86-64. */
	OPCODE_LOAD = 0x8b,
	OPCODE_ADDRESS = 0x8d,
};

/* An array for the caller; empty unless the file has all of it. */
static uint8_t *read_part(const struct exports *exports, uint64_t address, uint64_t size)
{
	uint8_t *bytes = NULL;
	if (!size || size > MOST_PART_BYTES || !exports_file_offset(exports, address + size - 1))
		return NULL;
	if (!exports_read(exports, address, arraddnptr(bytes, size), size))
		arrfree(bytes);
	return bytes;
}

static struct byte_reader reader_of(const uint8_t *array)
{
	return byte_reader_of(array ?: (const uint8_t *)"", arrlenu(array));
}

static uint8_t *read_section(const struct exports *exports, const char *name)
{
	Elf64_Ehdr file;
	Elf64_Shdr sections[MOST_SECTIONS];
	char names[4096] = "";
	if (pread(exports->fd, &file, sizeof file, 0) != sizeof file)
		return NULL;
	ssize_t count = pread(exports->fd, sections,
			      MIN(file.e_shnum, MOST_SECTIONS) * sizeof *sections, file.e_shoff) /
			(ssize_t)sizeof *sections;
	if (file.e_shstrndx >= count ||
	    pread(exports->fd, names, sizeof names - 1, sections[file.e_shstrndx].sh_offset) <= 0)
		return NULL;
	for (ssize_t i = 0; i < count; i++)
		if (sections[i].sh_name < sizeof names &&
		    !strcmp(names + sections[i].sh_name, name))
			return read_part(exports, sections[i].sh_addr, sections[i].sh_size);
	return NULL;
}

static uint8_t *read_code(const struct exports *exports, const struct go_table *table,
			  const char *name, uint64_t *start)
{
	struct go_function function;
	if (!go_function_named(table, name, &function))
		return NULL;
	*start = function.start;
	return read_part(exports, *start, MIN(function.end - *start, (uint64_t)MOST_CODE_BYTES));
}

static int32_t number_at(const uint8_t *code)
{
	int32_t number;
	memcpy(&number, code, sizeof number);
	return number;
}

/* An array of the addresses that the function has in 64-bit instructions with that opcode. */
static uint64_t *list_operands(const struct exports *exports, const struct go_table *table,
			       const char *name, uint8_t opcode)
{
	enum {
		LENGTH = 7
	};
	uint64_t start = 0, *addresses = NULL;
	AUTO_ARRAY uint8_t *code = read_code(exports, table, name, &start);
	for (size_t i = 0; i + LENGTH <= arrlenu(code); i++)
		if ((code[i] & ~4) == 0x48 && code[i + 1] == opcode && (code[i + 2] & 0xc7) == 5)
			arrput(addresses, start + i + LENGTH + number_at(code + i + 3));
	return addresses;
}

static bool has(const uint64_t *addresses, uint64_t wanted)
{
	array_each(address, addresses)
		if (*address == wanted)
			return true;
	return false;
}

/* To append to it, allgadd loads the three words of the slice, and no other three in a row. */
static uint64_t find_all_goroutines(const struct exports *exports, const struct go_table *table)
{
	AUTO_ARRAY uint64_t *loads = list_operands(exports, table, "runtime.allgadd", OPCODE_LOAD);
	array_each(load, loads)
		if (has(loads, *load + 8) && has(loads, *load + 16))
			return *load;
	return 0;
}

/* "mov %fs:N,%rax", or "mov $N,%rcx" before "mov %fs:(%rcx),%rax". A shared library has neither. */
static int16_t find_current_goroutine(const struct exports *exports, const struct go_table *table)
{
	uint64_t start;
	AUTO_ARRAY uint8_t *code = read_code(exports, table, "runtime.systemstack", &start);
	for (size_t i = 0; i + 11 <= arrlenu(code); i++) {
		int32_t offset = 0;
		if (memcmp(code + i, "\x64\x48\x8b\x04\x25", 5) == 0)
			offset = number_at(code + i + 5);
		else if (memcmp(code + i, "\x48\xc7\xc1", 3) == 0 && code[i + 7] == 0x64)
			offset = number_at(code + i + 3);
		if (offset < 0 && offset >= INT16_MIN)
			return offset;
	}
	return 0;
}

static uint64_t word_at(const struct exports *exports, uint64_t address)
{
	uint64_t word = 0;
	return exports_read(exports, address, &word, sizeof word) ? word : 0;
}

struct field {
	uint64_t name, type, offset;
};

/* A name is a byte of flags, its length, and its letters. Zeros if the type has no such field. */
static struct field find_field(const struct exports *exports, uint64_t type, const char *name)
{
	struct field fields[MOST_FIELDS];
	size_t length = strlen(name);
	uint64_t count = word_at(exports, type + TYPE_FIELDS + 8);
	if ((word_at(exports, type + TYPE_KIND) & 31) != KIND_STRUCT || count > MOST_FIELDS ||
	    !exports_read(exports, word_at(exports, type + TYPE_FIELDS), fields,
			  count * sizeof *fields))
		return (struct field){ 0 };
	for (size_t i = 0; i < count; i++) {
		uint8_t found[32];
		if (exports_read(exports, fields[i].name, found, 2 + length) &&
		    found[1] == length && memcmp(found + 2, name, length) == 0)
			return fields[i];
	}
	return (struct field){ 0 };
}

static bool read_layout(const struct exports *exports, uint64_t goroutine, struct go_layout *layout)
{
	uint64_t size = word_at(exports, goroutine);
	struct field saved = find_field(exports, goroutine, "sched");
	if (!saved.type || size > GO_MOST_GOROUTINE_BYTES)
		return false;
	uint64_t machine =
		word_at(exports, find_field(exports, goroutine, "m").type + TYPE_ELEMENT);
	const struct {
		uint16_t *offset;
		const char *name;
		uint64_t type, base;
	} wanted[] = {
		{ &layout->machine, "m", goroutine, 0 },
		{ &layout->saved_sp, "sp", saved.type, saved.offset },
		{ &layout->saved_pc, "pc", saved.type, saved.offset },
		{ &layout->status, "atomicstatus", goroutine, 0 },
		{ &layout->id, "goid", goroutine, 0 },
		{ &layout->entry, "startpc", goroutine, 0 },
		{ &layout->wait_reason, "waitreason", goroutine, 0 },
		{ &layout->turns, "trackingSeq", goroutine, 0 },
		{ &layout->system_goroutine, "g0", machine, 0 },
		{ &layout->user_goroutine, "curg", machine, 0 },
		{ &layout->vdso_sp, "vdsoSP", machine, 0 },
		{ &layout->vdso_pc, "vdsoPC", machine, 0 },
	};
	for (size_t i = 0; i < COUNT_OF(wanted); i++) {
		struct field field = find_field(exports, wanted[i].type, wanted[i].name);
		uint64_t offset = wanted[i].base + field.offset;
		bool is_in_machine = wanted[i].offset >= &layout->system_goroutine;
		if (!field.type || offset >= (is_in_machine ? UINT16_MAX : size))
			return false;
		*wanted[i].offset = offset;
	}
	layout->goroutine_bytes = size;
	return true;
}

static bool make_plan(const struct exports *exports, const struct go_build *build,
		      struct runtime_image *image)
{
	struct go_module module;
	AUTO_ARRAY uint8_t *data = read_section(exports, GO_MODULE_SECTION)
					   ?: read_section(exports, GO_OLDER_MODULE_SECTION);
	if (!go_find_module(reader_of(data), build, &module))
		return false;
	AUTO_ARRAY uint8_t *bytes =
		read_part(exports, module.table, module.table_end - module.table);
	struct go_table table = { reader_of(bytes), .text = module.text };
	struct runtime_plan plan = { .kind = RUNTIME_GO, .has_tasks = true };
	plan.roots[GO_ALL_GOROUTINES] = find_all_goroutines(exports, &table);
	plan.go.current_goroutine = find_current_goroutine(exports, &table);
	/* malg allocates a goroutine, and so names its type. */
	AUTO_ARRAY uint64_t *types = list_operands(exports, &table, "runtime.malg", OPCODE_ADDRESS);
	array_each(type, types) {
		if (plan.roots[GO_ALL_GOROUTINES] && read_layout(exports, *type, &plan.go)) {
			image->plan = plan;
			image->code_address = module.text;
			return true;
		}
	}
	return false;
}

bool go_detect(const struct exports *exports, struct runtime_image *image)
{
	struct go_build build;
	AUTO_ARRAY uint8_t *section = read_section(exports, ".go.buildinfo");
	if (!go_read_build(reader_of(section), &build))
		return false;
	bool is_known = READS_RUNTIMES && go_is_known(&build);
	if (is_known && make_plan(exports, &build, image))
		return true;
	AUTO_FREE char *name =
		build.minor ? xasprintf("Go 1.%u", build.minor) : xstrdup("this version of Go");
	AUTO_FREE char *why = is_known ? xstrdup("the binary lacks what describes its runtime")
				       : xasprintf("dwell reads Go 1.%d to 1.%d, on x86-64",
						   GO_OLDEST_MINOR, GO_NEWEST_MINOR);
	snprintf(image->refusal, sizeof image->refusal,
		 "The parked goroutines of %s are not shown: %s.", name, why);
	return true;
}
