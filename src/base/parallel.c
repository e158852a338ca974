#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>

#include "base/containers.h"

#define MOST_WORKERS 8

struct work_share {
	void (*work)(void *context, size_t index);
	void *context;
	size_t first, end;
	pthread_t thread;
	bool has_thread;
};

unsigned default_workers(void)
{
	cpu_set_t cpus;
	return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? MIN(CPU_COUNT(&cpus), MOST_WORKERS)
							     : MOST_WORKERS;
}

static void *work_off(void *argument)
{
	const struct work_share *share = argument;
	for (size_t index = share->first; index < share->end; index++)
		share->work(share->context, index);
	return NULL;
}

void parallel_for(size_t count, unsigned workers, size_t least_share,
		  void (*work)(void *context, size_t index), void *context)
{
	size_t parts = MAX(MIN(workers, count / least_share), 1);
	AUTO_FREE struct work_share *shares = xcalloc(parts, sizeof *shares);
	for (size_t i = 0; i < parts; i++) {
		struct work_share *share = &shares[i];
		*share = (struct work_share){ .work = work,
					      .context = context,
					      .first = count * i / parts,
					      .end = count * (i + 1) / parts };
		share->has_thread = i && pthread_create(&share->thread, NULL, work_off, share) == 0;
	}
	for (size_t i = 0; i < parts; i++) {
		if (shares[i].has_thread)
			pthread_join(shares[i].thread, NULL);
		else
			work_off(&shares[i]);
	}
}
