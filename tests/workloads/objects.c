/* objects: each function waits for one thing, for 50 ms, until a second thread ends the wait. */
#include "truth.h"
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

pthread_rwlock_t catalog_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;
static struct sockaddr_in server = { .sin_family = AF_INET };
static int listener, client, accepted, other_end, quiet_pipe[2];
static char bytes[1 << 22];

static void *after_a_while(void *action)
{
	await_state(getpid(), "S");
	sleep_for(0.05);
	((void (*)(void))action)();
	return NULL;
}

#define ENDED_BY(action, wait)                                                                     \
	do {                                                                                       \
		pthread_t helper = start_thread("helper", after_a_while, action);                  \
		wait;                                                                              \
		pthread_join(helper, NULL);                                                        \
	} while (0)

FRAME static void write_byte(void)
{
	MUST(write(other_end, "", 1) == 1);
}
static void read_byte(int fd)
{
	MUST(read(fd, bytes, 1) == 1);
}

FRAME static void connect_client(void)
{
	client = socket(AF_INET, SOCK_STREAM, 0);
	MUST(connect(client, (void *)&server, sizeof server) == 0);
}

static int bound_socket(int type, struct sockaddr_in *at, const char *key)
{
	int fd = socket(AF_INET, type, 0);
	*at = (struct sockaddr_in){ .sin_family = AF_INET,
				    .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	MUST(bind(fd, (void *)at, sizeof *at) == 0 &&
	     getsockname(fd, (void *)at, &(socklen_t){ sizeof *at }) == 0);
	truth(key, ntohs(at->sin_port));
	return fd;
}

FRAME static void in_accept(void)
{
	MUST(listen(listener = bound_socket(SOCK_STREAM, &server, "tcp"), 0) == 0);
	ENDED_BY(connect_client, other_end = accepted = accept(listener, NULL, NULL));
}

FRAME static void in_receive(void)
{
	ENDED_BY(write_byte, read_byte(client));
}

FRAME static void in_poll(void)
{
	struct pollfd fds[] = { { quiet_pipe[0], POLLIN, 0 },
				{ accepted, POLLIN, 0 },
				{ client, POLLIN, 0 } };
	ENDED_BY(write_byte, poll(fds, 3, -1));
	read_byte(client);
}

FRAME static void in_select(void)
{
	fd_set fds = { 0 };
	FD_SET(accepted, &fds);
	FD_SET(client, &fds);
	ENDED_BY(write_byte, select(FD_SETSIZE, &fds, NULL, NULL, NULL));
	read_byte(client);
}

FRAME static void in_epoll(void)
{
	int epoll = epoll_create1(0);
	struct epoll_event event = { .events = EPOLLIN };
	epoll_ctl(epoll, EPOLL_CTL_ADD, accepted, &event);
	epoll_ctl(epoll, EPOLL_CTL_ADD, client, &event);
	ENDED_BY(write_byte, epoll_wait(epoll, &event, 1, -1));
	read_byte(client);
}

FRAME static void in_timeout(void)
{
	poll(&(struct pollfd){ quiet_pipe[0], POLLIN, 0 }, 1, 50);
}

FRAME static void read_everything(void)
{
	MUST(recv(accepted, bytes, sizeof bytes, MSG_WAITALL) > 0);
}

FRAME static void in_send(void)
{
	setsockopt(client, SOL_SOCKET, SO_SNDBUF, &(int){ 65536 }, sizeof(int));
	ENDED_BY(read_everything, MUST(write(client, bytes, sizeof bytes) > 0));
}

FRAME static void reuse_descriptor(void)
{
	MUST(dup2(quiet_pipe[0], client) == client);
	write_byte();
}

FRAME static void in_reused_descriptor(void)
{
	ENDED_BY(reuse_descriptor, read_byte(client));
}

FRAME static void accept_another(void)
{
	MUST(accept(listener, NULL, NULL) >= 0);
}

/* With the listener's queue full, the handshake goes through only when it is tried again. */
FRAME static void in_connect(void)
{
	connect_client();
	ENDED_BY(accept_another, connect_client());
}

FRAME static void in_udp(void)
{
	struct sockaddr_in ours, theirs;
	int fd = bound_socket(SOCK_DGRAM, &ours, "own_udp");
	other_end = bound_socket(SOCK_DGRAM, &theirs, "udp");
	MUST(connect(fd, (void *)&theirs, sizeof theirs) == 0 &&
	     connect(other_end, (void *)&ours, sizeof ours) == 0);
	ENDED_BY(write_byte, read_byte(fd));
}

FRAME static void in_unix_socket(void)
{
	struct sockaddr_un at = { AF_UNIX, "door" };
	int door = socket(AF_UNIX, SOCK_STREAM, 0), fd = socket(AF_UNIX, SOCK_STREAM, 0);
	MUST(bind(door, (void *)&at, sizeof at) == 0 && listen(door, 1) == 0 &&
	     connect(fd, (void *)&at, sizeof at) == 0);
	other_end = accept(door, NULL, NULL);
	ENDED_BY(write_byte, read_byte(fd));
}

FRAME static void knock(void)
{
	struct sockaddr_un at = { AF_UNIX, "gate" };
	MUST(connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&at, sizeof at) == 0);
}

/* Beside a Unix socket that is full, and a TCP peer that is silent. */
FRAME static void in_unix_poll(void)
{
	struct sockaddr_un at = { AF_UNIX, "gate" };
	int gate = socket(AF_UNIX, SOCK_STREAM, 0), full[2];
	MUST(bind(gate, (void *)&at, sizeof at) == 0 && listen(gate, 1) == 0);
	MUST(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, full) == 0);
	while (write(full[0], bytes, 4096) > 0)
		;
	struct pollfd fds[] = { { full[0], POLLOUT, 0 },
				{ client, POLLIN, 0 },
				{ gate, POLLIN, 0 } };
	ENDED_BY(knock, poll(fds, 3, -1));
}

FRAME static void in_fifo(void)
{
	MUST(mkfifo("queue", 0600) == 0);
	other_end = open("queue", O_RDWR);
	ENDED_BY(write_byte, read_byte(other_end));
}

FRAME static void unlock_file(void)
{
	flock(other_end, LOCK_UN);
}

FRAME static void in_file_lock(void)
{
	MUST(flock(other_end = open("guarded", O_RDWR | O_CREAT, 0600), LOCK_EX) == 0);
	ENDED_BY(unlock_file, flock(open("guarded", O_RDWR), LOCK_EX));
}

FRAME static void in_major_fault(void)
{
	int fd = open("cold", O_RDWR | O_CREAT, 0600);
	MUST(write(fd, bytes, sizeof bytes) > 0 && fsync(fd) == 0);
	volatile char *file = mmap(NULL, sizeof bytes, PROT_READ, MAP_SHARED, fd, 0);
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	madvise((void *)file, sizeof bytes, MADV_RANDOM);
	for (size_t at = 0; at < sizeof bytes; at += 8192)
		(void)file[at];
}

FRAME static void signal_work(void)
{
	pthread_cond_signal(&work_arrived);
}

FRAME static void in_condition(void)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&mutex);
	/* NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions) */
	ENDED_BY(signal_work, pthread_cond_wait(&work_arrived, &mutex));
}

FRAME static void unlock_catalog(void)
{
	pthread_rwlock_unlock(&catalog_lock);
}

FRAME static void in_rwlock(void)
{
	pthread_rwlock_rdlock(&catalog_lock);
	ENDED_BY(unlock_catalog, pthread_rwlock_wrlock(&catalog_lock));
}

FRAME static void in_child(void)
{
	if (fork() == 0) {
		await_state(getppid(), "S");
		execlp("sleep", "sleep", "0.05", NULL);
	}
	wait(NULL);
}

int main(void)
{
	void (*const waits[])(
		void) = { in_accept,  in_receive,   in_poll,	    in_select,
			  in_epoll,   in_timeout,   in_send,	    in_reused_descriptor,
			  in_connect, in_udp,	    in_unix_socket, in_unix_poll,
			  in_fifo,    in_file_lock, in_major_fault, in_condition,
			  in_rwlock,  in_child };
	MUST(pipe(quiet_pipe) == 0);
	for (size_t i = 0; i < sizeof waits / sizeof *waits; i++)
		waits[i]();
}
