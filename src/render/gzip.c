#include "render/gzip.h"

#include <libdeflate.h>

#include "base/containers.h"

#define COMPRESSION_LEVEL 6

uint8_t *gzip(const void *bytes, size_t size)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
	size_t room = libdeflate_gzip_compress_bound(compressor, size);
	uint8_t *packed = NULL;
	arrsetlen(packed, room);
	size_t packed_size = libdeflate_gzip_compress(compressor, bytes, size, packed, room);
	arrsetlen(packed, packed_size);
	libdeflate_free_compressor(compressor);
	return packed;
}
