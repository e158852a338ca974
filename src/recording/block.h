/* The outer layer of the file: its header, then checksummed, compressed blocks of records. */
#pragma once
#include <zstd.h>

#include "base/bytes.h"
#include "base/error.h"

#define FORMAT_VERSION 1
#define FILE_HEADER_BYTES 16
#define MAX_BLOCK_BYTES (512 << 10) /* before compression */

/* These append to an stb_ds array. */
void put_file_header(uint8_t **out);
void put_block(uint8_t **out, ZSTD_CCtx *zstd, const uint8_t *records, size_t size,
	       bool starts_chunk);

/* Of any version, and however damaged further on. */
bool starts_as_recording(int fd);
MUST_CHECK struct error *check_file_header(int fd, const char *name);

/* Where the block at the offset ends, by its header; 0 if that is not sound. */
uint64_t end_of_block(int fd, uint64_t offset);
/* The offset of the last sound header that starts a chunk and lies wholly before `end`, or 0. */
uint64_t find_chunk_before(int fd, uint64_t end);

struct block {
	struct byte_reader records;
	uint64_t file_bytes;
	bool starts_chunk;
};

struct block_reader {
	int fd;
	uint64_t offset, file_bytes;
	uint64_t damaged_bytes; /* skipped so far */
	int errnum;		/* of a read that failed */
	ZSTD_DCtx *zstd;
	uint8_t *stored, *content;
};

/* Borrows the descriptor. */
void block_reader_init(struct block_reader *reader, int fd, uint64_t file_bytes);
void block_reader_deinit(struct block_reader *reader);
/* Gives the next sound block, which lasts until the next call; or false at the end. */
bool block_reader_next(struct block_reader *reader, struct block *block);
