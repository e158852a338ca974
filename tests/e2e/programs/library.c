/* A library for moved.c to load. */
static __attribute__((noinline)) void unexported(void (*function)(void))
{
	function();
	__asm__ volatile("");
}

void in_library(void (*function)(void));
void in_library(void (*function)(void))
{
	unexported(function);
	__asm__ volatile("");
}
