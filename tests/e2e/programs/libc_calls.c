/* Spends CPU time in the PLT, the vDSO and a mutex, then blocks in read and recv. */
#include <pthread.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void call_through_plt(void)
{
	for (int i = 0; i < 100; i++)
		pthread_testcancel();
}

static void read_clock(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
}

static void use_mutex(void)
{
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
}

static void repeat(void (*work)(void))
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
		for (int i = 0; i < 10000; i++)
			work();
}

int main(void)
{
	repeat(call_through_plt);
	repeat(read_clock);
	repeat(use_mutex);
	int ends[2];
	char byte;
	struct timeval timeout = { 0, 30000 };
	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
	return read(ends[0], &byte, 1) > 0 || recv(ends[0], &byte, 1, 0) > 0;
}
