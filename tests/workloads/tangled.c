/*
 * tangled SCENE: threads and mutexes. Prints a line once the scene is set, and stays so.
 *
 *   cycle, robust, inheriting  three threads in a ring, and a fourth that waits behind them
 *   timed                      the same ring, but one of its waits has a timeout
 *   relock                     a thread locks its own mutex again
 *   many                       100 threads, each at a mutex of its own that main holds
 *   churn                      threads take two mutexes in either order, but never both
 *   handover                   main takes a mutex again and again from a sleeping holder
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define SEATS 100

static pthread_mutex_t fork_lock, knife_lock, spoon_lock;
static pthread_mutex_t *const cutlery[] = { &fork_lock, &knife_lock, &spoon_lock };
static pthread_barrier_t seated;
static int is_timed;
static volatile int meals;

/* In .data, where the others are in .bss. */
struct {
	char legs[64];
	pthread_mutex_t seats[SEATS];
} table = { .legs = "four" };

static void start(const char *name, void *(*function)(void *), uintptr_t number)
{
	pthread_t thread;
	pthread_create(&thread, NULL, function,
		       (void *)number); /* NOLINT(performance-no-int-to-ptr) */
	pthread_setname_np(thread, name);
}

static KEPT void reach_for(pthread_mutex_t *mutex)
{
	if (is_timed && mutex == &fork_lock)
		pthread_mutex_timedlock(mutex, &(struct timespec){ .tv_sec = time(NULL) + 3600 });
	else
		pthread_mutex_lock(mutex);
	meals++;
}

static void *dine(void *seat)
{
	pthread_mutex_lock(cutlery[(uintptr_t)seat]);
	pthread_barrier_wait(&seated);
	reach_for(cutlery[((uintptr_t)seat + 1) % 3]);
	return NULL;
}

static void *wash_up(void *unused)
{
	reach_for(&knife_lock);
	return unused;
}

static void *relock(void *unused)
{
	pthread_mutex_lock(&spoon_lock);
	reach_for(&spoon_lock);
	return unused;
}

static void *sit_down(void *seat)
{
	reach_for(&table.seats[(uintptr_t)seat]);
	return NULL;
}

static KEPT void linger(pthread_mutex_t *mutex, unsigned microseconds)
{
	usleep(microseconds);
	pthread_mutex_unlock(mutex);
	meals++;
}

static void *churn(void *first)
{
	for (uintptr_t turn = (uintptr_t)first;; turn++) {
		reach_for(cutlery[turn % 2]);
		linger(cutlery[turn % 2], 50);
	}
	return NULL;
}

static void *keep_fork(void *unused)
{
	for (;;) {
		pthread_mutex_lock(&fork_lock);
		pthread_barrier_wait(&seated);
		linger(&fork_lock, 50000);
		pthread_barrier_wait(&seated);
	}
	return unused;
}

static void hand_over(void)
{
	pthread_barrier_init(&seated, NULL, 2);
	start("keeper", keep_fork, 0);
	for (int i = 0; i < 8; i++) {
		pthread_barrier_wait(&seated);
		usleep(5000);
		reach_for(&fork_lock);
		pthread_mutex_unlock(&fork_lock);
		pthread_barrier_wait(&seated);
	}
}

static void set_ring(const char *scene)
{
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	if (strcmp(scene, "robust") == 0)
		pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	/* The kernel refuses to close a ring of these, so only one is. */
	pthread_mutex_init(&fork_lock, &attributes);
	if (strcmp(scene, "inheriting") == 0)
		pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&knife_lock, &attributes);
	is_timed = strcmp(scene, "timed") == 0;
	pthread_barrier_init(&seated, NULL, 4);
	start("has-fork", dine, 0);
	start("has-knife", dine, 1);
	start("has-spoon", dine, 2);
	pthread_barrier_wait(&seated);
	start("washer", wash_up, 0);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "cycle";
	if (strcmp(scene, "handover") == 0) {
		hand_over();
		return 0;
	}
	if (strcmp(scene, "relock") == 0) {
		start("forgetful", relock, 0);
	} else if (strcmp(scene, "many") == 0) {
		for (int i = 0; i < SEATS; i++) {
			pthread_mutex_lock(&table.seats[i]);
			start("guest", sit_down, i);
		}
	} else if (strcmp(scene, "churn") == 0) {
		for (int i = 0; i < 4; i++)
			start("churner", churn, i);
	} else {
		set_ring(scene);
	}
	puts("set");
	fflush(stdout);
	for (;;)
		pause();
}
