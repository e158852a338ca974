/* What a blocked thread's descriptor refers to, as far as /proc says. */
#pragma once
#include "capture/observations.h"
#include "target/task.h"

/* Fills in what follows from the system call and its arguments. */
void describe_descriptor(const struct task *task, struct wait_facts *facts);
