/*
 * blameless nap|yield|call: `compute` takes turns with something that a poller might blame it for.
 * That is a wait for a crowded CPU, or a long system call.
 */
#include "truth.h"
#include <sys/mman.h>
#include <sys/prctl.h>

FRAME static void compute(long steps)
{
	churn(steps);
}

FRAME static void give_way(bool yields)
{
	if (yields)
		sched_yield();
	else
		sleep_for(0.0005);
}

/* It maps only the zero page. */
FRAME static void long_call(void)
{
	size_t bytes = 1 << 30;
	void *memory = mmap(NULL, bytes, PROT_READ,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE | MAP_NORESERVE, -1, 0);
	MUST(memory != MAP_FAILED && munmap(memory, bytes) == 0);
}

static void *hog(void *unused)
{
	spin_for(60);
	return unused;
}

int main(int argc, char **argv)
{
	MUST(argc == 2);
	double in_compute = 0, in_other = 0;
	if (strcmp(argv[1], "call") == 0) {
		prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
		while (clock_seconds(CLOCK_THREAD_CPUTIME_ID) < 1) {
			double before = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
			long_call();
			in_other += clock_seconds(CLOCK_THREAD_CPUTIME_ID) - before;
			TIMED(in_compute, compute(5000000));
		}
	} else {
		stay_on_this_cpu();
		for (int i = 0; i < 6; i++)
			start_thread("hog", hog, NULL);
		for (int i = 0; i < 10; i++)
			give_way(argv[1][0] == 'y');
		while (in_other < 1) {
			TIMED(in_compute, compute(50000));
			TIMED(in_other, give_way(argv[1][0] == 'y'));
		}
	}
	truth("compute", in_compute);
	truth("other", in_other);
}
