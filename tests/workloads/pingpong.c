/* pingpong [SECONDS [WORK_STEPS]]: two threads on one CPU trade a byte; the worst case for a
 * scheduler hook. */
#include "truth.h"

static int ping[2], pong[2];

FRAME static void *echo(void *unused)
{
	for (char byte; read(ping[0], &byte, 1) == 1;)
		MUST(write(pong[1], &byte, 1) == 1);
	return unused;
}

FRAME static void round_trip(long work_steps)
{
	char byte = 0;
	churn(work_steps);
	MUST(write(ping[1], &byte, 1) == 1 && read(pong[0], &byte, 1) == 1);
}

int main(int argc, char **argv)
{
	double seconds = arg_or(argc, argv, 1, 2);
	long work_steps = arg_or(argc, argv, 2, 0), trips = 0;
	MUST(pipe(ping) == 0 && pipe(pong) == 0);
	stay_on_this_cpu();
	start_thread("echo", echo, NULL);

	double start = now();
	for (; trips % 256 || now() - start < seconds; trips++)
		round_trip(work_steps);
	truth("trips", trips);
	truth("trips_per_second", trips / (now() - start));
}
