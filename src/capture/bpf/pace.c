#include "capture/bpf/pace.h"

#include "base/containers.h"

enum {
	FULL_POOL_HZ = 2500,
	BUSY_POOL_HZ_PER_CPU = 250,
	CPUS_AT_FULL_FREQUENCY = 16,
	TURNS_PER_UNWINDING = 4,
};

/* Between these shares of the machine, what dwell spends begins to come out of the target. */
#define ROOMY 0.25
#define CROWDED 0.5

struct pace pace_for(double busy_cpus, uint32_t cpus)
{
	busy_cpus = MIN(busy_cpus, cpus);
	double crowding = MIN(MAX((busy_cpus / cpus - ROOMY) / (CROWDED - ROOMY), 0), 1);
	double cut_hz = crowding * MAX(FULL_POOL_HZ - (double)BUSY_POOL_HZ_PER_CPU * cpus, 0);
	return (struct pace){
		.pool_hz = FULL_POOL_HZ - cut_hz,
		.thinning = (MAX((uint32_t)busy_cpus, 1) - 1) / CPUS_AT_FULL_FREQUENCY + 1,
		.unwinding_turns = crowding * TURNS_PER_UNWINDING,
	};
}
