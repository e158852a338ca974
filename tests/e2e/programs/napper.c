/* Sleeps under a static function and an inlined one: once, or with an argument until "go" exists.
 */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#ifndef OUTER
#define OUTER outer_work
#endif

static inline __attribute__((always_inline)) void inlined_step(void)
{
	struct timespec pause = { 0, 50000000 };
	nanosleep(&pause, NULL);
}

static __attribute__((noinline)) void OUTER(void)
{
	inlined_step();
	__asm__ volatile("");
}

int main(int argc, __attribute__((unused)) char **argv)
{
	puts("ready");
	fflush(stdout);
	do
		OUTER();
	while (argc > 1 && access("go", F_OK) != 0);
	return 0;
}
