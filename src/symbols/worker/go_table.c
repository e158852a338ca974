#include "symbols/worker/go_table.h"

#include <fnmatch.h>
#include <string.h>

#include "base/containers.h"
#include "base/frame_role.h"
#include "symbols/protocol.h"

#define COLLECTORS "runtime.@(gcBgMarkWorker|gcAssistAlloc|bgsweep)"

/* From that address to the end of its segment. */
static struct byte_reader bytes_at(const struct elf_file *file, uint64_t address)
{
	array_each(load, file->loads) {
		uint64_t distance = address - load->p_vaddr;
		struct code place = elf_file_code(file, load->p_offset + distance);
		if (distance < load->p_filesz && place.at)
			return byte_reader_of(place.at,
					      MIN(place.after, load->p_filesz - distance));
	}
	return byte_reader_of("", 0);
}

static struct byte_reader section(const struct elf_file *file, const char *name, const char *other)
{
	GElf_Shdr header;
	if (!elf_file_section(file, name, &header) &&
	    !(other && elf_file_section(file, other, &header)))
		return byte_reader_of("", 0);
	struct byte_reader bytes = bytes_at(file, header.sh_addr);
	return byte_reader_of(bytes.at, MIN(bytes_left(&bytes), header.sh_size));
}

static void find_root(struct go_code *code)
{
	struct go_function known;
	if (!go_function_named(&code->table, "runtime.allgadd", &known))
		return;
	AUTO_ARRAY struct go_source *sources = go_sources_at(&code->table, &known, known.start);
	const char *file = sources[0].file, *rest = file ? strstr(file, "runtime/proc.go") : NULL;
	if (rest)
		code->root = byte_reader_of(file, rest - file);
}

void go_code_init(struct go_code *code, const struct elf_file *file)
{
	struct go_module module;
	GElf_Shdr text;
	if (go_read_build(section(file, ".go.buildinfo", NULL), &code->build) &&
	    go_is_known(&code->build) &&
	    go_find_module(section(file, GO_MODULE_SECTION, GO_OLDER_MODULE_SECTION), &code->build,
			   &module)) {
		code->table = (struct go_table){ bytes_at(file, module.table), module.text,
						 bytes_at(file, module.function_data) };
		find_root(code);
		return;
	}
	/* This much has not changed since 1.18, and is enough to unwind. */
	code->table.bytes = section(file, ".gopclntab", ".data.rel.ro.gopclntab");
	code->table.text = go_stated_text(code->table.bytes);
	if (!code->table.text && elf_file_section(file, ".text", &text))
		code->table.text = text.sh_addr;
}

char *go_display_name(const char *function)
{
	AUTO_FREE char *name = xstrndup(function, MAX_TEXT_BYTES);
	const char *open = strchr(name, '['), *close = strrchr(function, ']');
	if (!open || !close || close - function < open - name)
		return TAKE(name);
	AUTO_FREE char *whole = xasprintf("%.*s[...%s", (int)(open - name), name, close);
	return xstrndup(whole, MAX_TEXT_BYTES);
}

static bool begins_with(const char *text, struct byte_reader start)
{
	return bytes_left(&start) && strnlen(text, bytes_left(&start)) == bytes_left(&start) &&
	       memcmp(text, start.at, bytes_left(&start)) == 0;
}

static bool is_library(const struct go_code *code, const char *function, const char *file)
{
	const struct byte_reader *module = &code->build.module;
	if (strncmp(function, "main.", strlen("main.")) == 0 ||
	    (begins_with(function, *module) && strchr("./", function[bytes_left(module)])))
		return false;
	if (strstr(file, "@v") || strstr(file, "/vendor/"))
		return true;
	/* Under -trimpath, paths begin with their package's, and only others' have a domain. */
	bool is_standard = bytes_left(&code->root)
				   ? begins_with(file, code->root)
				   : *file != '/' && file[strcspn(file, "./")] == '/';
	/* Go's own commands lie beside the standard library. */
	return is_standard && strncmp(function, "cmd/", strlen("cmd/")) != 0;
}

unsigned go_roles(const struct go_code *code, const struct go_source *source)
{
	if (fnmatch(COLLECTORS, source->function, FNM_EXTMATCH) == 0)
		return ROLE_LIBRARY | ROLE_COLLECTOR;
	return is_library(code, source->function, source->file ?: "") ? ROLE_LIBRARY : 0;
}
