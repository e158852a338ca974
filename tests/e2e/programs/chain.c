/* chain ROUNDS: two threads work under known callers. */
#include <pthread.h>

#include "rounds.h"

static FRAME void inner(int rounds)
{
	volatile char varying[rounds % 64 + 1];
	varying[0] = 0;
	work(rounds + varying[0]);
	STAY();
}

static FRAME void outer(int rounds)
{
	inner(rounds);
	STAY();
}

static FRAME void *second(void *rounds)
{
	outer(*(int *)rounds);
	STAY();
	return NULL;
}

int main(int argc, char **argv)
{
	int rounds = atoi(argv[argc - 1]);
	pthread_t thread;
	pthread_create(&thread, NULL, second, &rounds);
	outer(rounds);
	pthread_join(thread, NULL);
	return 0;
}
