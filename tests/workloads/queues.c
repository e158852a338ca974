/* queues FILE: waits for FILE through io_uring and libaio, and on a ring for a pipe, for ever. */
#include "truth.h"
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define BLOCK_BYTES (256 << 10)

static char block[BLOCK_BYTES] __attribute__((aligned(4096)));
static int file, ring, ends[2];
static struct io_uring_params layout;
static struct io_uring_sqe *entry;
static char *queues;
static sem_t is_hungry;

static void set_up_ring(void)
{
	MUST((ring = syscall(SYS_io_uring_setup, 1, &layout)) >= 0);
	queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	entry = mmap(NULL, sizeof *entry, PROT_READ | PROT_WRITE, MAP_SHARED, ring,
		     IORING_OFF_SQES);
	MUST(queues != MAP_FAILED && entry != MAP_FAILED);
	MUST(syscall(SYS_io_uring_register, ring, IORING_REGISTER_FILES, &file, 1) == 0);
}

static void submit_and_wait(struct io_uring_sqe request)
{
	*entry = request;
	++*(atomic_uint *)(queues + layout.sq_off.tail);
	MUST(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
	++*(atomic_uint *)(queues + layout.cq_off.head);
}

FRAME static void in_ring_read(void)
{
	submit_and_wait((struct io_uring_sqe){
		.opcode = IORING_OP_READ, .fd = file, .addr = (long)block, .len = BLOCK_BYTES });
}

FRAME static void in_ring_fsync(void)
{
	submit_and_wait((struct io_uring_sqe){
		.opcode = IORING_OP_FSYNC, .flags = IOSQE_FIXED_FILE, .fd = 0 });
}

FRAME static void in_ring_pipe(void)
{
	submit_and_wait((struct io_uring_sqe){
		.opcode = IORING_OP_READ, .fd = ends[0], .addr = (long)block, .len = 1 });
}

FRAME static void in_aio_write(aio_context_t context)
{
	struct iocb request = { .aio_lio_opcode = IOCB_CMD_PWRITE,
				.aio_fildes = file,
				.aio_buf = (long)block,
				.aio_nbytes = BLOCK_BYTES };
	MUST(syscall(SYS_io_submit, context, 1, (struct iocb *[]){ &request }) == 1);
	MUST(syscall(SYS_io_getevents, context, 1, 1, &(struct io_event){ 0 }, NULL) == 1);
}

static void *feed_pipe(void *unused)
{
	for (;;) {
		sem_wait(&is_hungry);
		sleep_for(0.02);
		MUST(write(ends[1], "", 1) == 1);
	}
	return unused;
}

int main(int argc, char **argv)
{
	aio_context_t context = 0;
	MUST(argc == 2 && (file = open(argv[1], O_RDWR | O_CREAT | O_DIRECT, 0600)) >= 0);
	MUST(syscall(SYS_io_setup, 1, &context) == 0 && pipe(ends) == 0);
	set_up_ring();
	sem_init(&is_hungry, 0, 0);
	start_thread("feeder", feed_pipe, NULL);
	for (;;) {
		in_aio_write(context);
		in_ring_fsync();
		in_ring_read();
		sem_post(&is_hungry);
		in_ring_pipe();
	}
}
