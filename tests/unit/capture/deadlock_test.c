#include "capture/polling/objects/holders.h"

#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/containers.h"

#include "unit.h"

struct victim {
	pthread_mutex_t mutex;
	_Atomic pid_t tid;
};

static void *relock(void *context)
{
	struct victim *victim = context;
	pthread_mutex_lock(&victim->mutex);
	victim->tid = gettid();
	pthread_mutex_lock(&victim->mutex);
	return NULL;
}

static bool see_waiting(const struct victim *victim, struct mutex_wait *wait)
{
	struct task task = { .pid = getpid(), .tid = victim->tid };
	struct task_syscall call;
	*wait = (struct mutex_wait){ .tid = task.tid, .holder_tid = task.tid };
	if (!task.tid || !task_read_schedstat(&task, &wait->before) ||
	    !task_read_syscall(&task, &call) || call.is_running || call.number != SYS_futex ||
	    call.arguments[0] != (uintptr_t)&victim->mutex)
		return false;
	wait->facts.system_call = call.number;
	memcpy(wait->facts.arguments, call.arguments, sizeof call.arguments);
	return task_has_not_run(&task, &wait->before);
}

static void count(void *context, const size_t *tags)
{
	*(size_t *)context += arrlenu(tags);
}

static size_t deadlocked(struct mutex_wait wait)
{
	AUTO_ARRAY struct mutex_wait *waits = NULL;
	arrput(waits, wait);
	size_t threads = 0;
	find_deadlocks(getpid(), waits, count, &threads);
	return threads;
}

TEST(a_cycle_counts_only_if_a_second_reading_confirms_it)
{
	static struct victim victim = { .mutex = PTHREAD_MUTEX_INITIALIZER };
	pthread_t thread;
	assert_int_equal(pthread_create(&thread, NULL, relock, &victim), 0);
	struct mutex_wait wait;
	while (!see_waiting(&victim, &wait))
		usleep(1000);
	assert_int_equal(deadlocked(wait), 1);

	struct mutex_wait has_run_since = wait;
	has_run_since.before.slices--;
	assert_int_equal(deadlocked(has_run_since), 0);

	victim.mutex.__data.__owner = gettid();
	assert_int_equal(deadlocked(wait), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cycle_counts_only_if_a_second_reading_confirms_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
