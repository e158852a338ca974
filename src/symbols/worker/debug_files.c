#include "symbols/worker/debug_files.h"

#include <libdeflate.h>
#include <lzma.h>
#include <string.h>

#include "base/containers.h"

enum {
	MAX_UNPACKED_BYTES = 256 << 20
};

static bool has_section(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	return elf_file_section(file, name, &header);
}

/* A file of dwz's may hold nothing but strings. */
bool has_dwarf(const struct elf_file *file)
{
	return has_section(file, ".debug_info") || has_section(file, ".zdebug_info") ||
	       has_section(file, ".debug_str");
}

static bool fits(const struct elf_file *file, const struct debug_query *query)
{
	AUTO_FREE char *build_id = elf_file_build_id(file);
	if (*build_id && *query->build_id)
		return strcmp(build_id, query->build_id) == 0;
	return query->has_crc && lzma_crc32(file->bytes, file->size, 0) == query->crc;
}

void find_debug_file(const struct binary_host *host, uint64_t module_id,
		     const struct debug_query *query, struct elf_file *result)
{
	*result = (struct elf_file){ 0 };
	for (enum wanted_file wanted = WANT_FIRST_DEBUG_FILE; !has_dwarf(result);
	     wanted = WANT_NEXT_DEBUG_FILE) {
		int fd = host->open_file(host->context, module_id, wanted, query->build_id,
					 query->name ?: "");
		if (fd < 0)
			return;
		struct elf_file file;
		elf_file_init(&file, fd);
		if (elf_file_parse(&file) && fits(&file, query) &&
		    (has_dwarf(&file) || (!result->elf && has_section(&file, ".symtab")))) {
			elf_file_deinit(result);
			*result = file;
		} else {
			elf_file_deinit(&file);
		}
	}
}

void unpack_mini_debug_info(const struct elf_file *file, struct elf_file *result)
{
	*result = (struct elf_file){ 0 };
	GElf_Shdr header;
	Elf_Data *packed = elf_rawdata(elf_file_section(file, ".gnu_debugdata", &header), NULL);
	if (!packed || !packed->d_buf)
		return;
	elf_file_init_blank(result, MAX_UNPACKED_BYTES);
	uint64_t memory_limit = MAX_UNPACKED_BYTES;
	size_t read = 0, written = 0;
	if (lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed->d_buf, &read, packed->d_size,
				      result->bytes, &written, result->size) == LZMA_OK)
		elf_file_parse(result);
	else
		elf_file_deinit(result);
}

/* DEFLATE cannot pack tighter than this, so a larger size is a lie. */
enum {
	MAX_RATIO = 1032
};

static void inflate_section(struct elf_file *file, Elf_Scn *section,
			    struct libdeflate_decompressor *decompressor)
{
	GElf_Shdr header;
	GElf_Chdr packing;
	if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS ||
	    !gelf_getchdr(section, &packing) || packing.ch_type != ELFCOMPRESS_ZLIB)
		return;
	Elf_Data *data = elf_getdata(section, NULL);
	size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	if (!data || data->d_size <= skipped || packing.ch_size / MAX_RATIO > data->d_size)
		return;
	AUTO_FREE void *bytes = malloc(packing.ch_size);
	if (!bytes ||
	    libdeflate_zlib_decompress(decompressor, (const uint8_t *)data->d_buf + skipped,
				       data->d_size - skipped, bytes, packing.ch_size, NULL))
		return;
	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	if (!gelf_update_shdr(section, &header))
		return;
	data->d_buf = bytes;
	data->d_size = packing.ch_size;
	data->d_type = ELF_T_BYTE;
	arrput(file->unpacked, TAKE(bytes));
}

void inflate_debug_sections(struct elf_file *file)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	for (Elf_Scn *section = NULL; decompressor && (section = elf_nextscn(file->elf, section));)
		inflate_section(file, section, decompressor);
	libdeflate_free_decompressor(decompressor);
}
