/* Tells the sink whom a sighted wait is for: a lock's holder, or a child. */
#pragma once
#include "capture/user/watch.h"

/* For the wait that `thread` has just begun, whose facts are in watch->stack. */
void report_waker(struct watch *watch, struct polled_thread *thread);
