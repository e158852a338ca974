/* periodic SECONDS HZ: two functions take turns, in step with the clock, HZ times a second. */
#include "truth.h"

static inline __attribute__((always_inline)) void spin_until(double time)
{
	while (now() < time)
		churn(100);
}

FRAME static void upbeat(double end)
{
	spin_until(end);
}

FRAME static void downbeat(double end)
{
	spin_until(end);
}

int main(int argc, char **argv)
{
	double seconds = arg_or(argc, argv, 1, 3), period = 1 / arg_or(argc, argv, 2, 499);
	double in_upbeat = 0, in_downbeat = 0, start = now();
	for (long beat = 0; beat * period < seconds; beat++) {
		TIMED(in_upbeat, upbeat(start + (beat + 0.3) * period));
		TIMED(in_downbeat, downbeat(start + (beat + 1) * period));
	}
	truth("upbeat", in_upbeat);
	truth("downbeat", in_downbeat);
}
