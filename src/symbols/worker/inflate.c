#include "symbols/worker/inflate.h"

#include <libdeflate.h>

#include "base/containers.h"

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
