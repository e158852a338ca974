/* A 32-bit program that needs no 32-bit C library. Its child sleeps through the vDSO, as one does.
 */
#define FRAME __attribute__((noinline))
#define AT_SYSINFO 32

enum {
	FORK = 2,
	READ = 3,
	NANOSLEEP = 162
};

static int an_hour[2] = { 3600, 0 };

FRAME static void rest(void *entry)
{
	for (int result;;)
		__asm__ volatile("call *%4"
				 : "=a"(result)
				 : "0"(NANOSLEEP), "b"(an_hour), "c"(0), "S"(entry));
}

FRAME static void listen(void)
{
	char byte;
	int result;
	__asm__ volatile("int $0x80"
			 : "=a"(result)
			 : "0"(READ), "b"(0), "c"(&byte), "d"(1)
			 : "memory");
}

FRAME static void grind(void)
{
	for (;;)
		__asm__ volatile("");
}

__attribute__((used)) static void begin(void **words)
{
	for (int lists = 0; lists < 2; words++) /* the arguments, and the environment */
		lists += !*words;
	while (words[0] != (void *)AT_SYSINFO)
		words += 2;
	int child;
	__asm__ volatile("int $0x80" : "=a"(child) : "0"(FORK));
	if (!child) {
		__asm__ volatile("int $0x80"
				 : "=a"(child)
				 : "0"(172), "b"(1), "c"(9)); /* PR_SET_PDEATHSIG */
		rest(words[1]);
	}
	listen();
	grind();
}

__asm__(".globl _start; _start: push %esp; call begin");
