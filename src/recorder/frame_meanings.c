#include "recorder/frame_meanings.h"

#include <fnmatch.h>

#include "base/containers.h"

#define ANYWHERE "*"
#define MEANS(function_, place_, seeming_, meant_)                                                 \
	{                                                                                          \
		.function = (function_), .place = (place_), .seeming = (seeming_),                 \
		.meant = (meant_)                                                                  \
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

	/* PostgreSQL awaits a row's or a table's lock in its event loop. */
	MEANS("ProcSleep", ANYWHERE, KIND_POLL, KIND_LOCK),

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

	/* Goroutines. */
	MEANS("?(internal/)sync.([*]?(RW)Mutex).*", ANYWHERE, PARKED, KIND_LOCK),
	MEANS("runtime.@(chansend|chanrecv|selectgo|block)", ANYWHERE, PARKED, KIND_CONDITION),
	MEANS("sync.([*]Cond).Wait", ANYWHERE, PARKED, KIND_CONDITION),
	MEANS("sync.([*]WaitGroup).Wait", ANYWHERE, PARKED, KIND_CHILD),
	MEANS("time.Sleep", ANYWHERE, PARKED, KIND_SLEEP),
	MEANS("internal/poll.([*]fdMutex).rwlock", ANYWHERE, PARKED, KIND_LOCK),
	MEANS("runtime.netpollblock", ANYWHERE, PARKED, KIND_NETWORK),
	MEANS("os.([*]File).@(read|write)", ANYWHERE, KIND_NETWORK, KIND_PIPE),
	MEANS("net/http.([*]@(persistConn|http2ClientConn|http2clientStream)).[rR]oundTrip",
	      ANYWHERE, KIND_CONDITION, KIND_NETWORK),
};

_Static_assert(COUNT_OF(meanings) < UINT8_MAX, "rows are cached as bytes");

uint8_t find_frame_meaning(const struct dictionary *dictionary, frame_id id)
{
	const struct frame *frame = &dictionary->frames[id];
	const char *function = dictionary_text(dictionary, frame->function);
	const char *place =
		dictionary_text(dictionary, frame->type == FRAME_INTERPRETED
						    ? frame->file
						    : dictionary->modules[frame->module].path);
	for (size_t i = 0; i < COUNT_OF(meanings); i++)
		if ((!meanings[i].is_calling_machinery || frame->flags & ROLE_MACHINERY) &&
		    fnmatch(meanings[i].function, function, FNM_EXTMATCH) == 0 &&
		    fnmatch(meanings[i].place, place, FNM_EXTMATCH) == 0)
			return i + 1;
	return 0;
}

const struct frame_meaning *frame_meaning(uint8_t row)
{
	return row ? &meanings[row - 1] : NULL;
}
