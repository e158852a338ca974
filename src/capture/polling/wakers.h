/* Tells the sink whom a sighted wait is for: a lock's holder, or a child. */
#pragma once
#include "capture/polling/watch.h"

/* For the wait that `thread` is in, whose facts are in watch->stack. Returns whether it waits for a
 * thread or process to exit. */
bool report_waker(struct watch *watch, struct polled_thread *thread);
