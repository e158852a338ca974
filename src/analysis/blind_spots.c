#include "analysis/blind_spots.h"

#include <fnmatch.h>
#include <string.h>

#include "base/containers.h"

#define NOTABLE_SHARE 0.05

/*
 * Extended globs. A sign without a program or a function holds for any. Those of the blind spots
 * come first, and then those that only tell a runtime.
 */
static const struct sign {
	const char *program, *function;
	bool is_remedied_by_names; /* a perf map that names a script's functions is the remedy */
	enum runtime runtime;
} signs[] = {
	[BLIND_INTERPRETER] = { .function = "@(vm_exec_core|rb_vm_exec|execute_ex|"
					    "Perl_runops_standard|luaV_execute)" },
	[BLIND_JAVA] = { "java", .function = "\\[generated code]" },
	[BLIND_NODE] = { "node?(js)", .function = "\\[@(generated code|unknown function)]",
			 .is_remedied_by_names = true },
	[BLIND_CONTAINER_CLIENT] = { .program = "@(docker|docker-compose|podman-remote|nerdctl|ctr|"
						"crictl|kubectl|lxc|incus)" },
	[BLIND_SERVICE_CLIENT] = { .program = "@(systemctl|systemd-run|ssh|bazel|bazelisk)" },
	{ .function = "_PyEval_EvalFrame*", .runtime = RUNTIME_PYTHON },
	{ .program = "python*([0-9.t])", .runtime = RUNTIME_PYTHON },
	{ .program = "java", .runtime = RUNTIME_JVM },
	{ .program = "node?(js)", .runtime = RUNTIME_NODE },
	{ .function = "?(internal/)runtime[./]*", .runtime = RUNTIME_GO },
};

#define SIGN_COUNT ((int)COUNT_OF(signs))
typedef uint32_t spots; /* a bit for each sign */

static bool matches(const char *glob, const char *name)
{
	return glob && fnmatch(glob, name, FNM_EXTMATCH) == 0;
}

/* Earlier releases recorded a perf map's names as it had them. */
static bool is_listed_script(const struct frame *frame, const char *name)
{
	return frame->type == FRAME_JIT &&
	       (frame->file || matches("@(JS|LazyCompile|Function):*", name));
}

struct evidence {
	spots *in_stack, *in_process;
	spots remedied;
};

static void read_stacks(const struct dictionary *dictionary, struct evidence *evidence)
{
	const spots looked_at = 1 << SIGN_COUNT;
	AUTO_FREE spots *in_name =
		xcalloc(dictionary_size(dictionary, TABLE_STRING), sizeof *in_name);
	for (int spot = 0; spot < SIGN_COUNT; spot++)
		evidence->in_stack[0] |= !signs[spot].function << spot;
	for (stack_id id = 1; id < dictionary_size(dictionary, TABLE_STACK); id++) {
		const struct stack *stack = &dictionary->stacks[id];
		const struct frame *frame = &dictionary->frames[stack->leaf];
		string_id function = frame->function;
		const char *name = dictionary_text(dictionary, function);
		for (int spot = 0; spot < SIGN_COUNT && !(in_name[function] & looked_at); spot++) {
			in_name[function] |= matches(signs[spot].function, name) << spot;
			evidence->remedied |=
				(signs[spot].is_remedied_by_names && is_listed_script(frame, name))
				<< spot;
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
		for (int spot = 0; spot < SIGN_COUNT; spot++)
			if (!signs[spot].program || matches(signs[spot].program, program))
				evidence->in_process[id] |= 1 << spot;
	}
}

static struct evidence find_evidence(const struct dictionary *dictionary)
{
	struct evidence evidence = {
		.in_stack = xcalloc(dictionary_size(dictionary, TABLE_STACK), sizeof(spots)),
		.in_process = xcalloc(dictionary_size(dictionary, TABLE_PROCESS), sizeof(spots)),
	};
	read_stacks(dictionary, &evidence);
	read_processes(dictionary, &evidence);
	return evidence;
}

static void evidence_deinit(struct evidence *evidence)
{
	free(evidence->in_stack);
	free(evidence->in_process);
}

void find_blind_spots(const struct profile *profile, process_id culprits[BLIND_COUNT])
{
	const struct dictionary *dictionary = profile->dictionary;
	AUTO(evidence_deinit) struct evidence evidence = find_evidence(dictionary);
	struct times times[BLIND_COUNT] = { 0 };
	memset(culprits, 0, BLIND_COUNT * sizeof *culprits);
	array_each(share, profile->shares) {
		process_id process = dictionary->threads[share->situation.thread].process;
		spots found = evidence.in_stack[share->situation.user_stack] &
			      evidence.in_process[process] & ~evidence.remedied;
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

static enum runtime runtime_of(spots found)
{
	for (int spot = BLIND_COUNT; spot < SIGN_COUNT; spot++)
		if (found & 1 << spot)
			return signs[spot].runtime;
	return RUNTIME_NATIVE;
}

struct shortfall find_shortfall(const struct profile *profile, enum stack_end reason)
{
	const struct dictionary *dictionary = profile->dictionary;
	AUTO(evidence_deinit) struct evidence evidence = find_evidence(dictionary);
	/* A short stack may have lost its runtime's frames, so all those of its process count. */
	AUTO_FREE spots *found = xcalloc(dictionary_size(dictionary, TABLE_PROCESS), sizeof *found);
	array_each(share, profile->shares) {
		process_id process = dictionary->threads[share->situation.thread].process;
		found[process] |= evidence.in_stack[share->situation.user_stack] &
				  evidence.in_process[process];
	}
	double ns[RUNTIME_COUNT][2] = { 0 };
	struct shortfall most = { 0 };
	array_each(share, profile->shares) {
		const struct situation *situation = &share->situation;
		if (reason ? sites_find(&profile->sites, situation->user_stack, situation->state)
					     .end != reason
			   : share->gap != GAP_UNSAMPLED)
			continue;
		struct shortfall own = {
			runtime_of(found[dictionary->threads[situation->thread].process]),
			situation->state == STATE_RUNNING
		};
		ns[own.runtime][own.is_running] += share->ns;
		if (ns[own.runtime][own.is_running] > ns[most.runtime][most.is_running])
			most = own;
	}
	return most;
}
