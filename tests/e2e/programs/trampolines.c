/* trampolines padded|framed ROUNDS: works under stubs like those of CPython's -X perf, and prints
 * its pid. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rounds.h"

enum {
	STUB_BYTES = 16
};

extern const char padded[STUB_BYTES], framed[STUB_BYTES];
__asm__(".section .rodata; .balign 16\n"
	"padded: sub $8, %rsp; call *%rcx; add $8, %rsp; ret; .balign 16\n"
	"framed: push %rbp; mov %rsp, %rbp; call *%rcx; pop %rbp; ret; .balign 16; .text");

typedef void evaluator(char *stubs, int depth, int rounds);
static evaluator evaluate;

static FRAME void call(char *stubs, int depth, int rounds)
{
	void (*stub)(char *, int, int, evaluator *) = (void *)(stubs + depth * STUB_BYTES);
	stub(stubs, depth, rounds, evaluate);
	STAY();
}

static FRAME void evaluate(char *stubs, int depth, int rounds)
{
	if (depth)
		work(rounds);
	else
		call(stubs, 1, rounds);
	STAY();
}

int main(int argc, char **argv)
{
	char *stubs = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];
	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	for (int i = 0; i < 2; i++) {
		char *stub = stubs + i * STUB_BYTES;
		memcpy(stub, strcmp(argv[1], "padded") ? framed : padded, STUB_BYTES);
		fprintf(map, "%lx %x py::%s:a.py\n", (long)stub, STUB_BYTES, i ? "inner" : "outer");
	}
	fclose(map);
	mprotect(stubs, 4096, PROT_READ | PROT_EXEC);
	printf("%d\n", getpid());
	call(stubs, 0, atoi(argv[argc - 1]));
	STAY();
	return 0;
}
