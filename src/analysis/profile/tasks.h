/* The time that a runtime's tasks were parked. It is an estimate, and no part of any thread's. */
#pragma once
#include "analysis/profile/rows.h"

/*
 * Gives an stb_ds array for the caller to free, of the tasks that the profile's filter selects: a
 * row for each kind of wait and stack. The longest come first, and the idle ones last.
 */
MUST_CHECK struct error *profile_tasks(const struct profile *profile, struct row **rows);
/* Another such array, with a row for each kind and line, and one for all that are runnable. */
struct row *tasks_by_line(const struct profile *profile, const struct row *rows);

/* Whether a task's stack is a goroutine's. */
bool is_goroutine(const struct dictionary *dictionary, stack_id stack);
/* What a goroutine waits in, such as "channel send"; or NULL. */
const char *task_reason(const struct dictionary *dictionary, stack_id stack, enum wait_kind kind);
/* By process_id, for the caller to free: whether its threads take turns at goroutines. */
bool *find_go_processes(const struct profile *profile);
