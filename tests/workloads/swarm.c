/* swarm [THREADS [HZ [SECONDS]]]: each thread wakes HZ times a second, out of step with the others,
 * and does a little work. */
#include "truth.h"

static long threads;
static double period, start, seconds;
static pthread_barrier_t all_started;
static atomic_long wakes;

FRAME static void await_tick(double time)
{
	struct timespec t = { (time_t)time, (long)((time - (time_t)time) * 1e9) };
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &t, NULL);
}

FRAME static void *buzz(void *index)
{
	long own_wakes = 0;
	pthread_barrier_wait(&all_started);
	double first = period * (long)index / threads;
	for (; first + own_wakes * period < seconds; own_wakes++) {
		await_tick(start + first + own_wakes * period);
		churn(200);
	}
	wakes += own_wakes;
	return NULL;
}

int main(int argc, char **argv)
{
	threads = arg_or(argc, argv, 1, 2000);
	period = 1 / arg_or(argc, argv, 2, 20);
	seconds = arg_or(argc, argv, 3, 5);
	pthread_t *all = calloc(threads, sizeof *all);
	MUST(all && pthread_barrier_init(&all_started, NULL, threads + 1) == 0);
	for (long i = 0; i < threads; i++)
		all[i] = start_thread("bee", buzz, (void *)i);
	start = now();
	pthread_barrier_wait(&all_started);
	truth("pid", getpid());
	for (long i = 0; i < threads; i++)
		pthread_join(all[i], NULL);
	truth("wakes", wakes);
	truth("wall", now() - start);
	free(all);
}
