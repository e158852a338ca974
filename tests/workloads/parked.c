/* parked [THREADS]: threads block for good in four ways until SIGTERM, and count every early
 * return. */
#include "truth.h"
#include <signal.h>
#include <sys/epoll.h>

pthread_mutex_t jobs_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t jobs_ready = PTHREAD_COND_INITIALIZER;
static int silent_pipe[2], empty_epoll;
static atomic_long started, disturbed;

FRAME static void await_job(void)
{
	pthread_mutex_lock(&jobs_lock);
	pthread_cond_wait(&jobs_ready, &jobs_lock);
	pthread_mutex_unlock(&jobs_lock);
}

FRAME static void await_byte(void)
{
	(void)!read(silent_pipe[0], &(char){ 0 }, 1);
}
FRAME static void await_event(void)
{
	epoll_wait(empty_epoll, &(struct epoll_event){ 0 }, 1, -1);
}
FRAME static void await_morning(void)
{
	sleep_for(86400);
}

FRAME static void *park(void *index)
{
	void (*const ways[])(void) = { await_job, await_byte, await_event, await_morning };
	for (started++;; disturbed++)
		ways[(long)index % 4]();
	return NULL;
}

int main(int argc, char **argv)
{
	long threads = arg_or(argc, argv, 1, 1000);
	sigset_t term;
	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);
	MUST(pipe(silent_pipe) == 0 && (empty_epoll = epoll_create1(0)) >= 0);

	for (long i = 0; i < threads; i++)
		start_thread("parked", park, (void *)i);
	while (started < threads)
		sleep_for(0.01);
	sleep_for(0.1);
	truth("pid", getpid());

	while (sigwaitinfo(&term, NULL) < 0)
		disturbed++;
	truth("disturbed", disturbed);
}
