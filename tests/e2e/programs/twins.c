/* Two functions with the same code, which a linker may fold into one. */
#include <unistd.h>

#define TWIN(name)                                                                                 \
	__attribute__((noinline)) void name(void)                                                  \
	{                                                                                          \
		usleep(40000);                                                                     \
		__asm__ volatile("");                                                              \
	}

void load(void), store(void);
TWIN(load)
TWIN(store)

static inline __attribute__((always_inline)) void saving(void)
{
	store();
}

int main(void)
{
	load();
	saving();
	return 0;
}
