/*
 * held: each thread stays in one call for good, and is named for it. A seccomp filter that nobody
 * answers stands in for a file system that hangs.
 */
#include "truth.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define AN_HOUR 3600

static int folder;
static atomic_int started;
pthread_cond_t never_signalled = PTHREAD_COND_INITIALIZER;

static void hang_in_next_call(void)
{
	struct sock_filter hold = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
	MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	MUST(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
		     &(struct sock_fprog){ 1, &hold }) >= 0);
}

static void in_fifo(void)
{
	MUST(mkfifo("shelf/queue", 0600) == 0);
	MUST(openat(folder, "queue", O_RDONLY) >= 0);
}

static void in_stat(void)
{
	char *pages =
		mmap(NULL, 2 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(munmap(pages + (1 << 16), 1 << 16) == 0);
	static const char name[] = "./shelf/book";
	char *path = memcpy(pages + (1 << 16) - sizeof name, name, sizeof name);
	hang_in_next_call();
	stat(path, &(struct stat){ 0 });
}

static void in_rename(void)
{
	hang_in_next_call();
	rename("shelf/book", "shelf/hunter2");
}

static void in_unlink(void)
{
	hang_in_next_call();
	unlinkat(folder, "book", 0);
}

static void in_exec(void)
{
	hang_in_next_call();
	execl("shelf/book", "book", NULL);
}

static void in_failing_open(void)
{
	hang_in_next_call();
	MUST(open("shelf/hunter2/x", O_RDONLY) < 0);
}

static void in_sleep(void)
{
	sleep_for(AN_HOUR);
}

static void in_poll(void)
{
	int ends[2];
	MUST(pipe(ends) == 0);
	poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, AN_HOUR * 1000);
}

static void in_condition(void)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&mutex);
	pthread_cond_timedwait(&never_signalled, &mutex,
			       &(struct timespec){ time(NULL) + AN_HOUR, 0 });
}

static void *run(void *body)
{
	started++;
	((void (*)(void))body)();
	abort();
}

int main(void)
{
	/* It stays open, since dwell stores only names that the kernel has cached. */
	MUST(mkdir("shelf", 0700) == 0 && creat("shelf/book", 0600) >= 0);
	MUST((folder = open("shelf", O_RDONLY)) >= 0);
	static const struct {
		const char *name;
		void (*body)(void);
	} threads[] = {
		{ "fifo", in_fifo },	 { "stat", in_stat }, { "rename", in_rename },
		{ "unlink", in_unlink }, { "exec", in_exec }, { "failing", in_failing_open },
		{ "sleep", in_sleep },	 { "poll", in_poll }, { "condition", in_condition },
	};
	int count = sizeof threads / sizeof *threads;
	for (int i = 0; i < count; i++)
		start_thread(threads[i].name, run, threads[i].body);
	while (started < count)
		sleep_for(0.001);
	truth("ready", 1);
	pause();
}
