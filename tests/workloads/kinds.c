/* kinds: one thread blocks for good in each of many ways, and is named KIND:HOW. Ends on SIGTERM.
 */
#include "truth.h"
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pty.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static pthread_mutex_t held_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t held_rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_t main_thread;

static void read_from(int fd)
{
	MUST(read(fd, &(char){ 0 }, 1) == 1);
}

static void on_socket(void)
{
	int ends[2];
	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	read_from(ends[0]);
}

static void on_pipe(void)
{
	int ends[2];
	MUST(pipe(ends) == 0);
	read_from(ends[0]);
}

static void on_terminal(void)
{
	int master, slave;
	MUST(openpty(&master, &slave, NULL, NULL, NULL) == 0);
	read_from(slave);
}

static void on_poll(void)
{
	int first[2], second[2];
	MUST(pipe(first) == 0 && pipe(second) == 0);
	poll((struct pollfd[]){ { first[0], POLLIN, 0 }, { second[0], POLLIN, 0 } }, 2, -1);
}

static void on_empty_select(void)
{
	select(0, NULL, NULL, NULL, &(struct timeval){ .tv_sec = 1000 });
}

static void on_clock(void)
{
	sleep_for(86400);
}

static void on_mutex(void)
{
	pthread_mutex_lock(&held_mutex);
}

static void on_rwlock(void)
{
	pthread_rwlock_rdlock(&held_rwlock);
}

static void on_file_lock(void)
{
	MUST(flock(open("kinds.lock", O_RDWR | O_CREAT, 0600), LOCK_EX) == 0);
	flock(open("kinds.lock", O_RDWR), LOCK_EX);
}

static void on_condition(void)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t never = PTHREAD_COND_INITIALIZER;
	pthread_mutex_lock(&mutex);
	for (;;)
		pthread_cond_wait(&never, &mutex);
}

static void on_semaphore(void)
{
	sem_t empty;
	sem_init(&empty, 0, 0);
	sem_wait(&empty);
}

static void on_join(void)
{
	pthread_join(main_thread, NULL);
}

static void on_stopped_child(void)
{
	pid_t child = fork();
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_SET_NAME, "stopped:signal");
		raise(SIGSTOP);
		_exit(0);
	}
	waitpid(child, NULL, 0);
}

static void on_page(void)
{
	int faults = syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
	char *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = { { (unsigned long)page, 4096 },
					 UFFDIO_REGISTER_MODE_MISSING,
					 0 };
	MUST(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }) == 0);
	MUST(ioctl(faults, UFFDIO_REGISTER, &range) == 0);
	(void)*(volatile char *)page;
}

static void *run(void *way)
{
	((void (*)(void))way)();
	return NULL;
}

int main(void)
{
	static const struct {
		const char *name;
		void (*wait)(void);
	} ways[] = {
		{ "network:read", on_socket },	     { "pipe:read", on_pipe },
		{ "terminal:read", on_terminal },    { "poll:pipes", on_poll },
		{ "sleep:select", on_empty_select }, { "sleep:clock", on_clock },
		{ "lock:mutex", on_mutex },	     { "lock:rwlock", on_rwlock },
		{ "lock:file", on_file_lock },	     { "condition:cond", on_condition },
		{ "condition:sem", on_semaphore },   { "child:join", on_join },
		{ "child:wait", on_stopped_child },  { "page-fault:read", on_page },
	};
	main_thread = pthread_self();
	pthread_mutex_lock(&held_mutex);
	pthread_rwlock_wrlock(&held_rwlock);
	for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
		start_thread(ways[i].name, run, ways[i].wait);
	sleep_for(0.2);
	truth("pid", getpid());
	pause();
}
