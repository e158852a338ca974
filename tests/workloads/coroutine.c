/* coroutine: blocks for good on a stack of its own, which lies far from the thread's. */
#include "truth.h"
#include <sys/mman.h>
#include <ucontext.h>

enum {
	STACK_BYTES = 64 << 10
};

FRAME static void await_nothing(void)
{
	pause();
}

FRAME static void run_coroutine(void)
{
	truth("pid", getpid());
	await_nothing();
}

int main(void)
{
	ucontext_t coroutine;
	MUST(getcontext(&coroutine) == 0);
	coroutine.uc_stack.ss_size = STACK_BYTES;
	coroutine.uc_stack.ss_sp = mmap((void *)(1L << 32), STACK_BYTES, PROT_READ | PROT_WRITE,
					MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(coroutine.uc_stack.ss_sp != MAP_FAILED);
	makecontext(&coroutine, run_coroutine, 0);
	setcontext(&coroutine);
}
