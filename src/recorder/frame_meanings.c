#include "recorder/frame_meanings.h"

#include <fnmatch.h>
#include <string.h>

#include "base/containers.h"

#define ANYWHERE "*"
#define LIBJVM "*/libjvm.so"
#define MEANS(function_, place_, seeming_, meant_)                                                 \
	{                                                                                          \
		.function = (function_), .place = (place_), .seeming = (seeming_),                 \
		.meant = (meant_)                                                                  \
	}
#define MEANS_OBJECT(function_, place_, seeming_, meant_, object_)                                 \
	{                                                                                          \
		.function = (function_), .place = (place_), .seeming = (seeming_),                 \
		.meant = (meant_), .object = (object_)                                             \
	}
#define AWAITS(function_, place_, purpose_)                                                        \
	{                                                                                          \
		.function = (function_), .place = (place_), .seeming = ANY_WAIT,                   \
		.purpose = (purpose_)                                                              \
	}

/* Rows apply from the leaf outwards, each to what the one before made of the wait. */
static const struct frame_meaning meanings[] = {
	/* C libraries, C++, Rust, Go and the JVM. */
	MEANS("*pthread_mutex_*lock*", ANYWHERE, FUTEX, KIND_LOCK),
	MEANS("*pthread_rwlock_*", ANYWHERE, FUTEX, KIND_LOCK),
	MEANS("*lll_lock_wait*", ANYWHERE, FUTEX, KIND_LOCK),
	MEANS("mtx_*lock", ANYWHERE, FUTEX, KIND_LOCK),
	MEANS("*Mutex*::lock*", ANYWHERE, FUTEX, KIND_LOCK),
	MEANS("*RwLock*::*", ANYWHERE, FUTEX, KIND_LOCK),
	MEANS("runtime.lock2", ANYWHERE, FUTEX, KIND_LOCK),
	MEANS("*pthread_cond_*wait*", ANYWHERE, FUTEX, KIND_CONDITION),
	MEANS("*pthread_barrier_wait", ANYWHERE, FUTEX, KIND_CONDITION),
	MEANS("*sem_*wait*", ANYWHERE, FUTEX, KIND_CONDITION),
	MEANS("cnd_*wait", ANYWHERE, FUTEX, KIND_CONDITION),
	MEANS("*Condvar*::*wait*", ANYWHERE, FUTEX, KIND_CONDITION),
	MEANS("*Parker*::park*", ANYWHERE, FUTEX, KIND_CONDITION),
	MEANS("std::__atomic_futex_unsigned_base::*", ANYWHERE, FUTEX, KIND_CONDITION),
	MEANS("runtime.note*sleep*", ANYWHERE, FUTEX, KIND_CONDITION),
	MEANS("gomp_*barrier_wait*", ANYWHERE, FUTEX, KIND_CONDITION),
	MEANS("*nanosleep", ANYWHERE, FUTEX,
	      KIND_SLEEP), /* these two for a call that a signal made restart */
	MEANS("poll", ANYWHERE, FUTEX, KIND_POLL),
	MEANS("*pthread_*join*", ANYWHERE, FUTEX, KIND_CHILD),
	MEANS("thrd_join", ANYWHERE, FUTEX, KIND_CHILD),
	MEANS("std::thread::join", ANYWHERE, FUTEX, KIND_CHILD),

	AWAITS("*ThreadPoolExecutor?(::|.)getTask*", ANYWHERE, NEW_WORK),
	AWAITS("*ForkJoinPool?(::|.)awaitWork*", ANYWHERE, NEW_WORK),
	AWAITS("runtime.@(stopm|sysmon|templateThread)", ANYWHERE, NEW_WORK),
	AWAITS("*Future?(Task)?(::|.)@(get|join|result)*", ANYWHERE, OWN_WORK),
	AWAITS("*@(Reentrant*Lock|Semaphore)*@(::|.)@(lock|acquire)*", ANYWHERE, OWN_WORK),

	/* PostgreSQL awaits a row's or a table's lock in its event loop. */
	MEANS("ProcSleep", ANYWHERE, KIND_POLL, KIND_LOCK),
	AWAITS("pq_getbyte", ANYWHERE, NEW_WORK), /* it reads the type of its next message */
	AWAITS("@(ProcSleep|LWLockAcquire*|pg_sleep)", ANYWHERE, OWN_WORK),

	/* Python builds all on a lock, and that on a semaphore. Before 3.11, names have no class.
	 */
	MEANS("?(Condition.)wait", "*/threading.py", KIND_LOCK, KIND_CONDITION),
	MEANS("?(Thread.)@(join|_wait_for_tstate_lock)", "*/threading.py", KIND_LOCK, KIND_CHILD),
	MEANS("_shutdown", "*/threading.py", KIND_LOCK, KIND_CHILD),
	MEANS("_worker", "*/concurrent/futures/thread.py", KIND_LOCK, KIND_CONDITION),
	MEANS("*", "*/multiprocessing/queues.py", KIND_LOCK, KIND_CONDITION),
	MEANS("?(Condition.)wait", "*/multiprocessing/synchronize.py", KIND_LOCK, KIND_CONDITION),
	MEANS("*", "*/_queue.cpython-*", KIND_LOCK, KIND_CONDITION),
	MEANS("_queue_SimpleQueue_get*", ANYWHERE, KIND_LOCK, KIND_CONDITION),
	{ "*", ANYWHERE, KIND_CONDITION, KIND_LOCK, .is_calling_machinery = true },

	MEANS("@(sleep|__sleep0)", "*/asyncio/tasks.py", PARKED, KIND_SLEEP),
	MEANS("_wait", "*/asyncio/tasks.py", PARKED, KIND_CHILD),
	MEANS("*", "*/asyncio/taskgroups.py", PARKED, KIND_CHILD),
	MEANS("*._wait", "*/asyncio/base_subprocess.py", PARKED, KIND_CHILD),
	MEANS("Lock.acquire", "*/asyncio/locks.py", PARKED, KIND_LOCK),
	MEANS("*", "*/asyncio/@(locks|queues).py", PARKED, KIND_CONDITION),
	MEANS("*.sock_*", "*/asyncio/selector_events.py", PARKED, KIND_NETWORK),
	MEANS("Server.serve_forever", "*/asyncio/base_events.py", PARKED, KIND_NETWORK),
	/* A stream may be a socket or a child's pipe. */
	MEANS("*", "*/asyncio/streams.py", PARKED, KIND_POLL),

	/* HotSpot builds all on a condition, but for a safepoint's bare futex. */
	MEANS("ObjectMonitor::@(enter*|[Rr]eenter*|EnterI)", LIBJVM, KIND_CONDITION, KIND_LOCK),
	MEANS_OBJECT("JVM_Sleep*", LIBJVM, KIND_CONDITION, KIND_SLEEP, ""),
	MEANS_OBJECT("SafepointSynchronize::block", LIBJVM, KIND_OTHER, KIND_OTHER, SAFEPOINT),
	MEANS_OBJECT("VMThread::@(execute|wait_until_executed)", LIBJVM, KIND_CONDITION, KIND_OTHER,
		     SAFEPOINT),
	MEANS_OBJECT("@(JVM_GC|*@(Heap|MemAllocator)::*@(alloc|collect)*)", LIBJVM, KIND_OTHER,
		     KIND_GC, SAFEPOINT),
	MEANS_OBJECT("*Heap::@(attempt_allocation*|mem_allocate*)", LIBJVM, KIND_LOCK, KIND_LOCK,
		     HEAP_LOCK),
	MEANS("java.util.concurrent.locks.@(Reentrant*|Stamped)Lock*.*@([lL]ock|acquire)*",
	      ANYWHERE, KIND_CONDITION, KIND_LOCK),
	MEANS("java.lang.Thread.join", ANYWHERE, KIND_CONDITION, KIND_CHILD),
	MEANS("Threads::destroy_vm", LIBJVM, KIND_CONDITION, KIND_CHILD),
	AWAITS("java.lang.ref.@(ReferenceQueue.remove*|Reference.waitForReferencePendingList)",
	       ANYWHERE, NEW_WORK),
	AWAITS("@(CompileQueue::get|VMThread::wait_for_operation|WatcherThread::sleep|signal_"
	       "thread_entry|"
	       "@(Service|Notification|MonitorDeflation)Thread::*_thread_entry|"
	       "GangWorker::loop|WorkerThread::run|G1*Thread::@(wait|sleep)*)",
	       LIBJVM, NEW_WORK),
};

#define NOT_LOOKED_AT UINT16_MAX

/* COUNT_OF(meanings) if none fits. */
static uint16_t find_row(const struct dictionary *dictionary, frame_id id, unsigned seeming)
{
	const struct frame *frame = &dictionary->frames[id];
	const char *function = dictionary_text(dictionary, frame->function);
	const char *place =
		dictionary_text(dictionary, frame->type == FRAME_INTERPRETED
						    ? frame->file
						    : dictionary->modules[frame->module].path);
	for (size_t i = 0; i < COUNT_OF(meanings); i++)
		if (meanings[i].seeming == seeming &&
		    (!meanings[i].is_calling_machinery || frame->flags & ROLE_MACHINERY) &&
		    fnmatch(meanings[i].place, place, FNM_EXTMATCH) == 0 &&
		    fnmatch(meanings[i].function, function, FNM_EXTMATCH) == 0)
			return i;
	return COUNT_OF(meanings);
}

const struct frame_meaning *find_frame_meaning(struct meaning_cache *cache,
					       const struct dictionary *dictionary, frame_id id,
					       unsigned seeming)
{
	while (arrlenu(cache->rows[seeming]) <= id)
		arrput(cache->rows[seeming], NOT_LOOKED_AT);
	uint16_t *row = &cache->rows[seeming][id];
	if (*row == NOT_LOOKED_AT)
		*row = find_row(dictionary, id, seeming);
	return *row < COUNT_OF(meanings) ? &meanings[*row] : NULL;
}

void meaning_cache_deinit(struct meaning_cache *cache)
{
	for (size_t i = 0; i < COUNT_OF(cache->rows); i++)
		arrfree(cache->rows[i]);
}

bool passes_wait_on(const struct dictionary *dictionary, const struct frame *frame)
{
	static const char *const starts[] = { "jdk.internal.misc.Unsafe.", "java.lang.Object.wait",
					      "java.util.concurrent.locks." };
	const char *function = dictionary_text(dictionary, frame->function);
	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (strncmp(function, starts[i], strlen(starts[i])) == 0)
			return true;
	return false;
}
