/* dozes: sleeps for a long and a short time in turn, and measures each function's wall time and its
 * time on a CPU. */
#include "truth.h"

FRAME static void slumber(void)
{
	sleep_for(0.12);
}

FRAME static void catnap(void)
{
	sleep_for(0.04);
}

static void measure(void (*doze)(void), double *wall, double *cpu)
{
	double cpu_before = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
	TIMED(*wall, doze());
	*cpu += clock_seconds(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
}

int main(void)
{
	double wall[2] = { 0 }, cpu[2] = { 0 };
	for (int round = 0; round < 6; round++) {
		measure(slumber, &wall[0], &cpu[0]);
		measure(catnap, &wall[1], &cpu[1]);
	}
	truth("slumber", wall[0]);
	truth("slumber_cpu", cpu[0]);
	truth("catnap", wall[1]);
	truth("catnap_cpu", cpu[1]);
}
