/*
 * Copies a thread's memory into the ring. `other` is 0 for the current thread. Any other must be
 * read from a program that may sleep.
 */
#pragma once
#include "capture/bpf/kernel/account.h"

INLINE long read_user(struct task_struct *other, void *to, uint32_t size, uint64_t address)
{
	return other ? bpf_copy_from_user_task(to, size, (void *)address, other, 0)
		     : bpf_probe_read_user(to, size, (void *)address);
}

/* 0 if it cannot be read. */
INLINE uint64_t read_user_word(struct task_struct *other, uint64_t address)
{
	uint64_t word = 0;
	read_user(other, &word, sizeof word, address);
	return word;
}

INLINE struct extent whole_pieces(uint64_t start, uint64_t end)
{
	start &= -PIECE_BYTES;
	return (struct extent){ start, (end - start + PIECE_BYTES - 1) & -PIECE_BYTES };
}

struct copying {
	struct bpf_dynptr record;
	struct task_struct *other;
	uint64_t offset; /* in the record */
	uint64_t address, end;
};

/* No read crosses a page, so an absent page zeroes only its own part. Returns 1 when done. */
INLINE long copy_next(struct copying *copying, struct task_struct *other)
{
	uint64_t address = copying->address, size = PIECE_BYTES;
	if (address >= copying->end)
		return 1;
	if (address % PAGE_BYTES == 0 && copying->end - address >= PAGE_BYTES) {
		size = PAGE_BYTES;
		void *page = bpf_dynptr_data(&copying->record, copying->offset, PAGE_BYTES);
		if (page)
			read_user(other, page, PAGE_BYTES, address);
	} else {
		void *piece = bpf_dynptr_data(&copying->record, copying->offset, PIECE_BYTES);
		if (piece)
			read_user(other, piece, PIECE_BYTES, address);
	}
	copying->address += size;
	copying->offset += size;
	return 0;
}

static long copy_next_of_current(uint32_t index, struct copying *copying)
{
	return copy_next(copying, 0);
}

static long copy_next_of_other(uint32_t index, struct copying *copying)
{
	return copy_next(copying, copying->other);
}

/* Appends to the record. */
INLINE void copy_extent(struct copying *copying, bool of_other, struct extent extent)
{
	copying->address = extent.address;
	copying->end = extent.address + extent.size;
	uint32_t most = extent.size / PIECE_BYTES;
	if (of_other)
		bpf_loop(most, copy_next_of_other, copying, 0);
	else
		bpf_loop(most, copy_next_of_current, copying, 0);
}
