/* Takes the stack that a runtime keeps for a thread, such as Python's. It stops nothing. */
#pragma once
#include "capture/polling/threads/poller.h"

/*
 * For a stack that read_thread() has just taken of a blocked thread, with `before`
 * as its schedstat. If the thread runs before that is done, the stack has moved on.
 */
void add_blocked_script(struct poller *poller, struct polled_thread *thread,
			const struct schedstat *before, struct taken_stack *stack);

/*
 * Makes `stack` one of nothing but the script's calls. Returns false, with no calls in it, if the
 * thread has none, if they kept changing, or if it has blocked meanwhile.
 */
bool take_running_script(struct poller *poller, struct polled_thread *thread,
			 struct taken_stack *stack);
