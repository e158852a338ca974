#include "recording/block.h"

#include <errno.h>
#include <libdeflate.h>
#include <string.h>

#include "base/containers.h"

static const uint8_t file_magic[8] = { 0x89, 'D', 'W', 'E', 'L', 'L', '\r', '\n' };
static const uint8_t block_marker[4] = { 0xd7, 'B', 'L', 'K' };

enum {
	BLOCK_HEADER_BYTES = 16,
	CHECKED_BYTES = 12, /* either header ends with the CRC of this much */
	BLOCK_STARTS_CHUNK = 1,
	MAX_STORED_BYTES = ZSTD_COMPRESSBOUND(MAX_BLOCK_BYTES),
	/* Keeps the work of reading in proportion to the size of the file. */
	MAX_RATIO = 128,
	COMPRESSION_LEVEL = 3,
};

static void put_checksum(uint8_t **out)
{
	put_u32(out, libdeflate_crc32(0, *out + arrlen(*out) - CHECKED_BYTES, CHECKED_BYTES));
}

void put_file_header(uint8_t **out)
{
	put_bytes(out, file_magic, sizeof file_magic);
	put_u32(out, FORMAT_VERSION);
	put_checksum(out);
}

void put_block(uint8_t **out, ZSTD_CCtx *zstd, const uint8_t *records, size_t size,
	       bool starts_chunk)
{
	size_t room = ZSTD_compressBound(size);
	AUTO_FREE uint8_t *stored = xcalloc(room, 1);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
	size_t stored_bytes = ZSTD_compress2(zstd, stored, room, records, size);
	if (ZSTD_isError(stored_bytes))
		abort(); /* with that much room, only for want of memory */
	stored_bytes = MAX(stored_bytes, size / MAX_RATIO + 1);

	put_bytes(out, block_marker, sizeof block_marker);
	put_u32(out, starts_chunk ? BLOCK_STARTS_CHUNK : 0);
	put_u32(out, stored_bytes);
	put_checksum(out);
	put_bytes(out, stored, stored_bytes);
}

bool starts_as_recording(int fd)
{
	uint8_t bytes[sizeof file_magic];
	return pread(fd, bytes, sizeof bytes, 0) == sizeof bytes &&
	       memcmp(bytes, file_magic, sizeof bytes) == 0;
}

struct error *check_file_header(int fd, const char *name)
{
	uint8_t bytes[FILE_HEADER_BYTES];
	ssize_t size = pread(fd, bytes, sizeof bytes, 0);
	if (size < 0)
		return error_errno(errno, "cannot read %s", name);
	if (size == 0)
		return error_new("%s is empty", name);
	if (memcmp(bytes, file_magic, MIN((size_t)size, sizeof file_magic)) != 0)
		return error_new("%s is not a dwell recording", name);

	struct byte_reader header = byte_reader_of(bytes, size);
	read_bytes(&header, sizeof file_magic);
	uint32_t version = read_u32(&header), checksum = read_u32(&header);
	if (header.failed)
		return error_new("%s is cut short, before any data", name);
	/* A version that fails its checksum says nothing; the blocks have checksums of their own.
	 */
	if (version > FORMAT_VERSION && checksum == libdeflate_crc32(0, bytes, CHECKED_BYTES))
		return error_new("%s is from a newer dwell (format %u; this one reads up to %d)\n"
				 "Upgrade dwell to read it.",
				 name, version, FORMAT_VERSION);
	return NULL;
}

void block_reader_init(struct block_reader *reader, int fd, uint64_t file_bytes)
{
	*reader = (struct block_reader){ .fd = fd,
					 .offset = FILE_HEADER_BYTES,
					 .file_bytes = file_bytes,
					 .zstd = ZSTD_createDCtx(),
					 .stored = xrealloc(NULL, MAX_STORED_BYTES),
					 .content = xrealloc(NULL, MAX_BLOCK_BYTES) };
}

void block_reader_deinit(struct block_reader *reader)
{
	ZSTD_freeDCtx(reader->zstd);
	free(reader->stored);
	free(reader->content);
}

/* Fills `stored` from the offset. False if the file ends first. */
static bool load(struct block_reader *reader, uint64_t offset, size_t size)
{
	if (offset + size > reader->file_bytes)
		return false;
	ssize_t got = pread(reader->fd, reader->stored, size, offset);
	if (got < 0)
		reader->errnum = errno;
	return got == (ssize_t)size;
}

static bool parse_header(const uint8_t *bytes, uint32_t *flags, uint32_t *stored_bytes)
{
	if (memcmp(bytes, block_marker, sizeof block_marker) != 0)
		return false;
	struct byte_reader header = byte_reader_of(bytes, BLOCK_HEADER_BYTES);
	read_bytes(&header, sizeof block_marker);
	*flags = read_u32(&header);
	*stored_bytes = read_u32(&header);
	return read_u32(&header) == libdeflate_crc32(0, bytes, CHECKED_BYTES) &&
	       *stored_bytes <= MAX_STORED_BYTES;
}

uint64_t end_of_block(int fd, uint64_t offset)
{
	uint8_t header[BLOCK_HEADER_BYTES];
	uint32_t flags, stored_bytes;
	if (pread(fd, header, sizeof header, offset) != sizeof header ||
	    !parse_header(header, &flags, &stored_bytes))
		return 0;
	return offset + sizeof header + stored_bytes;
}

uint64_t find_chunk_before(int fd, uint64_t end)
{
	uint8_t window[16 << 10];
	while (end >= FILE_HEADER_BYTES + BLOCK_HEADER_BYTES) {
		size_t size = MIN(end - FILE_HEADER_BYTES, sizeof window);
		if (pread(fd, window, size, end - size) != (ssize_t)size)
			return 0;
		uint32_t flags, stored_bytes;
		for (size_t at = size - BLOCK_HEADER_BYTES + 1; at--;)
			if (parse_header(window + at, &flags, &stored_bytes) &&
			    (flags & BLOCK_STARTS_CHUNK))
				return end - size + at;
		end -= size - (BLOCK_HEADER_BYTES - 1);
	}
	return 0;
}

static void skip_damage(struct block_reader *reader, uint64_t size)
{
	reader->offset += size;
	reader->damaged_bytes += size;
}

/* Skips towards the next sound header, by at least a byte. */
static bool search_header(struct block_reader *reader)
{
	size_t window = MIN(reader->file_bytes - reader->offset, 4096), at = 1;
	if (!load(reader, reader->offset, window))
		return false;
	for (uint32_t flags, size; at + BLOCK_HEADER_BYTES <= window; at++)
		if (parse_header(reader->stored + at, &flags, &size))
			break;
	skip_damage(reader, at);
	return true;
}

static bool decompress(struct block_reader *reader, size_t stored_bytes, struct block *block)
{
	size_t frame_bytes = ZSTD_findFrameCompressedSize(reader->stored, stored_bytes);
	if (ZSTD_isError(frame_bytes))
		return false;
	size_t size = ZSTD_decompressDCtx(reader->zstd, reader->content,
					  MIN(MAX_BLOCK_BYTES, stored_bytes * MAX_RATIO),
					  reader->stored, frame_bytes);
	if (ZSTD_isError(size))
		return false;
	block->records = byte_reader_of(reader->content, size);
	return true;
}

bool block_reader_next(struct block_reader *reader, struct block *block)
{
	while (load(reader, reader->offset, BLOCK_HEADER_BYTES)) {
		uint32_t flags, stored_bytes;
		if (!parse_header(reader->stored, &flags, &stored_bytes)) {
			if (!search_header(reader))
				return false;
			continue;
		}
		if (!load(reader, reader->offset + BLOCK_HEADER_BYTES, stored_bytes))
			return false;
		block->file_bytes = BLOCK_HEADER_BYTES + stored_bytes;
		block->starts_chunk = flags & BLOCK_STARTS_CHUNK;
		if (decompress(reader, stored_bytes, block)) {
			reader->offset += block->file_bytes;
			return true;
		}
		skip_damage(reader, block->file_bytes);
	}
	return false;
}
