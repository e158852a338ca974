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
 * Gives `stack` the script's calls as they are now. It keeps a native stack that it had only if the
 * thread is still in the same call of native code. Returns false, and changes nothing, if the
 * thread has no script, if its calls kept changing, or if it has blocked meanwhile.
 */
bool take_running_script(struct poller *poller, struct polled_thread *thread,
			 struct taken_stack *stack);

/* An on-CPU stack comes too late to get a script's calls, so it is kept for the next poll. */
void keep_native_stack(struct polled_thread *thread, const struct stack_copy *copy);
