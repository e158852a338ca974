#include "render/text/advice.h"

#include <string.h>

#include "base/containers.h"

#define UNSAMPLED STACK_WHOLE

/* What a piece of advice may depend on. */
enum circumstance {
	PYTHON = 1 << RUNTIME_PYTHON,
	JVM = 1 << RUNTIME_JVM,
	NODE = 1 << RUNTIME_NODE,
	GO = 1 << RUNTIME_GO,
	RUNNING = 1 << RUNTIME_COUNT,
	WAITING = RUNNING << 1,
	POLLED = RUNNING << 2, /* by either engine that needs no root */
	PERF = RUNNING << 3,
	PROC = RUNNING << 4,
	NEVER_SEEN_RUNNING = RUNNING << 5, /* no running thread has a stack */
};

/* The first whose circumstances all hold is given. Each reason ends with one that needs none. */
static const struct {
	enum stack_end reason;
	unsigned circumstances;
	const char *text;
} advice[] = {
	{ UNSAMPLED, PROC | RUNNING | NEVER_SEEN_RUNNING,
	  "The proc engine has a running thread's stack only if it stops the thread: see 'dwell "
	  "doctor' for other engines" },
	{ UNSAMPLED, PYTHON | POLLED | RUNNING,
	  "The [unsampled] part is Python that moved on as it was read. The bpf engine sees that" },
	{ UNSAMPLED, POLLED | WAITING,
	  "The [unsampled] part is waits that no poll found. The bpf engine measures each" },
	{ UNSAMPLED, 0,
	  "No sample fell in the [unsampled] part: record for longer, or with a higher -F" },
	{ STACK_OVER_LIMIT, PERF | RUNNING,
	  "the perf engine copies at most 60 KB of a running thread's stack. The bpf engine copies "
	  "more" },
	{ STACK_OVER_LIMIT, 0, "they are deeper than dwell copies. Raise record's --stack-limit" },
	{ STACK_UNREADABLE, 0,
	  "stack memory could not be read. If it was swapped out, record again with more memory "
	  "free" },
	{ STACK_NO_UNWIND_INFO, GO | POLLED,
	  "Go's runtime was on its system stack, as for cgo. The bpf engine follows that" },
	{ STACK_NO_UNWIND_INFO, GO,
	  "Go's runtime was changing stacks, or dwell had not yet recognized it. No option changes "
	  "that" },
	{ STACK_NO_UNWIND_INFO, NODE,
	  "some of Node's own code, or an addon, has no unwind tables. No option of Node changes "
	  "that" },
	{ STACK_NO_UNWIND_INFO, 0,
	  "native code has no unwind tables. Build it with -fasynchronous-unwind-tables" },
	{ STACK_NO_BINARY, 0,
	  "a binary could not be read. Leave binaries in place meanwhile, and readable by the user "
	  "who records" },
	{ STACK_GENERATED_CODE, JVM,
	  "a Java frame could not be verified, or a virtual thread has its outer frames on the "
	  "heap. In a JVM that dwell cannot read, -XX:+PreserveFramePointer helps" },
	{ STACK_GENERATED_CODE, POLLED | WAITING,
	  "generated code needs the frame pointer, which this engine cannot read of a waiting "
	  "thread. "
	  "The bpf engine can" },
	{ STACK_GENERATED_CODE, PYTHON,
	  "they end at generated code that Python's perf map does not list, such as a trampoline "
	  "from before a fork. Leave out -X perf, which dwell does not need" },
	{ STACK_GENERATED_CODE, NODE,
	  "some of V8's generated code keeps no frame. No option of Node changes that" },
	{ STACK_GENERATED_CODE, 0,
	  "generated code has no frame pointers. Turn them on in its runtime, if it can keep "
	  "them" },
	{ STACK_NO_REGISTER, POLLED | WAITING,
	  "unwinding needs a register that this engine cannot read of a waiting thread. The bpf "
	  "engine can" },
	{ STACK_NO_REGISTER, 0, "unwinding needs a register that was not saved" },
	{ STACK_BAD_FRAME, GO, "Go's runtime was changing stacks. No option changes that" },
	{ STACK_BAD_FRAME, 0,
	  "a frame was not plausible. Look for assembly or coroutines that lack unwind tables" },
	{ STACK_FOREIGN_ABI, 0, "the code is 32-bit. Build it for 64 bits" },
	{ STACK_MOVED_ON, 0,
	  "threads moved on before their stacks could be copied. The bpf engine sees those" },
	{ STACK_NO_ACCESS, 0, "this user may not read the threads' memory. See 'dwell doctor'" },
	{ STACK_IN_KERNEL, 0,
	  "this user may not sample time in the kernel, shown as [kernel]. See 'dwell doctor'" },
};

static const char *const blind_spots[BLIND_COUNT] = {
	[BLIND_INTERPRETER] = "shows its interpreter's C functions, not the script's own.",
	[BLIND_JAVA] =
		"has Java methods that dwell could not read. Run it with -XX:+PreserveFramePointer "
		"-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, and then: dwell "
		"symbolize --perf-map /tmp/perf-PID.map",
	[BLIND_NODE] = "has JavaScript functions with no name. Run it with --perf-basic-prof "
		       "--interpreted-frames-native-stack.",
	[BLIND_CONTAINER_CLIENT] = "is only a client: the work happens elsewhere, in a container. "
				   "Record that with --container ID.",
	[BLIND_SERVICE_CLIENT] = "is only a client: the work happens elsewhere. Record it there, "
				 "with -p or --cgroup.",
};

const char *truncation_key(enum stack_end end)
{
	static const char *const keys[STACK_END_COUNT] = {
		[STACK_OVER_LIMIT] = "over_limit",
		[STACK_UNREADABLE] = "unreadable",
		[STACK_NO_UNWIND_INFO] = "no_unwind_info",
		[STACK_NO_BINARY] = "no_binary",
		[STACK_GENERATED_CODE] = "generated_code",
		[STACK_NO_REGISTER] = "no_register",
		[STACK_BAD_FRAME] = "bad_frame",
		[STACK_FOREIGN_ABI] = "foreign_abi",
		[STACK_MOVED_ON] = "moved_on",
		[STACK_NO_ACCESS] = "no_access",
		[STACK_IN_KERNEL] = "in_kernel",
	};
	return keys[end];
}

static const char *engine_of(const struct recording *recording)
{
	return dictionary_text(&recording->dictionary, recording->first_chunk.engine);
}

/* The one place where advice asks which engine it was. */
static unsigned engine_circumstances(const struct recording *recording)
{
	if (strcmp(engine_of(recording), "perf") == 0)
		return POLLED | PERF;
	return strcmp(engine_of(recording), "proc") == 0 ? POLLED | PROC : 0;
}

static bool has_running_stacks(const struct profile *profile)
{
	array_each(share, profile->shares)
		if (share->situation.state == STATE_RUNNING && !share->gap)
			return true;
	return false;
}

const char *advise_on_stacks(const struct profile *profile, enum stack_end reason)
{
	struct shortfall shortfall = find_shortfall(profile, reason);
	unsigned holding = 1 << shortfall.runtime | (shortfall.is_running ? RUNNING : WAITING) |
			   (has_running_stacks(profile) ? 0 : NEVER_SEEN_RUNNING) |
			   engine_circumstances(profile->recording);
	for (size_t i = 0; i < COUNT_OF(advice); i++)
		if (advice[i].reason == reason && !(advice[i].circumstances & ~holding))
			return advice[i].text;
	return NULL;
}

const char *advise_on_blind_spot(enum blind_spot spot)
{
	return blind_spots[spot];
}

/* Only root can record a target of root's. Who recorded another user's is not known. */
static bool is_known_to_be_root(const struct recording *recording)
{
	map_each(condition, recording->conditions)
		if (strcmp(dictionary_text(&recording->dictionary, condition->key), "uid") == 0)
			return strcmp(dictionary_text(&recording->dictionary, condition->value),
				      "0") == 0;
	return false;
}

char *describe_missing_turns(const struct recording *recording)
{
	if (!recording_has(recording, HAS_SAMPLES))
		return xstrdup("sums from a server have no timeline\nUse a recording from the host "
			       "itself.");
	if (engine_circumstances(recording) & POLLED)
		return xasprintf("the %s engine cannot see every wake-up\n"
				 "Record with --engine bpf%s.",
				 engine_of(recording),
				 is_known_to_be_root(recording) ? ""
								: ", which works only as root");
	if (!recording_has(recording, HAS_TIMELINE))
		return xstrdup("the recording has no timeline\nRecord without --timeline=off.");
	if (recording->missed_turns)
		return xstrdup("threads switched faster than the timeline's budget allows\n"
			       "Record with --timeline=full.");
	return xstrdup("some switches went unrecorded\nRecord again.");
}
