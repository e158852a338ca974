/* Its thread and its function have names that would be markup in a page. */
#include <sys/prctl.h>
#include <unistd.h>

void to_be_renamed(void);

__attribute__((noinline)) void to_be_renamed(void)
{
	for (int i = 0; i < 10; i++)
		usleep(20000);
}

int main(int argc, char **argv)
{
	prctl(PR_SET_NAME, argv[argc - 1]);
	to_be_renamed();
	return 0;
}
