/*
 * Is caught in the PLT, the vDSO and a mutex, then blocks in read and recv. A timer may never land
 * on so few instructions, so each place touches a page that is shut, and the signal handler sleeps.
 */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096

extern char _GLOBAL_OFFSET_TABLE_[]; /* NOLINT(bugprone-reserved-identifier) */

/* What the handler needs lies a page away from the GOT, and takes it past the PLT. */
static struct {
	_Alignas(PAGE) union {
		pthread_mutex_t mutex;
		struct timespec time;
	} bait;
	_Alignas(PAGE) void *volatile shut;
	volatile size_t shut_bytes;
	typeof(usleep) *volatile sleep;
	typeof(mprotect) *volatile protect;
} trap;

static void on_fault(int number __attribute__((unused)))
{
	trap.sleep(30000);
	trap.protect(trap.shut, trap.shut_bytes, PROT_READ | PROT_WRITE);
}

static void shut(void *start, size_t bytes)
{
	size_t offset = (uintptr_t)start % PAGE;
	trap.shut = (char *)start - offset;
	trap.shut_bytes = offset + bytes;
	trap.protect(trap.shut, trap.shut_bytes, PROT_NONE);
}

int main(void)
{
	trap.sleep = usleep;
	trap.protect = mprotect;
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_fault }, NULL);

	shut(_GLOBAL_OFFSET_TABLE_, 256);
	pthread_testcancel();

	pthread_mutex_lock(&trap.bait.mutex);
	shut(&trap.bait, 1);
	pthread_mutex_unlock(&trap.bait.mutex);

	shut(&trap.bait, 1);
	clock_gettime(CLOCK_MONOTONIC_COARSE, &trap.bait.time);

	int ends[2];
	char byte;
	struct timeval timeout = { 0, 30000 };
	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
	return read(ends[0], &byte, 1) > 0 || recv(ends[0], &byte, 1, 0) > 0;
}
