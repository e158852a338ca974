#include "recorder/safepoints.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/containers.h"
#include "recording/frame_meanings.h"

static int32_t pid_of(const struct dictionary *dictionary, thread_id thread)
{
	return dictionary->processes[dictionary->threads[thread].process].pid;
}

/* The outermost, as one operation may run another; or NULL. */
static const char *operation_in(const struct dictionary *dictionary, stack_id stack)
{
	const char *operation = NULL;
	for (; stack; stack = dictionary->stacks[stack].callers) {
		const char *function = dictionary_text(
			dictionary, dictionary->frames[dictionary->stacks[stack].leaf].function);
		if (fnmatch("VM_*::doit", function, 0) == 0)
			operation = function;
	}
	return operation;
}

void safepoints_watch(struct safepoints *safepoints, const struct dictionary *dictionary,
		      const struct sample *sample, const struct drawn_time *time)
{
	const char *thread = dictionary_text(dictionary, dictionary->threads[sample->thread].name);
	const char *function =
		strcmp(thread, "VM Thread") ? NULL : operation_in(dictionary, sample->user_stack);
	if (!function)
		return;
	struct seen_operation *seen =
		&safepoints->recent[safepoints->count++ % COUNT_OF(safepoints->recent)];
	*seen = (struct seen_operation){ pid_of(dictionary, sample->thread), time->start_ns,
					 time->start_ns + MAX(time->duration_ns, 1U), "" };
	snprintf(seen->name, sizeof seen->name, "%.*s", (int)strcspn(function, ":") - 3,
		 function + 3);
}

void safepoints_explain(const struct safepoints *safepoints, struct dictionary *dictionary,
			const struct drawn_time *time, struct sample *sample)
{
	const char *awaited = dictionary_text(dictionary, sample->object);
	/* Whoever asks for a collection holds that lock until it is over. */
	bool awaits_heap = strcmp(awaited, HEAP_LOCK) == 0;
	if (!awaits_heap && strcmp(awaited, SAFEPOINT) != 0)
		return;
	const char *name = NULL;
	int64_t most_ns = 0;
	for (size_t i = 0; i < MIN(safepoints->count, COUNT_OF(safepoints->recent)); i++) {
		const struct seen_operation *seen = &safepoints->recent[i];
		int64_t shared_ns = MIN(seen->end_ns, time->start_ns + time->duration_ns) -
				    MAX(seen->start_ns, time->start_ns);
		if (seen->pid == pid_of(dictionary, sample->thread) && shared_ns > most_ns) {
			most_ns = shared_ns;
			name = seen->name;
		}
	}
	bool collects =
		name && fnmatch("@(G1|Z|X|Shenandoah|Parallel|Serial|GenCollect|CollectFor)*", name,
				FNM_EXTMATCH) == 0;
	if (!name || (awaits_heap && !collects))
		return;
	AUTO_FREE char *object = xasprintf(SAFEPOINT " for %s", name);
	sample->object = dictionary_add_string(dictionary, object);
	sample->kind = collects ? KIND_GC : sample->kind;
}
