/* The states of a thread. Recordings store these values, and the BPF programs share them. */
#pragma once

enum thread_state {
	STATE_RUNNING,
	STATE_RUNNABLE, /* ready, but with no CPU */
	STATE_BLOCKED,
	STATE_COUNT,
	STATE_GONE = STATE_COUNT, /* exited, or no longer watched */
};
