/*
 * corners [wait]: spends a while in each place where a stack on arm64 is hard to follow. With the
 * argument, it blocks for good in a function that has no frame.
 */
#include "truth.h"
#include <alloca.h>
#include <signal.h>
#include <sys/syscall.h>

enum {
	THREADS = 200
};
static const double SECONDS = 0.4;

/* It has no frame: its return address stays in the link register. */
__attribute__((noinline)) static void leaf(void)
{
	churn(20000);
}

FRAME static void in_leaf(void)
{
	for (double end = now() + SECONDS; now() < end;)
		leaf();
}

/* Neither the PLT nor the vDSO has CFI. */
FRAME static void in_vdso(void)
{
	for (double end = now() + SECONDS; now() < end;)
		;
}

FRAME static void in_alloca(size_t size)
{
	char *room = alloca(size);
	__asm__ volatile("" : : "r"(room) : "memory");
	sleep_for(SECONDS);
}

FRAME static void handle(int number)
{
	(void)number;
	spin_for(SECONDS / 2);
	sleep_for(SECONDS / 2);
}

FRAME static void in_handler(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle }, NULL);
	raise(SIGUSR1);
}

FRAME static void on_signal_stack(void)
{
	static char stack[64 << 10];
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
}

FRAME static void *return_at_once(void *unused)
{
	return unused;
}

FRAME static void in_clone(void)
{
	for (int i = 0; i < THREADS; i++)
		pthread_join(start_thread("child", return_at_once, NULL), NULL);
}

int main(int argc, char **argv)
{
	if (argv[1])
		syscall(SYS_ppoll, NULL, 0L, NULL, NULL, 0L);
	in_leaf();
	in_vdso();
	in_alloca(100 * argc);
	in_handler();
	on_signal_stack();
	in_clone();
}
