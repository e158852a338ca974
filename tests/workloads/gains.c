/*
 * gains SHAPE [PERCENT]: programs in which a faster hot() gains more or less than it seems to. That
 * share of its work is really left out, to check `why --cut hot=PERCENT` against.
 */
#include "truth.h"

#define ROUNDS 60
#define FRAME_S (1 / 70.0)
#define PAGE 4096

static double kept = 1;
static int queue[2];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t meeting;

static inline __attribute__((always_inline)) void compute(double seconds)
{
	double end = clock_seconds(CLOCK_THREAD_CPUTIME_ID) + seconds;
	while (clock_seconds(CLOCK_THREAD_CPUTIME_ID) < end)
		churn(10000);
}

FRAME static void hot(double seconds)
{
	compute(kept * seconds);
}

FRAME static void cold(double seconds)
{
	compute(seconds);
}

static void in_threads(int count, void *(*body)(void *))
{
	pthread_t threads[count];
	for (long i = 0; i < count; i++)
		threads[i] = start_thread("worker", body, (void *)i);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void serial(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		hot(0.006);
		sleep_for(0.004);
	}
}

static void deadline(void)
{
	double due = now();
	for (int i = 0; i < ROUNDS; i++) {
		hot(0.008);
		due += FRAME_S;
		struct timespec time = { (time_t)due, (long)((due - (time_t)due) * 1e9) };
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
	}
}

static void relative(void)
{
	double due = now();
	for (int i = 0; i < ROUNDS; i++) {
		hot(0.008);
		due += FRAME_S;
		double left = due - now();
		if (left > 0)
			usleep(left * 1e6);
	}
}

static void *produce(void *size)
{
	static char item[PAGE];
	for (int i = 0; i < 2 * ROUNDS; i++) {
		sleep_for(0.004);
		MUST(write(queue[1], item, (size_t)size) > 0);
	}
	pause();
	return NULL;
}

static void consume(size_t size)
{
	static char item[PAGE];
	MUST(pipe(queue) == 0);
	start_thread("producer", produce, (void *)size);
	for (int i = 0; i < 2 * ROUNDS; i++) {
		MUST(read(queue[0], item, size) > 0);
		hot(0.006);
	}
}

static void consumer(void)
{
	consume(1);
}

static void bounded(void)
{
	consume(PAGE);
}

static void *doze(void *unused)
{
	sleep_for(0.4);
	return unused;
}

static void join(void)
{
	pthread_t other = start_thread("dozer", doze, NULL);
	hot(0.6);
	pthread_join(other, NULL);
}

static void *jostle(void *index)
{
	((long)index % 2 ? hot : cold)(0.15);
	return NULL;
}

static void crowd(void)
{
	cpu_set_t cpus;
	MUST(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
	in_threads(4 * CPU_COUNT(&cpus), jostle);
}

static void *take_turns(void *unused)
{
	for (int i = 0; i < ROUNDS; i++) {
		pthread_mutex_lock(&mutex);
		hot(0.003);
		pthread_mutex_unlock(&mutex);
		sleep_for(0.004);
	}
	return unused;
}

static void lock(void)
{
	in_threads(4, take_turns);
}

static void *meet(void *unused)
{
	for (int i = 0; i < ROUNDS; i++) {
		sleep_for(0.007);
		pthread_barrier_wait(&meeting);
	}
	return unused;
}

static void barrier(void)
{
	pthread_barrier_init(&meeting, NULL, 2);
	pthread_t other = start_thread("dozer", meet, NULL);
	for (int i = 0; i < ROUNDS; i++) {
		hot(0.01);
		pthread_barrier_wait(&meeting);
	}
	pthread_join(other, NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = { { "serial", serial },	 { "deadline", deadline }, { "relative", relative },
		       { "consumer", consumer }, { "bounded", bounded },   { "join", join },
		       { "crowd", crowd },	 { "lock", lock },	   { "barrier", barrier } };
	kept = 1 - arg_or(argc, argv, 2, 0) / 100;
	for (size_t i = 0; argc > 1 && i < sizeof shapes / sizeof *shapes; i++) {
		if (strcmp(argv[1], shapes[i].name) == 0) {
			shapes[i].run();
			return 0;
		}
	}
	fprintf(stderr, "usage: gains SHAPE [PERCENT]\n");
	return 2;
}
