#include "recording/frame_meanings.h"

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
#define WHICH_LOCK(function_, place_, vague_, object_)                                             \
	{                                                                                          \
		.function = (function_), .place = (place_), .seeming = KIND_LOCK,                  \
		.meant = KIND_LOCK, .vague_object = (vague_), .object = (object_)                  \
	}
#define AWAITS(function_, place_, purpose_)                                                        \
	{                                                                                          \
		.function = (function_), .place = (place_), .seeming = ANY_WAIT,                   \
		.purpose = (purpose_)                                                              \
	}
#define ITSELF_AWAITS(function_, place_, purpose_)                                                 \
	{                                                                                          \
		.function = (function_), .place = (place_), .seeming = ANY_WAIT,                   \
		.purpose = (purpose_), .is_caller = true                                           \
	}

#define POSTGRES "*/postgres*"
#define MARIADB "*/mariadbd*"
#define HEAVYWEIGHT "a heavyweight lock"
#define LWLOCK "an LWLock"
#define METADATA "a metadata lock"
#define LOOKUPS "?(__GI_)*(_)@(getaddrinfo|getnameinfo|gethostby@(name|addr)*)"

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
	AWAITS("*Future?(Task)?(::|.)@(get|join|result)*", ANYWHERE, OWN_WORK),
	AWAITS("*@(Reentrant*Lock|Semaphore)*@(::|.)@(lock|acquire)*", ANYWHERE, OWN_WORK),

	/* glibc. */
	MEANS("?(__GI_)*(_)pthread_once*", ANYWHERE, FUTEX, KIND_LOCK),
	MEANS_OBJECT(LOOKUPS, ANYWHERE, KIND_POLL, KIND_NETWORK, "name lookup"),
	MEANS_OBJECT(LOOKUPS, ANYWHERE, KIND_NETWORK, KIND_NETWORK, "name lookup"),
	AWAITS(LOOKUPS, ANYWHERE, OWN_WORK),

	/* libstdc++. */
	MEANS("__cxa_guard_acquire", ANYWHERE, FUTEX, KIND_LOCK),
	MEANS("std::__@(detail::__platform_wait|atomic_wait_address)*", ANYWHERE, FUTEX,
	      KIND_CONDITION),

	/* Rust's channels and scopes park the thread, and Tokio's threads use a Condvar. */
	MEANS("?(<)std::*::park?(_timeout)", ANYWHERE, FUTEX, KIND_CONDITION),
	MEANS("?(<)std::sync::barrier::Barrier?(>)::wait", ANYWHERE, FUTEX, KIND_CONDITION),
	MEANS("?(<)std::*::Once?(>)::call*", ANYWHERE, FUTEX, KIND_LOCK),
	MEANS("std::sync::once::wait", ANYWHERE, KIND_CONDITION, KIND_LOCK), /* in older Rust */
	MEANS("tokio::sync::@(mutex|rwlock)::*::blocking_@(lock|read|write)*", ANYWHERE,
	      KIND_CONDITION, KIND_LOCK),
	AWAITS("?(<)mio::poll::Poll?(>)::poll", ANYWHERE, EITHER_WORK),
	AWAITS("?(<)tokio::runtime::*::worker::Context?(>)::park*", ANYWHERE, NEW_WORK),
	AWAITS("?(<)tokio::runtime::task::*", ANYWHERE, EITHER_WORK),
	AWAITS("?(<)tokio::runtime::blocking::pool::Inner?(>)::run", ANYWHERE, NEW_WORK),

	/* PostgreSQL waits for nearly everything in an event loop, or else on its own semaphore. */
	MEANS_OBJECT("ProcSleep", ANYWHERE, KIND_POLL, KIND_LOCK, HEAVYWEIGHT),
	WHICH_LOCK("@(XactLockTableWait|LockTuple)", POSTGRES, HEAVYWEIGHT, "a row"),
	WHICH_LOCK("LockRelationOid", POSTGRES, HEAVYWEIGHT, "a table or index"),
	WHICH_LOCK("LockRelationForExtension", POSTGRES, HEAVYWEIGHT, "a table's growth"),
	WHICH_LOCK("VirtualXactLock", POSTGRES, HEAVYWEIGHT, "an older transaction"),
	WHICH_LOCK("pg_advisory_*", POSTGRES, HEAVYWEIGHT, "an advisory lock"),
	MEANS_OBJECT("LockBufferForCleanup", POSTGRES, KIND_POLL, KIND_LOCK, "a pinned buffer"),
	MEANS_OBJECT("LWLock@(Acquire|AcquireOrWait|WaitForVar)", POSTGRES, KIND_CONDITION,
		     KIND_LOCK, LWLOCK),
	WHICH_LOCK("XLog@(?(Background)Flush|InsertRecord)", POSTGRES, LWLOCK, "the WAL"),
	MEANS_OBJECT("SyncRepWaitForLSN", POSTGRES, KIND_POLL, KIND_NETWORK,
		     "a synchronous standby"),
	MEANS("secure_read", POSTGRES, KIND_POLL, KIND_NETWORK),
	MEANS("pg_sleep", POSTGRES, KIND_POLL, KIND_SLEEP),
	AWAITS("pq_getbyte", ANYWHERE, NEW_WORK), /* it reads the type of its next message */
	AWAITS("@(ProcSleep|LWLockAcquire*|pg_sleep|vacuum_delay_point|SyncRepWaitForLSN)",
	       ANYWHERE, OWN_WORK),
	AWAITS("@(Checkpointer|BackgroundWriter|WalWriter|ApplyLauncher)Main", POSTGRES, NEW_WORK),

	/* MariaDB exports nothing of InnoDB, whose row locks so look like its other waits. */
	MEANS_OBJECT("MDL_context::acquire_lock", MARIADB, KIND_CONDITION, KIND_LOCK, METADATA),
	WHICH_LOCK("Item_func_get_lock::val_int", MARIADB, METADATA, "a user lock"),
	MEANS_OBJECT("thr_multi_lock", MARIADB, KIND_CONDITION, KIND_LOCK, "a table"),
	MEANS_OBJECT("Interruptible_wait::wait", MARIADB, KIND_CONDITION, KIND_SLEEP, ""),
	MEANS_OBJECT("handler::ha_*", MARIADB, KIND_CONDITION, KIND_CONDITION,
		     "the storage engine"),
	MEANS("vio_io_wait", MARIADB, KIND_POLL, KIND_NETWORK),
	AWAITS("handle_connections_sockets", MARIADB, NEW_WORK),
	AWAITS("dispatch_command", MARIADB, OWN_WORK),
	AWAITS("@(do_handle_one_connection|tpool::thread_pool_generic::get_task)", MARIADB,
	       NEW_WORK),

	/* Redis parks its I/O threads on a mutex. */
	{ "IOThreadMain", ANYWHERE, KIND_LOCK, KIND_CONDITION, .is_caller = true },
	ITSELF_AWAITS("@(IOThreadMain|bioProcessBackgroundJobs)", ANYWHERE, NEW_WORK),

	/* nginx. Its workers have the master's loop on their stacks. */
	MEANS_OBJECT("ngx_shmtx_lock", ANYWHERE, KIND_CONDITION, KIND_LOCK, "a shared memory zone"),
	ITSELF_AWAITS("ngx_@(master_process_cycle|thread_cond_wait)", ANYWHERE, NEW_WORK),

	/* Node runs a loop of its own for execSync(). V8's conditions are not locks in disguise. */
	MEANS("node::SyncProcessRunner::*", ANYWHERE, KIND_POLL, KIND_CHILD),
	MEANS("node::SyncProcessRunner::*", ANYWHERE, KIND_NETWORK, KIND_CHILD),
	MEANS("node::SyncProcessRunner::*", ANYWHERE, KIND_PIPE, KIND_CHILD),
	MEANS("@(v8::*|*node*+0x*)", ANYWHERE, KIND_CONDITION, KIND_CONDITION),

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

	/* Go's own threads, and goroutines. */
	AWAITS("runtime.@(stopm|stoplockedm|sysmon|templateThread|netpoll)", ANYWHERE, NEW_WORK),
	AWAITS("os/signal.signal_recv", ANYWHERE, NEW_WORK),
	MEANS("runtime.gc@(AssistAlloc|Start|WaitOnMark)", ANYWHERE, PARKED, KIND_GC),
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

bool meaning_applies(const struct frame_meaning *meaning, bool is_called, const char *object)
{
	return meaning && (is_called || !(meaning->is_calling_machinery || meaning->is_caller)) &&
	       (!meaning->vague_object || strcmp(meaning->vague_object, object ?: "") == 0);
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
