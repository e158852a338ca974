/* relay [HANDOVERS [THREADS]]: threads in a ring pass batons on, each after a little work. */
#include "truth.h"
#include <semaphore.h>

#define BATONS 4

static sem_t *turns, finished;
static long threads;
static atomic_long handovers_left;

FRAME static void *run_legs(void *own_turn)
{
	long next = ((sem_t *)own_turn - turns + 1) % threads;
	for (long left = 1; left > 0;) {
		while (sem_wait(own_turn))
			;
		left = handovers_left--;
		churn(1000 + left * 7919 % 9000);
		sem_post(left > 0 ? &turns[next] : &finished);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	handovers_left = arg_or(argc, argv, 1, 10000);
	threads = arg_or(argc, argv, 2, 1000);
	MUST((turns = calloc(threads, sizeof *turns)) && sem_init(&finished, 0, 0) == 0);
	for (long i = 0; i < threads; i++) {
		MUST(sem_init(&turns[i], 0, 0) == 0);
		start_thread("runner", run_legs, &turns[i]);
	}
	for (long i = 0; i < BATONS; i++)
		sem_post(&turns[i * threads / BATONS]);
	while (sem_wait(&finished))
		;
}
