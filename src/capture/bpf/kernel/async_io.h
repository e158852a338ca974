/* Finds the file behind a wait in io_uring or libaio, whose calls name only a queue. */
#pragma once
#include <linux/aio_abi.h>

#include "capture/bpf/kernel/readiness.h"

#define RING_PLACES 512
#define TRANSFERS_PER_RING 31 /* a prime, as requests lie at even strides */

/* IORING_OP_READV to WRITE_FIXED, SYNC_FILE_RANGE, FALLOCATE, READ, WRITE and their newer kin. */
#define URING_READS (1ULL << 1 | 1ULL << 4 | 1ULL << 22 | 1ULL << 60)
#define URING_WRITES (1ULL << 2 | 1ULL << 5 | 1ULL << 23 | 1ULL << 61)
#define URING_SYNCS (1ULL << 3 | 1ULL << 8)
#define URING_RESIZES (1ULL << 17 | 1ULL << 55)
#define URING_TRANSFERS (URING_READS | URING_WRITES | URING_SYNCS | URING_RESIZES)
#define IOSQE_CQE_SKIP_SUCCESS 0x40
#define IORING_ENTER_REGISTERED_RING 0x10
#define REGISTERED_RINGS 16

/* io_uring keeps no list of what a disk is working on. A newer request may push one out of ours. */
struct transfers {
	struct transfer {
		uint64_t request, ring, opcode;
		uint64_t submitted_ns, completed_ns;
		uint64_t file; /* once it is completed, and the request may be reused */
	} all[TRANSFERS_PER_RING];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, RING_PLACES);
	__type(key, uint32_t);
	__type(value, struct transfers);
} transfers SEC(".maps");

INLINE struct transfers *transfers_of(uint64_t ring)
{
	uint32_t place = (ring * 0x9e3779b97f4a7c15 >> 32) % RING_PLACES;
	return bpf_map_lookup_elem(&transfers, &place);
}

INLINE struct transfer *transfer_of(uint64_t ring, uint64_t request)
{
	struct transfers *of_ring = transfers_of(ring);
	uint64_t index = request % TRANSFERS_PER_RING;
	barrier_var(index); /* the verifier knows nothing of remainders */
	return of_ring && index < TRANSFERS_PER_RING ? &of_ring->all[index] : 0;
}

INLINE int note_submission(const uint64_t *context)
{
	if (!account_of(bpf_get_current_task_btf()))
		return 0;
	uint64_t address = read_kernel_word(context);
	struct io_kiocb *request = (struct io_kiocb *)address;
	uint64_t opcode = BPF_CORE_READ(request, opcode);
	uint8_t flags = 0; /* the lowest are those of the submission */
	bpf_core_read(&flags, sizeof flags, &request->flags);
	if (opcode >= 64 || !(URING_TRANSFERS >> opcode & 1) || (flags & IOSQE_CQE_SKIP_SUCCESS))
		return 0;
	uint64_t ring = (uint64_t)BPF_CORE_READ(request, ctx);
	struct transfer *transfer = transfer_of(ring, address);
	if (transfer)
		*transfer = (struct transfer){ address, ring, opcode, bpf_ktime_get_ns(), 0, 0 };
	return 0;
}

SEC("tp_btf/io_uring_submit_req")
int on_uring_submit(const uint64_t *context)
{
	return note_submission(context);
}

/* Its name before Linux 6.4. */
SEC("tp_btf/io_uring_submit_sqe")
int on_uring_submit_entry(const uint64_t *context)
{
	return note_submission(context);
}

SEC("tp_btf/io_uring_complete")
int on_uring_complete(const uint64_t *context)
{
	uint64_t request = read_kernel_word(context + 1);
	struct transfer *transfer = transfer_of(read_kernel_word(context), request);
	if (transfer && transfer->request == request && !transfer->completed_ns) {
		transfer->file = (uint64_t)BPF_CORE_READ((struct io_kiocb *)request, file);
		transfer->completed_ns = bpf_ktime_get_ns();
	}
	return 0;
}

/* It does not say which request found no room for its completion. */
SEC("tp_btf/io_uring_cqe_overflow")
int on_uring_overflow(const uint64_t *context)
{
	struct transfers *of_ring = transfers_of(read_kernel_word(context));
	for (int i = 0; of_ring && i < TRANSFERS_PER_RING; i++)
		of_ring->all[i].ring = 0;
	return 0;
}

struct transfer_search {
	uint64_t ring, oldest_ns;
	struct stack_event *event;
};

INLINE uint64_t middle_of_wait_ns(const struct stack_event *event)
{
	return event->times[0].start_ns + event->times[0].duration_ns / 2;
}

static long consider_transfer(uint32_t index, struct transfer_search *search)
{
	const struct transfers *of_ring = transfers_of(search->ring);
	if (!of_ring || index >= TRANSFERS_PER_RING)
		return 1;
	const struct transfer *transfer = &of_ring->all[index];
	if (transfer->ring != search->ring || transfer->submitted_ns > search->oldest_ns)
		return 0;
	struct io_kiocb *request = (struct io_kiocb *)transfer->request;
	uint64_t file = (uint64_t)BPF_CORE_READ(request, file);
	if (transfer->completed_ns)
		file = transfer->completed_ns < middle_of_wait_ns(search->event) ? 0
										 : transfer->file;
	if (type_of_file(file) != FILE_STORED)
		return 0;
	uint64_t operation = 1ULL << (transfer->opcode & 63);
	search->oldest_ns = transfer->submitted_ns;
	search->event->search.file = file;
	search->event->search.choice = operation & URING_READS	  ? ASYNC_READ
				       : operation & URING_WRITES ? ASYNC_WRITE
				       : operation & URING_SYNCS  ? ASYNC_FSYNC
								  : ASYNC_RESIZE;
	return 0;
}

/*
 * If the search has found a ring, this puts in its place the file of the oldest transfer to a disk
 * that was under way in the middle of the wait.
 */
GLOBAL int search_uring(struct stack_event *event)
{
	if (!event || !bpf_core_type_exists(struct io_kiocb))
		return 0;
	struct file *file = (struct file *)event->search.file;
	struct transfer_search search = { 0, middle_of_wait_ns(event), event };
	bpf_core_read(&search.ring, sizeof search.ring, &file->private_data);
	if (search.ring)
		bpf_loop(TRANSFERS_PER_RING, consider_transfer, &search, 0);
	return 0;
}

/* The ring of an io_uring_enter(), given the file that its first argument is as a descriptor. */
INLINE uint64_t entered_ring(struct task_struct *task, const uint64_t *arguments, uint64_t file)
{
	if (!(arguments[3] & IORING_ENTER_REGISTERED_RING) ||
	    !bpf_core_field_exists(task->io_uring))
		return file;
	struct io_uring_task *own = BPF_CORE_READ(task, io_uring);
	return read_kernel_word((void *)own + bpf_core_field_offset(own->registered_rings) +
				arguments[0] % REGISTERED_RINGS * sizeof file);
}

/* The start of what a libaio context points to. Its events follow. */
struct aio_header {
	uint32_t id, size, head, tail, rest[4];
};

/* The woken thread has not yet taken its first event, which points back at the request. */
INLINE void search_aio(struct task_struct *task, uint64_t context, struct poll_search *found)
{
	uint64_t ends = read_user_word(0, context + __builtin_offsetof(struct aio_header, head));
	uint64_t head = (uint32_t)ends, tail = ends >> 32;
	uint64_t event = context + sizeof(struct aio_header) + head * sizeof(struct io_event);
	uint64_t request = read_user_word(0, event + __builtin_offsetof(struct io_event, obj));
	uint64_t what =
		read_user_word(0, request + __builtin_offsetof(struct iocb, aio_lio_opcode));
	uint16_t opcode = what;
	/* A program may reuse a request's memory once it is submitted. Both start with its data. */
	if (head == tail || !what || read_user_word(0, request) != read_user_word(0, event) ||
	    opcode > IOCB_CMD_PWRITEV)
		return;
	found->file = file_of(task, what >> 32);
	found->choice = opcode == IOCB_CMD_POLL					? POLL_READABLE
			: opcode == IOCB_CMD_PREAD || opcode == IOCB_CMD_PREADV ? ASYNC_READ
			: opcode == IOCB_CMD_FSYNC || opcode == IOCB_CMD_FDSYNC ? ASYNC_FSYNC
										: ASYNC_WRITE;
}
