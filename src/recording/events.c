#include "recording/events.h"

const char *thread_state_name(enum thread_state state)
{
	static const char *const names[STATE_COUNT] = {
		[STATE_RUNNING] = "running",
		[STATE_RUNNABLE] = "runnable",
		[STATE_BLOCKED] = "blocked",
	};
	return names[state];
}

const char *wait_kind_name(enum wait_kind kind)
{
	static const char *const names[KIND_COUNT] = {
		[KIND_NONE] = "",
		[KIND_OTHER] = "other",
		[KIND_NETWORK] = "network",
		[KIND_DISK] = "disk",
		[KIND_LOCK] = "lock",
		[KIND_CONDITION] = "condition",
		[KIND_PIPE] = "pipe",
		[KIND_POLL] = "poll",
		[KIND_SLEEP] = "sleep",
		[KIND_CHILD] = "child",
		[KIND_PAGE_FAULT] = "page-fault",
		[KIND_TERMINAL] = "terminal",
		[KIND_STOPPED] = "stopped",
		[KIND_GC] = "gc",
		[KIND_MEMORY] = "memory",
	};
	return names[kind];
}

const char *waker_type_name(enum waker_type type)
{
	static const char *const types[WAKER_TYPE_COUNT] = {
		[WAKER_UNKNOWN] = "",
		[WAKER_THREAD] = "thread",
		[WAKER_OUTSIDER] = "outsider",
		[WAKER_TIMER] = "timer",
		[WAKER_DISK] = "disk",
		[WAKER_NETWORK] = "network",
		[WAKER_INTERRUPT] = "interrupt",
		[WAKER_HOLDER] = "holder",
		[WAKER_IDLE] = "idle",
		[WAKER_THROTTLE] = "throttle",
	};
	return types[type];
}
