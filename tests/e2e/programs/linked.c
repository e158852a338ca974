/* Sleeps in an inlined call, beside a large function that a linker may discard. */
#include <unistd.h>

#define FOUR(code) code code code code

volatile int cell;

static inline __attribute__((always_inline)) void ghost(void)
{
	FOUR(FOUR(FOUR(FOUR(FOUR(cell++;)))))
}

void unused(void)
{
	ghost();
}

static inline __attribute__((always_inline)) void inlined_step(void)
{
	usleep(40000); /* the line that sleeps */
}

__attribute__((noinline)) void outer_work(void)
{
	inlined_step();
	__asm__ volatile("");
}

int main(void)
{
	outer_work();
	return 0;
}
