/* spawner THREADS: starts that many threads, one a millisecond, which block for good. */
#include "truth.h"

FRAME static void *stay(void *unused)
{
	for (;;)
		pause();
	return unused;
}

int main(int argc, char **argv)
{
	truth("pid", getpid());
	for (long left = arg_or(argc, argv, 1, 1000); left--; sleep_for(0.001))
		start_thread("spawned", stay, NULL);
	truth("done", 1);
	pause();
}
