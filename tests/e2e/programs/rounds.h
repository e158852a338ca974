/* What the programs with known stacks do at the bottom: compute, then sleep, round after round. */
#pragma once
#include <stdlib.h>
#include <time.h>

/* Neither inlined, nor merged with a function that looks the same, nor left by a tail call. */
#define FRAME __attribute__((noinline, used))
#define STAY() __asm__ volatile("# %0" : : "i"(__LINE__) : "memory")

static FRAME void spin(void)
{
	for (int i = 0; i < 8000000; i++)
		STAY();
}

static FRAME void nap(void)
{
	struct timespec time = { 0, 2000000 };
	nanosleep(&time, NULL);
	STAY();
}

static FRAME void work(int rounds)
{
	while (rounds--) {
		spin();
		nap();
	}
	STAY();
}
