/*
 * touchy SECONDS [bystander]: switches fast between running and calls that a stop would break,
 * while a thread sends it signals. Counts the calls that failed with no handler run, and the
 * signals it missed. A bystander waits in epoll, while the process is sent a signal that it
 * ignores.
 */
#include "truth.h"
#include <signal.h>
#include <sys/epoll.h>

static atomic_long sent, handled;
static atomic_bool has_bystander, stop_sending, finished;

static void count_signal(int number)
{
	(void)number;
	handled++;
}

FRAME static void *receive_signals(void *unused)
{
	while (!finished)
		churn(1000);
	return unused;
}

FRAME static void *send_signals(void *receiver)
{
	for (; !stop_sending; sleep_for(0.0005)) {
		sent += pthread_kill((pthread_t)receiver, SIGRTMIN) == 0;
		if (has_bystander)
			kill(getpid(), SIGWINCH);
	}
	return NULL;
}

static atomic_long interrupted;

FRAME static void *await_nothing(void *unused)
{
	for (int epoll = epoll_create1(0);; interrupted++)
		epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, -1);
	return unused;
}

int main(int argc, char **argv)
{
	int epoll = epoll_create1(0);
	if (argc > 2)
		start_thread("bystander", await_nothing, NULL);
	signal(SIGRTMIN, count_signal);
	pthread_t receiver = start_thread("receiver", receive_signals, NULL);
	sleep_for(0.1);
	pthread_t sender = start_thread("sender", send_signals, (void *)receiver);
	has_bystander =
		argc > 2; /* not before: a signal is not ignored while pthread_create blocks it */
	truth("pid", getpid());
	for (double end = now() + arg_or(argc, argv, 1, 2); now() < end;) {
		spin_for(0.0003 * drand48());
		struct timespec moment = { 0, 20000 };
		interrupted +=
			epoll_pwait2(epoll, &(struct epoll_event){ 0 }, 1, &moment, NULL) < 0;
	}
	stop_sending = true;
	pthread_join(sender, NULL);
	for (double end = now() + 5; handled < sent && now() < end;)
		sleep_for(0.001);
	finished = true;
	truth("interrupted", interrupted);
	truth("missed_signals", sent - handled);
}
