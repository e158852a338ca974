/* Steps through calls that go by the PLT, and sleeps in a signal handler at each instruction. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define CHANGE_FLAGS(how)                                                                          \
	__asm__ volatile("pushf; .cfi_adjust_cfa_offset 8; " how ", (%%rsp); popf;"                \
			 ".cfi_adjust_cfa_offset -8" ::                                            \
				 : "memory")

static int chosen(void)
{
	return 0;
}

static __attribute__((used)) void *r(void)
{
	return chosen;
}

int indirect(void) __attribute__((ifunc("r")));
void on_step(int signal);

void on_step(int signal)
{
	(void)signal;
	/* NOLINTNEXTLINE(bugprone-signal-handler) */
	usleep(40000); /* longer than the highest threshold of 15 processes */
	__asm__ volatile("");
}

int main(void)
{
	long (*volatile none)(void) = NULL;
	signal(SIGTRAP, on_step);
	long result = labs((long)none) + indirect(); /* which binds them */
	CHANGE_FLAGS("orl $0x100");
	result += labs((long)none) + indirect();
	CHANGE_FLAGS("andl $~0x100");
	return result != 0;
}
