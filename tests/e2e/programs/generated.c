/* generated ROUNDS: calls code in no file, which spends its time setting up and leaving frames. */
#include <string.h>
#include <sys/mman.h>

#include "rounds.h"

extern const char template_start[], template_end[];
__asm__(".section .rodata; template_start:\n"
	"pause; push %rbp; pause; mov %rsp, %rbp; pause; pop %rbp; pause; ret\n"
	"template_end: .text");

static FRAME void call_generated(void (*code)(void), int rounds)
{
	for (long i = 0; i < rounds * 30000L; i++)
		code();
	STAY();
}

int main(int argc, char **argv)
{
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, template_start, template_end - template_start);
	mprotect(code, 4096, PROT_READ | PROT_EXEC);
	call_generated(code, atoi(argv[argc - 1]));
	STAY();
	return 0;
}
