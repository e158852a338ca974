#include "analysis/profile/tasks.h"

#include <fnmatch.h>

#include "base/containers.h"

/* So many goroutines that wait for one channel, where they began, are a pool. */
#define SMALLEST_POOL 2

enum task_purpose {
	UNCLEAR,
	AT_WORK,
	FOR_WORK,
	IN_TURN, /* a goroutine's own loop waits here for its next turn */
	FOR_JOB, /* likewise, if the goroutine is one of a pool or of a server */
};

/* What a function on a goroutine's stack says of its wait. The innermost wins. */
static const struct sign {
	const char *function, *reason;
	enum task_purpose purpose;
} signs[] = {
	{ "?(internal/)sync.([*]?(RW)Mutex).*", "mutex", AT_WORK },
	{ "runtime.gc@(AssistAlloc|Start|WaitOnMark)", "garbage collection", AT_WORK },
	{ "runtime.chansend", "channel send", AT_WORK },
	{ "runtime.chanrecv", "channel receive", FOR_JOB },
	{ "sync.([*]Cond).Wait", "sync.Cond", FOR_JOB },
	{ "sync.([*]WaitGroup).Wait", "sync.WaitGroup", UNCLEAR },
	{ "runtime.selectgo", "select", IN_TURN },
	{ "runtime.block", "select", FOR_WORK },
	{ "time.Sleep", "time.Sleep", IN_TURN },
	{ "internal/poll.([*]FD).Accept", "accept", FOR_WORK },
	{ "internal/poll.([*]FD).Read*", "read", UNCLEAR },
	{ "internal/poll.([*]FD).Write*", "write", AT_WORK },
	{ "net.([*]netFD).connect", "connect", AT_WORK },
};

#define HANDLERS "@(net/http.*.ServeHTTP|google.golang.org/grpc.*.processUnaryRPC)"

static bool is_named(const struct dictionary *dictionary, stack_id stack, const char *pattern)
{
	const struct frame *frame = &dictionary->frames[dictionary->stacks[stack].leaf];
	return fnmatch(pattern, dictionary_text(dictionary, frame->function), FNM_EXTMATCH) == 0;
}

bool is_goroutine(const struct dictionary *dictionary, stack_id stack)
{
	return dictionary->frames[dictionary->stacks[stack].leaf].type == FRAME_NATIVE;
}

static struct sign find_sign(const struct dictionary *dictionary, stack_id stack)
{
	for (; stack; stack = dictionary->stacks[stack].callers)
		for (size_t i = 0; i < COUNT_OF(signs); i++)
			if (is_named(dictionary, stack, signs[i].function))
				return signs[i];
	return (struct sign){ 0 };
}

const char *task_reason(const struct dictionary *dictionary, stack_id stack, enum wait_kind kind)
{
	return kind ? find_sign(dictionary, stack).reason : NULL;
}

bool *find_go_processes(const struct profile *profile)
{
	const struct dictionary *dictionary = profile->dictionary;
	AUTO_ARRAY const char **roots = NULL;
	arrput(roots, "runtime.goexit*");
	arrput(roots, "runtime.mcall*");
	arrput(roots, "runtime.mstart*");
	AUTO_FREE bool *is_go = match_stacks(dictionary, roots);
	bool *processes = xcalloc(dictionary_size(dictionary, TABLE_PROCESS), sizeof *processes);
	map_each(situation, profile->query.situations)
		processes[dictionary->threads[situation->key.thread].process] |=
			is_go[situation->key.user_stack];
	return processes;
}

struct task_sum {
	struct situation key;
	double selected_ns, ns[MOTION_COUNT]; /* the latter are of the whole recording */
};

struct task_sums {
	const struct profile *profile;
	struct matcher matcher;
	struct task_sum *sums; /* stb_ds map */
	bool serves;
};

static void add_task(void *context, const struct event *event)
{
	struct task_sums *sums = context;
	const struct parked_task *task = &event->task;
	struct window window = sums->profile->window;
	if (event->type != EVENT_TASK || !task->stack)
		return;
	struct situation situation = { .thread = task->thread,
				       .user_stack = task->stack,
				       .state = task->kind ? STATE_BLOCKED : STATE_RUNNABLE,
				       .kind = task->kind };
	bool is_selected = task->time_ns > window.from_ns && task->time_ns <= window.to_ns &&
			   match_situation(&sums->matcher, &situation) == MATCH_YES;
	situation.thread = 0;
	if (hmgeti(sums->sums, situation) < 0)
		hmputs(sums->sums, (struct task_sum){ .key = situation });
	struct task_sum *sum = hmgetp(sums->sums, situation);
	sum->selected_ns += is_selected ? task->weight_ns : 0;
	sum->ns[task->motion] += task->weight_ns;
}

/* What a goroutine's callers say. */
struct callers {
	bool has_handler, has_own_code, is_main;
	int depth; /* of calls outside the runtime */
};

static struct callers read_callers(const struct profile *profile, stack_id stack)
{
	const struct dictionary *dictionary = profile->dictionary;
	struct callers callers = { 0 };
	for (; stack; stack = dictionary->stacks[stack].callers) {
		frame_id id = dictionary->stacks[stack].leaf;
		enum owner owner = profile->sites.owners[id];
		callers.has_handler |= is_named(dictionary, stack, HANDLERS);
		callers.is_main |= is_named(dictionary, stack, "runtime.main");
		/* The frames that a cut stack has lost may be anyone's. */
		if (owner == OWNER_PROGRAM || dictionary->frames[id].type == FRAME_MARKER)
			callers.has_own_code = true;
		callers.depth += owner >= OWNER_LIBRARY;
	}
	return callers;
}

/* The title of a recording that attached is the option that said to what. */
static bool saw_whole_command(const struct recording *recording)
{
	AUTO_ARRAY const char **title =
		dictionary_list_words(&recording->dictionary, recording->first_chunk.title);
	return recording->closing.exited && arrlen(title) && *title[0] != '-';
}

/* docs/go.md has these rules. */
static bool is_idle(const struct task_sums *sums, const struct task_sum *sum)
{
	const struct recording *recording = sums->profile->recording;
	stack_id stack = sum->key.user_stack;
	if (!sum->key.kind || !is_goroutine(&recording->dictionary, stack))
		return false;
	enum task_purpose purpose = find_sign(&recording->dictionary, stack).purpose;
	struct callers callers = read_callers(sums->profile, stack);
	if (purpose == AT_WORK || callers.has_handler)
		return false;
	if (purpose == FOR_WORK || !callers.has_own_code)
		return true;
	/* A command that ran to its end took as long as its waits, however few they were. */
	bool is_command = saw_whole_command(recording) && !sums->serves;
	if (is_command && (callers.is_main || sum->key.kind != KIND_CONDITION))
		return false;
	double still_ns = sum->ns[MOTION_STILL], known_ns = still_ns + sum->ns[MOTION_MOVING];
	bool is_pool = known_ns + sum->ns[MOTION_UNKNOWN] >=
		       SMALLEST_POOL * (double)(recording->end_ns - recording->start_ns);
	return still_ns > MOST_OF_IT * known_ns ||
	       (callers.depth == 1 &&
		(purpose == IN_TURN || (purpose == FOR_JOB && (is_pool || sums->serves))));
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	return COMPARE(a->is_idle, b->is_idle)
		       ?: COMPARE(b->times.estimated_ns, a->times.estimated_ns)
				  ?: COMPARE(a->call, b->call);
}

struct error *profile_tasks(const struct profile *profile, struct row **rows)
{
	/* Intervals select the time of threads, in which a parked task has no part. */
	if (!profile->recording->has_tasks || profile->filter->intervals)
		return NULL;
	struct task_sums sums = { .profile = profile };
	matcher_init(&sums.matcher, profile->filter, profile->dictionary);
	struct error *error = recording_skim(profile->recording, add_task, &sums);
	map_each(sum, sums.sums)
		sums.serves |=
			sum->key.kind == KIND_NETWORK &&
			find_sign(profile->dictionary, sum->key.user_stack).purpose == FOR_WORK;
	map_each(sum, sums.sums) {
		if (sum->selected_ns <= 0)
			continue;
		struct row row = share_row(profile, &(struct share){ .situation = sum->key });
		row.times.state_ns[sum->key.state] = row.times.estimated_ns = sum->selected_ns;
		row.is_idle = is_idle(&sums, sum);
		arrput(*rows, row);
	}
	array_sort(*rows, compare_rows);
	hmfree(sums.sums);
	matcher_deinit(&sums.matcher);
	return error;
}

struct row *tasks_by_line(const struct profile *profile, const struct row *rows)
{
	struct {
		struct task_line {
			uint32_t function, line, kind, is_idle;
		} key;
	} *lines = NULL;
	struct row *sums = NULL;
	array_each(row, rows) {
		const struct frame *frame =
			&profile->dictionary->frames[row->situation.kind ? row->site.frame : 0];
		struct task_line line = { frame->function, frame->line, row->situation.kind,
					  row->is_idle };
		ptrdiff_t index = hmgeti(lines, line);
		if (index >= 0) {
			times_add(&sums[index].times, &row->times);
			continue;
		}
		hmputs(lines, (typeof(*lines)){ line });
		arrput(sums, *row);
	}
	hmfree(lines);
	array_sort(sums, compare_rows);
	return sums;
}
