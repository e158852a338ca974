/* faulters [STEPS [LINGER_SECONDS]]: two threads take page faults, each its own number, and a third
 * only computes.
 */
#include "truth.h"
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
	ROUNDS = 20,
	PAGE = 4096
};

static double linger_seconds;

/* A poller needs a moment to find a thread, and to see its last totals. */
static void linger(void)
{
	sleep_for(linger_seconds);
}

FRAME static void touch_pages(long count)
{
	char *pages = mmap(NULL, count * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(pages != MAP_FAILED);
	madvise(pages, count * PAGE, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++)
		pages[i * PAGE] = 1;
	munmap(pages, count * PAGE);
}

struct faulter {
	long pages_per_round;
	struct rusage usage;
};

static void *take_faults(void *argument)
{
	struct faulter *faulter = argument;
	linger();
	for (int round = 0; round < ROUNDS; round++) {
		touch_pages(faulter->pages_per_round);
		sleep_for(0.002);
	}
	linger();
	getrusage(RUSAGE_THREAD, &faulter->usage);
	return NULL;
}

/* Two instructions for each step. */
static void *count_down(void *argument)
{
	long steps = *(long *)argument;
	linger();
#if defined(__aarch64__)
	__asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(steps) : : "cc");
#else
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(steps));
#endif
	linger();
	return NULL;
}

/* Its scheduler totals end a little above the main thread's, and so could pass for those. */
static void *fault_and_exec(void *program)
{
	for (int round = 0; round < ROUNDS; round++) {
		touch_pages(100);
		sleep_for(0.002);
	}
	sleep_for(0.15);
	execl(program, program, "after-exec", NULL);
	abort();
}

static int go_on_after_exec(void)
{
	struct rusage usage;
	sleep_for(0.15);
	touch_pages(2000);
	sleep_for(0.15);
	getrusage(RUSAGE_SELF, &usage);
	truth("all", usage.ru_minflt + usage.ru_majflt);
	return 0;
}

int main(int argc, char **argv)
{
	/* With 'exec', a thread takes faults and execs, and the new program takes more. */
	if (argc > 1 && strcmp(argv[1], "exec") == 0)
		pthread_join(start_thread("worker", fault_and_exec, argv[0]), NULL);
	if (argc > 1 && strcmp(argv[1], "after-exec") == 0)
		return go_on_after_exec();
	long steps = arg_or(argc, argv, 1, 1e7);
	linger_seconds = arg_or(argc, argv, 2, 0.15);
	struct faulter heavy = { .pages_per_round = 500 }, light = { .pages_per_round = 100 };
	pthread_t threads[] = { start_thread("heavy", take_faults, &heavy),
				start_thread("light", take_faults, &light),
				start_thread("counter", count_down, &steps) };
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	truth("heavy", heavy.usage.ru_minflt + heavy.usage.ru_majflt);
	truth("light", light.usage.ru_minflt + light.usage.ru_majflt);
	truth("heavy_switches", heavy.usage.ru_nvcsw + heavy.usage.ru_nivcsw);
}
