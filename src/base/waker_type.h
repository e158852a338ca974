/* What ended a wait. Recordings store these values, and the BPF programs share them: only append.
 */
#pragma once

enum waker_type {
	WAKER_UNKNOWN,
	WAKER_THREAD,	/* one that is recorded */
	WAKER_OUTSIDER, /* any other, known only by its pid and name */
	WAKER_TIMER,
	WAKER_DISK,
	WAKER_NETWORK,
	WAKER_INTERRUPT, /* of another or unknown sort */
	WAKER_HOLDER,	 /* a recorded thread that held the lock when the wait was seen */

	/* A wait for a CPU has the thread or outsider that had it last, or one of these. */
	WAKER_IDLE,	/* nobody: the CPU was waking up */
	WAKER_THROTTLE, /* the thread's cgroup had used up its quota */
	WAKER_TYPE_COUNT,
};
