/* awkward KIND ROUNDS: works on a stack that is hard to walk. */
#include <alloca.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "rounds.h"

enum {
	STACK_BYTES = 64 << 10,
	DEPTH = 300,
};

static int rounds;

static FRAME void handler(int signal)
{
	(void)signal;
	work(rounds);
	STAY();
}

static FRAME void interrupted(int flags)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	raise(SIGUSR1);
	STAY();
}

static FRAME __attribute__((noreturn)) void finish(void)
{
	work(rounds);
	exit(0);
}

static FRAME __attribute__((noreturn)) void give_up(void)
{
	finish();
}

static FRAME void allocate(void)
{
	_Alignas(256) volatile char aligned[256];
	volatile char *varying = alloca(rounds % 64 + 9000);
	*varying = aligned[0] = 0;
	work(rounds);
	STAY();
}

static FRAME void recurse(int depth)
{
	volatile char ballast[2000];
	ballast[0] = 0;
	if (depth > 1)
		recurse(depth - 1);
	else
		work(rounds + ballast[0]);
	STAY();
}

/* Hardly more than a prologue and an epilogue. */
static FRAME void brief(void)
{
	__asm__ volatile("" : : : "rbx", "r12", "r13", "r14", "r15", "memory");
}

static FRAME void call_often(void)
{
	for (long i = 0; i < rounds * 500000L; i++)
		brief();
	STAY();
}

static FRAME void coroutine(void)
{
	work(rounds);
	STAY();
}

#ifdef __GLIBC__
static FRAME void run_coroutine(void)
{
	ucontext_t context, back;
	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES };
	context.uc_link = &back;
	makecontext(&context, coroutine, 0);
	swapcontext(&back, &context);
}
#endif

/* Only the first says that nothing lies beyond it. */
void switch_to_root(void (*function)(void), char *top),
	switch_silently(void (*function)(void), char *top);
#define SWITCH                                                                                     \
	"push %rbx; mov %rsp, %rbx; mov %rsi, %rsp; call *%rdi; mov %rbx, %rsp; pop %rbx; ret\n"
__asm__(".text; .type switch_to_root, @function; switch_to_root: .cfi_startproc\n"
	".cfi_undefined %rip\n" SWITCH ".cfi_endproc; .size switch_to_root, . - switch_to_root\n"
	".type switch_silently, @function; switch_silently:\n" SWITCH
	".size switch_silently, . - switch_silently");

int main(int argc, char **argv)
{
	const char *kind = argv[1];
	char *spare = malloc(STACK_BYTES);
	rounds = atoi(argv[argc - 1]);
	sigaltstack(&(stack_t){ .ss_sp = spare, .ss_size = STACK_BYTES }, NULL);
	if (!strcmp(kind, "signal"))
		interrupted(0);
	if (!strcmp(kind, "signal-stack"))
		interrupted(SA_ONSTACK);
	if (!strcmp(kind, "no-return"))
		give_up();
	if (!strcmp(kind, "alloca"))
		allocate();
	if (!strcmp(kind, "recursion"))
		recurse(DEPTH);
	if (!strcmp(kind, "prologues"))
		call_often();
#ifdef __GLIBC__
	if (!strcmp(kind, "makecontext"))
		run_coroutine();
#endif
	if (!strcmp(kind, "switched"))
		switch_to_root(coroutine, spare + STACK_BYTES);
	if (!strcmp(kind, "switched-silently"))
		switch_silently(coroutine, spare + STACK_BYTES);
	STAY();
	return 0;
}
