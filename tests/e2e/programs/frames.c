/* frames 2: sleeps right under frames of several shapes, where no callee saves the frame pointer.
 */
#include <alloca.h>

#include "rounds.h"

/* The system call is made in place, so no callee saves the frame pointer. */
#define SLEEP()                                                                                    \
	do {                                                                                       \
		static const struct timespec time = { 0, 150000000 };                              \
		long number = 35;                                                                  \
		__asm__ volatile("syscall"                                                         \
				 : "+a"(number)                                                    \
				 : "D"(&time), "S"(0)                                              \
				 : "rcx", "r11", "memory");                                        \
	} while (0)
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

/* Unlike a compiled function, it leaves the frame pointer alone whatever the flags. */
void with_arguments(long, long, long, long, long, long, long, long);
__asm__(".text; .type with_arguments, @function; with_arguments: .cfi_startproc\n"
	"mov $35, %eax; xor %esi, %esi; syscall; ret\n"
	".cfi_endproc; .size with_arguments, . - with_arguments");

static FRAME void pushes(int n)
{
	struct timespec time = { 0, 150000000 };
	with_arguments((long)&time, n, n, n, n, n, n, n);
	STAY();
}

static FRAME void switches(int n)
{
	char room[200];
	USE(room);
	switch (n) {
	case 0:
		STAY();
		break;
	case 1:
		STAY();
		break;
	case 2:
		SLEEP();
		break;
	case 3:
		STAY();
		break;
	case 4:
		STAY();
		break;
	case 5:
		STAY();
		break;
	}
	USE(room);
}

/* Fills the new space with frames that look real, for an unwinder that takes the wrong size. */
#define FORGE(space, size)                                                                         \
	for (size_t i = 0; i < (size) / sizeof(void *); i++)                                       \
	(((void *volatile *)(space))[i] = i % 2 ? forged_return : forged_frame)

static void *forged_return, *forged_frame;

static FRAME void note_caller(void)
{
	forged_return = __builtin_return_address(0);
}

static FRAME void allocates(int n)
{
	if (n) {
		void *space = alloca(n * 256);
		FORGE(space, n * 256U);
	}
	SLEEP();
}

static FRAME void realigns(int n)
{
	_Alignas(256) char space[256];
	FORGE(space, sizeof space);
	USE(space + n);
	SLEEP();
}

static FRAME void outer(int n)
{
	pushes(n);
	switches(n);
	allocates(n);
	realigns(n);
	STAY();
}

int main(int argc, char **argv)
{
	forged_frame = __builtin_frame_address(0);
	note_caller();
	outer(atoi(argv[argc - 1]));
	STAY();
	return 0;
}
