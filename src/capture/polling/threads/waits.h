/* Tells the sink of a wait: its stack, what it is for, and who holds that. */
#pragma once
#include "capture/polling/objects/holders.h"
#include "capture/polling/threads/poller.h"

/*
 * `stack` is from read_thread(), which was given thread->seen. `sample` has the time and flags that
 * it stands for. Returns whom the thread waits for, if that is known.
 */
struct holder sample_wait(struct poller *poller, struct polled_thread *thread,
			  struct taken_stack *stack, struct capture_sample sample);
