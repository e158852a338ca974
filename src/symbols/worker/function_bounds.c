#include "symbols/worker/function_bounds.h"

#include <elfutils/libdw.h>

#include "base/bytes.h"
#include "base/containers.h"
#include "symbols/worker/machine.h"

enum {
	STARTUP_REACH_BYTES = 56,
	MAX_SWEPT_BYTES = 4 << 20,
};

/* libdw does not decode an entry's range. Compilers write it in 32 bits, relative to itself. */
struct range *functions_of_eh_frame(const struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_file_section(file, ".eh_frame", &header), NULL);
	if (!data || !data->d_buf)
		return NULL;
	struct range *functions = NULL;
	Dwarf_CFI_Entry entry;
	for (Dwarf_Off at = 0; dwarf_next_cfi(file->bytes, data, true, at, &at, &entry) == 0;) {
		if (dwarf_cfi_cie_p(&entry))
			continue;
		struct byte_reader reader = { entry.fde.start, entry.fde.end, false };
		uint64_t field = header.sh_addr + (reader.at - (const uint8_t *)data->d_buf);
		uint64_t start = field + (int32_t)read_u32(&reader);
		uint32_t size = read_u32(&reader);
		if (size && size <= INT32_MAX)
			arrput(functions, ((struct range){ start, start + size, 0 }));
	}
	ranges_sort(functions);
	return functions;
}

struct range *referenced_functions(const struct elf_file *file)
{
	GElf_Shdr text;
	if (!elf_file_section(file, ".text", &text) || text.sh_size > MAX_SWEPT_BYTES)
		return NULL;
	struct code code = elf_file_code(file, text.sh_offset);
	code.after = MIN(code.after, text.sh_size);
	AUTO_ARRAY int64_t *references = machine_references(code);
	struct range *functions = NULL;
	array_each(position, references) {
		uint64_t start = text.sh_addr + *position;
		if ((uint64_t)*position < code.after)
			arrput(functions, ((struct range){ start, start, 0 }));
	}
	ranges_sort(functions);
	return functions;
}

static void consider(uint64_t function, uint64_t address, uint64_t *nearest)
{
	if (address - function < STARTUP_REACH_BYTES)
		*nearest = MAX(*nearest, function);
}

bool find_startup_function(const struct elf_file *file, uint64_t address, uint64_t *start)
{
	static const char *const sections[][2] = { { ".init", ".init_array" },
						   { ".fini", ".fini_array" } };
	*start = 0;
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		GElf_Shdr header;
		if (elf_file_section(file, sections[i][0], &header))
			consider(header.sh_addr, address, start);
		Elf_Data *data = elf_getdata(elf_file_section(file, sections[i][1], &header), NULL);
		if (!data || !data->d_buf)
			continue;
		struct byte_reader pointers = byte_reader_of(data->d_buf, data->d_size);
		while (bytes_left(&pointers))
			consider(read_u64(&pointers), address, start);
	}
	return *start;
}
