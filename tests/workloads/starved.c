/*
 * starved SWAP DISK: for each line of its input, runs short of memory in every way, and then prints
 * a line. It changes the kernel's settings and overwrites DISK, so it is only for a guest, where it
 * starts in the folder of its cgroup.
 */
#include "truth.h"
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/swap.h>
#include <sys/wait.h>

#define PAGE 4096
#define MB (1 << 20)
#define VM "/proc/sys/vm/"

static void set(const char *path, const char *value)
{
	int fd = open(path, O_WRONLY);
	MUST(fd >= 0 && (write(fd, value, strlen(value)) > 0 || errno == EAGAIN) && close(fd) == 0);
}

static char *map(size_t size, int flags)
{
	char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
			   -1, 0);
	MUST(start != MAP_FAILED);
	return start;
}

static void touch(volatile char *start, size_t size)
{
	for (size_t at = 0; at < size; at += PAGE)
		start[at] = 1;
}

static long sleeps(void)
{
	struct rusage usage;
	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

FRAME static void over_the_limit(void)
{
	char *start = map(16 * MB, 0);
	set("memory.high", "8M");
	for (long at = 0, before = sleeps(); at < 16 * MB && sleeps() < before + 2; at += PAGE)
		touch(start + at, PAGE);
	munmap(start, 16 * MB);
	set("memory.high", "max");
}

FRAME static void swap_in(const char *device)
{
	char *start = map(MB, MAP_POPULATE);
	MUST(swapon(device, 0) == 0);
	for (unsigned char is_resident = 1; is_resident & 1; sleep_for(0.02)) {
		set("memory.reclaim", "2M");
		MUST(mincore(start + MB / 2, PAGE, &is_resident) == 0);
	}
	touch(start, MB);
	munmap(start, MB);
	MUST(swapoff(device) == 0);
}

FRAME static void dirty_pages(const char *device)
{
	static char bytes[16 * PAGE];
	int fd = open(device, O_WRONLY);
	set(VM "dirty_bytes", "262144");
	for (int i = 0; i < 32; i++)
		MUST(write(fd, bytes, sizeof bytes) > 0);
	close(fd);
}

static atomic_bool is_mapping;

static void *keep_mapping(void *unused)
{
	while (is_mapping)
		munmap(map(4 * MB, MAP_POPULATE), 4 * MB);
	return unused;
}

FRAME static void behind_a_mapper(void)
{
	is_mapping = true;
	pthread_t mapper = start_thread("mapper", keep_mapping, NULL);
	for (long before = sleeps(); sleeps() < before + 10;)
		munmap(map(PAGE, 0), PAGE);
	is_mapping = false;
	pthread_join(mapper, NULL);
}

/* If memory does run out, the kernel kills this process and no other. */
static pid_t start_ballast(void)
{
	pid_t child = fork();
	MUST(child >= 0);
	if (!child) {
		set("/proc/self/oom_score_adj", "1000");
		map(16 * MB, MAP_POPULATE);
		raise(SIGSTOP);
	}
	MUST(waitpid(child, NULL, WUNTRACED) == child);
	return child;
}

/* The holes between locked pages can never become a huge page, so others still find memory. */
FRAME static void ask_for_too_much(void)
{
	set(VM "compact_unevictable_allowed", "0");
	set(VM "min_free_kbytes", "4096");
	pid_t ballast = start_ballast();
	char *start = map(48 * MB, MAP_LOCKED);
	for (long at = 0; at < 48 * MB; at += MB)
		MUST(madvise(start + at, MB - PAGE, MADV_DONTNEED_LOCKED) == 0);
	set(VM "nr_hugepages", "9999");
	for (double end = now() + 0.5; now() < end && !waitpid(-1, NULL, WNOHANG);)
		set(VM "nr_hugepages", "9999");
	set(VM "nr_hugepages", "0");
	munmap(start, 48 * MB);
	kill(ballast, SIGKILL);
	wait(NULL);
}

int main(int argc, char **argv)
{
	MUST(argc == 3 && prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
	set("cgroup.procs", "0");
	for (char line[8]; fgets(line, sizeof line, stdin); truth("at", now())) {
		over_the_limit();
		swap_in(argv[1]);
		dirty_pages(argv[2]);
		behind_a_mapper();
		ask_for_too_much();
	}
}
