/* crowd [SECONDS [THREADS [linger]]]: busy threads share one CPU; prints the kernel's own running
 * and runnable totals. Or else it prints its pid, and they linger until standard input ends. */
#include "truth.h"

static double seconds;
static bool lingers;
static atomic_int at_work;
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
	if (lingers && --at_work == 0)
		truth("pid", getpid());
	if (lingers)
		(void)!read(0, &(char){ 0 }, 1);
	return unused;
}

int main(int argc, char **argv)
{
	seconds = arg_or(argc, argv, 1, 3);
	int count = arg_or(argc, argv, 2, 4);
	lingers = argc > 3;
	at_work = count;
	pthread_t threads[count];
	stay_on_this_cpu();
	for (int i = 0; i < count; i++)
		threads[i] = start_thread("grinder", grind, NULL);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	truth("running", running_ns / 1e9);
	truth("runnable", runnable_ns / 1e9);
}
