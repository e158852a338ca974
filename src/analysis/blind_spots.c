#include "analysis/blind_spots.h"

#include <fnmatch.h>
#include <string.h>

#include "base/containers.h"

#define NOTABLE_SHARE 0.05

/* Extended globs. A sign without a program or a function holds for any. */
static const struct sign {
	const char *program, *function;
	const char *remedied_by; /* a function whose presence shows that the remedy is in use */
} signs[BLIND_COUNT] = {
	[BLIND_PYTHON] = { NULL, "_PyEval_EvalFrame*", "py::*" },
	[BLIND_INTERPRETER] = { NULL,
				"@(vm_exec_core|rb_vm_exec|execute_ex|Perl_runops_standard|"
				"luaV_execute)",
				NULL },
	[BLIND_JAVA] = { "java", "\\[generated code]", NULL },
	[BLIND_NODE] = { "node?(js)", "\\[generated code]", "@(JS|LazyCompile|Function):*" },
	[BLIND_GOROUTINES] = { NULL, "runtime.@(schedule|findRunnable|findrunnable)", NULL },
	[BLIND_CONTAINER_CLIENT] = { "@(docker|docker-compose|podman-remote|nerdctl|ctr|crictl|"
				     "kubectl|lxc|incus)",
				     NULL, NULL },
	[BLIND_SERVICE_CLIENT] = { "@(systemctl|systemd-run|ssh|bazel|bazelisk)", NULL, NULL },
};

typedef uint16_t spots; /* a bit for each */

static bool matches(const char *glob, const char *name)
{
	return glob && fnmatch(glob, name, FNM_EXTMATCH) == 0;
}

struct evidence {
	spots *in_stack, *in_process;
	spots remedied;
};

static void read_stacks(const struct dictionary *dictionary, struct evidence *evidence)
{
	const spots looked_at = 1 << BLIND_COUNT;
	AUTO_FREE spots *in_name =
		xcalloc(dictionary_size(dictionary, TABLE_STRING), sizeof *in_name);
	for (int spot = 0; spot < BLIND_COUNT; spot++)
		evidence->in_stack[0] |= !signs[spot].function << spot;
	for (stack_id id = 1; id < dictionary_size(dictionary, TABLE_STACK); id++) {
		const struct stack *stack = &dictionary->stacks[id];
		string_id function = dictionary->frames[stack->leaf].function;
		const char *name = dictionary_text(dictionary, function);
		for (int spot = 0; spot < BLIND_COUNT && !(in_name[function] & looked_at); spot++) {
			in_name[function] |= matches(signs[spot].function, name) << spot;
			evidence->remedied |= matches(signs[spot].remedied_by, name) << spot;
		}
		in_name[function] |= looked_at;
		evidence->in_stack[id] = evidence->in_stack[stack->callers] | in_name[function];
	}
}

static void read_processes(const struct dictionary *dictionary, struct evidence *evidence)
{
	for (process_id id = 0; id < dictionary_size(dictionary, TABLE_PROCESS); id++) {
		const char *program =
			basename(dictionary_text(dictionary, dictionary->processes[id].executable));
		for (int spot = 0; spot < BLIND_COUNT; spot++)
			if (!signs[spot].program || matches(signs[spot].program, program))
				evidence->in_process[id] |= 1 << spot;
	}
}

void find_blind_spots(const struct profile *profile, process_id culprits[BLIND_COUNT])
{
	const struct dictionary *dictionary = profile->dictionary;
	AUTO_FREE spots *in_stack =
		xcalloc(dictionary_size(dictionary, TABLE_STACK), sizeof *in_stack);
	AUTO_FREE spots *in_process =
		xcalloc(dictionary_size(dictionary, TABLE_PROCESS), sizeof *in_process);
	struct evidence evidence = { in_stack, in_process, 0 };
	read_stacks(dictionary, &evidence);
	read_processes(dictionary, &evidence);

	struct times times[BLIND_COUNT] = { 0 };
	memset(culprits, 0, BLIND_COUNT * sizeof *culprits);
	array_each(share, profile->shares) {
		process_id process = dictionary->threads[share->situation.thread].process;
		spots found = in_stack[share->situation.user_stack] & in_process[process] &
			      ~evidence.remedied;
		for (int spot = 0; spot < BLIND_COUNT; spot++) {
			if (found & 1 << spot) {
				times_add_share(&times[spot], share);
				culprits[spot] = process;
			}
		}
	}
	/* Idle threads must not hide a runtime that does the work. */
	for (int spot = 0; spot < BLIND_COUNT; spot++)
		if (times_total_ns(&times[spot]) <=
			    NOTABLE_SHARE * times_total_ns(&profile->times) &&
		    times[spot].state_ns[STATE_RUNNING] <=
			    NOTABLE_SHARE * profile->times.state_ns[STATE_RUNNING])
			culprits[spot] = 0;
}
