/* uring: has the kernel add a thread to the process, to poll an io_uring. */
#include "truth.h"
#include <linux/io_uring.h>
#include <sys/syscall.h>

int main(void)
{
	struct io_uring_params parameters = { .flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 1 };
	MUST(syscall(SYS_io_uring_setup, 1, &parameters) >= 0);
}
