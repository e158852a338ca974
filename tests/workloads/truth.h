/* What the workloads share: clocks, busy work, and the "truth KEY VALUE" lines they print. */
#pragma once
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Keeps a function under its own name and in its own frame at any optimisation level. */
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

#define MUST(ok)                                                                                   \
	do {                                                                                       \
		if (!(ok)) {                                                                       \
			perror(#ok);                                                               \
			exit(1);                                                                   \
		}                                                                                  \
	} while (0)

/* Adds the wall time of `call` to `total`. */
#define TIMED(total, call)                                                                         \
	do {                                                                                       \
		double t0_ = now();                                                                \
		call;                                                                              \
		(total) += now() - t0_;                                                            \
	} while (0)

static inline double clock_seconds(clockid_t clock)
{
	struct timespec t;
	clock_gettime(clock, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

static inline double now(void)
{
	return clock_seconds(CLOCK_MONOTONIC);
}

static inline double arg_or(int argc, char **argv, int index, double fallback)
{
	return index < argc ? atof(argv[index]) : fallback;
}

static inline void truth(const char *key, double value)
{
	printf("truth %s %.6f\n", key, value);
	fflush(stdout);
}

/* A fixed amount of arithmetic, roughly a nanosecond or two a step. */
static inline __attribute__((always_inline)) void churn(long steps)
{
	unsigned long x = 88172645463325252UL;
	for (long i = 0; i < steps; i++) {
		x ^= x << 13, x ^= x >> 7, x ^= x << 17;
		__asm__ volatile("" : "+r"(x));
	}
}

static inline __attribute__((always_inline)) void spin_for(double seconds)
{
	for (double end = now() + seconds; now() < end;)
		churn(1000);
}

static inline __attribute__((always_inline)) void sleep_for(double seconds)
{
	struct timespec t = { (time_t)seconds, (long)((seconds - (time_t)seconds) * 1e9) };
	nanosleep(&t, NULL);
}

/* Until the process's main thread is in one of those states, as /proc spells them. */
static inline void await_state(pid_t pid, const char *states)
{
	char path[32], line[256] = "";
	snprintf(path, sizeof path, "/proc/%d/stat", pid);
	for (;; sleep_for(0.001)) {
		int fd = open(path, O_RDONLY);
		MUST(read(fd, line, sizeof line - 1) > 0 && close(fd) == 0);
		if (strchr(states, strrchr(line, ')')[2]))
			return;
	}
}

static inline pthread_t start_thread(const char *name, void *(*body)(void *), void *arg)
{
	pthread_attr_t attr;
	pthread_t thread;
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 << 10);
	MUST((errno = pthread_create(&thread, &attr, body, arg)) == 0);
	pthread_attr_destroy(&attr);
	pthread_setname_np(thread, name);
	return thread;
}

/* Threads started afterwards inherit the CPU. */
static inline void stay_on_this_cpu(void)
{
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	MUST(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
}
