/* crowd [SECONDS [THREADS]]: busy threads share one CPU; prints the kernel's own running and
 * runnable totals. */
#include "truth.h"

static double seconds;
static atomic_long running_ns, runnable_ns;

FRAME static void *grind(void *unused)
{
	long on_cpu, in_queue;
	spin_for(seconds);
	FILE *stats = fopen("/proc/thread-self/schedstat", "r");
	MUST(stats && fscanf(stats, "%ld %ld", &on_cpu, &in_queue) == 2);
	fclose(stats);
	running_ns += (long)(clock_seconds(CLOCK_THREAD_CPUTIME_ID) * 1e9);
	runnable_ns += in_queue;
	return unused;
}

int main(int argc, char **argv)
{
	seconds = arg_or(argc, argv, 1, 3);
	int count = arg_or(argc, argv, 2, 4);
	pthread_t threads[count];
	stay_on_this_cpu();
	for (int i = 0; i < count; i++)
		threads[i] = start_thread("grinder", grind, NULL);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	truth("running", running_ns / 1e9);
	truth("runnable", runnable_ns / 1e9);
}
