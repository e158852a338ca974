/* Takes from a stopped process what an engine would: its code's mappings, and copies of its stacks.
 */
#pragma once
#include <sys/types.h>

#include "symbols/worker/unwind.h"

/* Both are arrays. They last until the benchmark exits. */
struct region *regions_of(pid_t pid);
struct stack_copy *stacks_of(pid_t pid);
