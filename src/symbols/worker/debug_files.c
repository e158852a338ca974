#include "symbols/worker/debug_files.h"

#include <dwarf.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <lzma.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <zstd.h>

#include "base/containers.h"
#include "symbols/worker/dwarf_names.h"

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

enum {
	/* DEFLATE cannot pack tighter, and zstd does so only with small sections. */
	MAX_RATIO = 1032,
	SMALL_SECTION_BYTES = 16 << 20,
	PACKED_BY_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
};

static bool unpack(const GElf_Chdr *packing, const uint8_t *packed, size_t size, void *bytes,
		   struct libdeflate_decompressor *decompressor)
{
	if (packing->ch_type == PACKED_BY_ZSTD)
		return ZSTD_decompress(bytes, packing->ch_size, packed, size) == packing->ch_size;
	return packing->ch_type == ELFCOMPRESS_ZLIB &&
	       !libdeflate_zlib_decompress(decompressor, packed, size, bytes, packing->ch_size,
					   NULL);
}

/* Leaves it as it is unless its data is sound. The file owns the unpacked bytes. */
static void inflate_section(struct elf_file *file, Elf_Scn *section,
			    struct libdeflate_decompressor *decompressor)
{
	GElf_Shdr header;
	GElf_Chdr packing;
	if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS ||
	    !gelf_getchdr(section, &packing))
		return;
	Elf_Data *data = elf_getdata(section, NULL);
	size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	if (!data || data->d_size <= skipped ||
	    packing.ch_size > MAX(data->d_size * MAX_RATIO, (size_t)SMALL_SECTION_BYTES))
		return;
	AUTO_FREE void *bytes = malloc(packing.ch_size);
	if (!bytes || !unpack(&packing, (const uint8_t *)data->d_buf + skipped,
			      data->d_size - skipped, bytes, decompressor))
		return;
	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	if (!gelf_update_shdr(section, &header))
		return;
	data->d_buf = bytes;
	data->d_size = packing.ch_size;
	data->d_type = ELF_T_BYTE;
	arrput(file->unpacked, TAKE(bytes));
}

static void inflate_debug_sections(struct elf_file *file)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	for (Elf_Scn *section = NULL; decompressor && (section = elf_nextscn(file->elf, section));)
		inflate_section(file, section, decompressor);
	libdeflate_free_decompressor(decompressor);
}

/* Once libdw has unpacked it, also from GNU's older format. */
static Elf_Data *dwarf_section(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	AUTO_FREE char *packed_name = xasprintf(".z%s", name + 1);
	Elf_Data *data = elf_getdata(elf_file_section(file, name, &header)
					     ?: elf_file_section(file, packed_name, &header),
				     NULL);
	return data && data->d_buf ? data : NULL;
}

/*
 * Linkers leave the lines of discarded code at address 0, from where they reach into live code, and
 * libdw sorts all of a unit's lines into one table. So each such sequence is moved far away.
 */
static void move_discarded_lines(const struct elf_file *file)
{
	static const uint8_t starts_at_0[11] = { 0, 9, DW_LNE_set_address };
	Elf_Data *lines = dwarf_section(file, ".debug_line");
	if (!lines)
		return;
	uint8_t *at = lines->d_buf, *end = at + lines->d_size;
	while ((at = memmem(at, end - at, starts_at_0, sizeof starts_at_0)))
		at[sizeof starts_at_0 - 1] = 0x40;
}

/* libdw decompresses every section that it knows, so hide the large ones that we never read. */
Dwarf *begin_dwarf(struct elf_file *file)
{
	static const char *const unused[] = {
		".debug_loc",	  ".debug_loclists", ".debug_macro",
		".debug_macinfo", ".debug_pubnames", ".debug_aranges"
	};
	for (size_t i = 0; i < COUNT_OF(unused); i++) {
		GElf_Shdr header;
		Elf_Scn *section = elf_file_section(file, unused[i], &header);
		header.sh_type = SHT_NOBITS;
		if (section)
			gelf_update_shdr(section, &header);
	}
	inflate_debug_sections(file);
	Dwarf *dwarf = file->elf ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
	if (dwarf)
		move_discarded_lines(file);
	return dwarf;
}

static bool holds_unit(struct elf_file *file, uint64_t wanted_id)
{
	Dwarf *dwarf = elf_file_parse(file) ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
	uint64_t id = 0;
	for (Dwarf_CU *unit = NULL;
	     dwarf && id != wanted_id &&
	     dwarf_get_units(dwarf, unit, &unit, NULL, NULL, NULL, NULL) == 0;)
		dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	dwarf_end(dwarf);
	return id == wanted_id;
}

/* Takes the descriptor. Gives one that we may open again through /proc, or -1. */
static int accept_split_file(int fd, uint64_t id)
{
	AUTO_CLOSE int offered = fd;
	AUTO(elf_file_deinit) struct elf_file file;
	elf_file_init(&file, fcntl(fd, F_DUPFD_CLOEXEC, 0));
	if (!holds_unit(&file, id))
		return -1;
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	if (access(path, R_OK) == 0)
		return take_fd(&offered);
	AUTO_CLOSE int copy = memfd_create("dwo", MFD_CLOEXEC);
	off_t from = 0;
	return sendfile(copy, fd, &from, file.size) == (ssize_t)file.size ? take_fd(&copy) : -1;
}

/*
 * libdw joins the two units only if it opens the file itself, by the name in the skeleton. That
 * could lead anywhere, so for that moment it is given strings in which the name is our descriptor.
 */
static bool join_split_unit(struct elf_file *file, Dwarf_Die *skeleton, const char *name, int fd,
			    Dwarf_Die *split)
{
	Elf_Data *strings = dwarf_section(file, ".debug_str");
	size_t offset = strings ? (uintptr_t)name - (uintptr_t)strings->d_buf : 0;
	if (!strings || offset >= strings->d_size)
		return false;
	AUTO_FREE char *stand_in = xcalloc(strings->d_size + sizeof "/proc/self/fd/2147483647", 1);
	sprintf(stand_in + offset, "/proc/self/fd/%d", fd);
	void *real = strings->d_buf;
	strings->d_buf = stand_in;
	int failed = dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, split, NULL, NULL, NULL);
	strings->d_buf = real;
	return !failed && split->addr;
}

bool find_split_unit(const struct binary_host *host, uint64_t module_id, struct elf_file *file,
		     Dwarf_Die *skeleton, Dwarf_Die *split, const char **missing)
{
	uint64_t id;
	const char *name =
		die_text(skeleton, DW_AT_dwo_name) ?: die_text(skeleton, DW_AT_GNU_dwo_name);
	*missing = name;
	if (!name || dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) != 0)
		return false;
	const char *folder = name[0] == '/' ? NULL : die_text(skeleton, DW_AT_comp_dir);
	AUTO_FREE char *path = folder ? xasprintf("%s/%s", folder, name) : xstrdup(name);
	AUTO_CLOSE int fd = -1;
	for (enum wanted_file wanted = WANT_FIRST_DEBUG_FILE; fd < 0;
	     wanted = WANT_NEXT_DEBUG_FILE) {
		int offered = host->open_file(host->context, module_id, wanted, "", path);
		if (offered < 0)
			return false;
		fd = accept_split_file(offered, id);
	}
	if (join_split_unit(file, skeleton, name, fd, split))
		*missing = NULL;
	return !*missing;
}
