/*
 * moved KIND [LIBRARY]: sleeps again and again in code that lies in no ordinary file, or on an
 * unusual stack. It takes the kind as its name, and prints "ready" first.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "rounds.h"

enum {
	HUGE_BYTES = 2 << 20,
	PAGE_BYTES = 4096,
};

/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
static const unsigned char body[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
typedef void caller(void (*)(void));

static int computes;

static FRAME void for_ever(void)
{
	puts("ready");
	fflush(stdout);
	for (volatile int goes_on = 1; goes_on;)
		if (computes)
			work(1);
		else
			usleep(20000);
	STAY();
}

extern char __start_hot[];
__asm__(".pushsection hot, \"ax\"; .balign 2 << 20; .subsection 9; .balign 2 << 20; .popsection");

static FRAME __attribute__((section("hot"))) void on_huge_page(void)
{
	for_ever();
	STAY();
}

static void move_hot_code(void)
{
	void *copy = memcpy(malloc(HUGE_BYTES), __start_hot, HUGE_BYTES);
	(void)mmap(__start_hot, HUGE_BYTES, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	memcpy(__start_hot, copy, HUGE_BYTES);
	mprotect(__start_hot, HUGE_BYTES, PROT_READ | PROT_EXEC);
}

/* Maps the code twice, as .NET does, and lists it. */
static caller *generate(void)
{
	int fd = memfd_create("code", 0);
	(void)!ftruncate(fd, PAGE_BYTES);
	void *code = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
	memcpy(mmap(NULL, PAGE_BYTES, PROT_WRITE, MAP_SHARED, fd, 0), body, sizeof body);
	close(fd);
	char path[64];
	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
	unlink(path);
	FILE *map = fopen(path, "w");
	fprintf(map, "%p %zx generated\n", code, sizeof body);
	fclose(map);
	return code;
}

/* Only the child returns. It ends with its parent. */
static void go_on_in_child(void)
{
	if (fork())
		for (;;)
			pause();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static caller *load(const char *kind, const char *library)
{
	char path[64];
	int fd = memfd_create("library", 0);
	sendfile(fd, open(library, O_RDONLY), NULL, 1 << 30);
	snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
	void *handle = dlopen(strcmp(kind, "deleted-library") ? path : library, RTLD_NOW);
	unlink(library);
	return dlsym(handle, "in_library");
}

static FRAME void with_buffer(void)
{
	char buffer[32 << 10];
	for_ever();
	__asm__ volatile("" : : "r"(buffer) : "memory");
}

static void *in_thread(void *unused)
{
	with_buffer();
	return unused;
}

static FRAME void handler(int signal)
{
	(void)signal;
	for_ever();
	STAY();
}

/* Functions with no size, type or CFI, and a coroutine whose return address is 0. */
caller bare_function;
void start_coroutine(void (*function)(void), char *top);
__asm__(".text; .globl bare_function\n"
	"bare_function: push %rbx; nop\n"
	"inner_label: call bare_helper; pop %rbx; ret\n"
	"bare_helper: push %rbx; call *%rdi; pop %rbx; ret\n"
	"start_coroutine: mov %rsi, %rsp; push $0; jmp *%rdi");

int main(int argc, char **argv)
{
	const char *kind = argv[1];
	computes = !strcmp(kind, "untouched") || !strcmp(kind, "signal-stack");
	prctl(PR_SET_NAME, kind);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (!strcmp(kind, "huge-page")) {
		move_hot_code();
		on_huge_page();
	}
	if (!strcmp(kind, "memfd-code") || !strcmp(kind, "forked-code")) {
		caller *generated = generate();
		for (int i = 0; i < 2 && !strcmp(kind, "forked-code"); i++)
			go_on_in_child();
		generated(for_ever);
	}
	if (strstr(kind, "-library"))
		load(kind, argv[argc - 1])(for_ever);
	if (!strcmp(kind, "untouched")) {
		pthread_t thread;
		pthread_create(&thread, NULL, in_thread, NULL);
		pthread_join(thread, NULL);
	}
	char *spare = aligned_alloc(PAGE_BYTES, 64 << 10);
	if (!strcmp(kind, "signal-stack")) {
		sigaltstack(&(stack_t){ .ss_sp = spare, .ss_size = 64 << 10 }, NULL);
		sigaction(SIGUSR1,
			  &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
			  NULL);
		raise(SIGUSR1);
	}
	if (!strcmp(kind, "zero-return"))
		start_coroutine(for_ever, spare + (64 << 10));
	bare_function(for_ever);
	return 0;
}
