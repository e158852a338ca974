/* Sleeps in an inlined call, beside a large function that a linker may discard. */
#include <unistd.h>

#define FOUR(code) code code code code
#define COUNT cell++;

volatile int cell;
void unused(void), outer_work(void);

/* NOLINTNEXTLINE(readability-function-size): it must be large */
static inline __attribute__((always_inline)) void ghost(void)
{
	FOUR(FOUR(FOUR(FOUR(FOUR(COUNT)))))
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
