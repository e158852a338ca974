#include "recorder/dumper.h"

#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "capture/polling/deadlock.h"
#include "capture/polling/holder.h"
#include "capture/polling/look.h"
#include "capture/polling/objects.h"
#include "recorder/named_frames.h"
#include "recorder/secrets.h"
#include "recorder/wait_kind.h"
#include "recorder/wait_object.h"
#include "runtimes/reader.h"
#include "target/inspection.h"
#include "target/proc.h"

/* Bounds the copies in memory, and lets one batch be named while the next is taken. */
#define BATCH_THREADS 512
/* For each sort of slow look-up. No polling is held up here. */
#define LOOK_UP_NS (200 * NS_PER_MS)

struct unnamed_pose {
	struct thread_pose key;
	enum stack_end end;
	struct wait_facts facts;
	char awaited_name[16]; /* of the holder, or the child */
	const char *runtime_lock;
};

struct history {
	struct thread_key {
		uint64_t tid, start_ns;
	} key;
	struct schedstat first;
	uint32_t rounds_unmoved;
};

struct dumper {
	struct dumper_options options;
	struct dump dump;
	struct looker looker;
	struct symbolizer *symbolizer;
	struct kind_finder kinds;
	struct object_finder objects;
	struct allowance for_holders;
	uint64_t process_start_ns, first_round_ns;

	struct inspection inspection;	/* what the symbolizer has been told */
	struct task_stat program;	/* from then; an exec changes it */
	struct history *histories;	/* stb_ds map, in the order of dump.threads */
	struct unnamed_pose *queue;	/* stb_ds array: this round's, in the order of submission */
	struct mutex_wait *mutex_waits; /* stb_ds array; the tags are indexes of `queue` */
	size_t named;
};

words_id add_command_line(struct dictionary *dictionary, pid_t tid)
{
	size_t size;
	bool is_cut;
	AUTO_FREE char *arguments = proc_read_arguments(tid, &size, &is_cut);
	AUTO_ARRAY const char **words = NULL;
	for (const char *word = arguments; word < arguments + size; word += strlen(word) + 1)
		arrput(words, word);
	return add_redacted_words(dictionary, words, arrlenu(words));
}

static uint32_t on_symbol(void *context, const struct symbol *symbol)
{
	struct dumper *dumper = context;
	struct symbol line = *symbol;
	line.address = line.file_offset = 0;
	return add_symbol_frame(&dumper->dump.dictionary, &line);
}

static void count_pose(struct dump *dump, struct thread_pose key)
{
	uint32_t rounds = hmget(dump->counts, key);
	hmput(dump->counts, key, rounds + 1);
}

static void name_wait(struct dumper *dumper, struct unnamed_pose *item, const char *data_name)
{
	struct pose *pose = &item->key.pose;
	struct wait_evidence evidence = {
		.facts = &item->facts,
		.kind = find_wait_kind(&dumper->kinds, &item->facts, pose->stack, 0),
		.data_name = data_name,
		.runtime_lock = item->runtime_lock,
		.waker_type = item->key.awaited.holder_tid ? WAKER_HOLDER : WAKER_UNKNOWN,
		.waker_name = *item->awaited_name ? item->awaited_name : NULL
	};
	struct wait_object named = name_wait_object(&dumper->dump.dictionary, &evidence);
	pose->kind = named.kind;
	item->key.awaited.object = named.object;
	item->key.awaited.operation = named.operation;
}

static void on_stack(void *context, const struct named_stack *stack)
{
	struct dumper *dumper = context;
	struct unnamed_pose *item = &dumper->queue[dumper->named++];
	struct pose *pose = &item->key.pose;
	pose->stack = add_named_stack(&dumper->dump.dictionary, item->end ?: stack->end,
				      stack->user, stack->user_depth);
	if (pose->state == STATE_BLOCKED)
		name_wait(dumper, item, stack->data_name);
	count_pose(&dumper->dump, item->key);
}

static void on_note(void *context, const char *text)
{
	struct dump *dump = &((struct dumper *)context)->dump;
	string_id id = dictionary_add_string(&dump->dictionary, text);
	array_each(note, dump->notes)
		if (*note == id)
			return;
	arrput(dump->notes, id);
}

static pid_t read_debugger(pid_t pid)
{
	static const char label[] = "\nTracerPid:\t";
	AUTO_FREE char *status = proc_read(pid, "status", 64 << 10, NULL);
	const char *line = status ? strstr(status, label) : NULL;
	return line ? strtol(line + strlen(label), NULL, 10) : 0;
}

static struct error *set_up(struct dumper *dumper)
{
	pid_t pid = dumper->options.pid;
	struct task leader = { .pid = pid, .tid = pid };
	struct task_stat stat;
	if (!task_read_stat(&leader, &stat))
		return error_new("process %d exited before dwell could look at it", pid);
	if (stat.is_kernel_thread)
		return error_new("process %d (%s) is a kernel thread, which has no user stack\n"
				 "For its kernel stack: sudo cat /proc/%d/stack",
				 pid, stat.name, pid);
	TRY(proc_check_access(pid));
	if (access("/proc/self/schedstat", R_OK) < 0)
		return error_new("this kernel keeps no scheduler totals in /proc\n"
				 "It must be built with CONFIG_SCHED_INFO.");
	dumper->process_start_ns = stat.start_ns;
	dumper->dump.debugger_pid = read_debugger(pid);

	struct symbolizer_sink sink = { dumper, on_symbol, on_stack, on_note };
	TRY(symbolizer_create("/proc/self/exe", &sink, &dumper->symbolizer));
	if (dumper->options.may_stop_threads)
		dumper->looker.tracer = tracer_create(dumper->options.stack_limit_bytes);
	return NULL;
}

struct error *dumper_create(const struct dumper_options *options, struct dumper **result)
{
	struct dumper *dumper = xcalloc(1, sizeof *dumper);
	*dumper = (struct dumper){ .options = *options,
				   .dump.pid = options->pid,
				   .looker = { .stack_limit_bytes = options->stack_limit_bytes,
					       .workers = options->workers },
				   .objects.peers = { .for_sockets.extra_ns = LOOK_UP_NS,
						      .for_other_ends.extra_ns = LOOK_UP_NS },
				   .for_holders.extra_ns = LOOK_UP_NS,
				   .kinds.dictionary = &dumper->dump.dictionary };
	dictionary_init(&dumper->dump.dictionary);
	struct error *error = set_up(dumper);
	if (error)
		dumper_destroy(dumper);
	else
		*result = dumper;
	return error;
}

void dumper_destroy(struct dumper *dumper)
{
	if (!dumper)
		return;
	looker_deinit(&dumper->looker);
	symbolizer_destroy(dumper->symbolizer);
	kind_finder_deinit(&dumper->kinds);
	inspection_deinit(&dumper->inspection);
	hmfree(dumper->histories);
	object_finder_deinit(&dumper->objects);
	arrfree(dumper->queue);
	arrfree(dumper->mutex_waits);
	array_each(cycle, dumper->dump.deadlocks)
		arrfree(*cycle);
	arrfree(dumper->dump.deadlocks);
	dictionary_deinit(&dumper->dump.dictionary);
	arrfree(dumper->dump.threads);
	hmfree(dumper->dump.counts);
	arrfree(dumper->dump.notes);
	free(dumper);
}

const struct dump *dumper_dump(const struct dumper *dumper)
{
	return &dumper->dump;
}

/* Waits for the symbolizer, or for the time to pass. Returns false after an interruption. */
static bool serve(struct dumper *dumper, uint64_t timeout_ns)
{
	struct pollfd fds[] = { symbolizer_pollfd(dumper->symbolizer),
				{ .fd = dumper->options.interruption_fd, .events = POLLIN } };
	struct timespec timeout = { timeout_ns / NS_PER_S, timeout_ns % NS_PER_S };
	ppoll(fds, COUNT_OF(fds), &timeout, NULL);
	symbolizer_pump(dumper->symbolizer);
	if (fds[1].revents)
		dumper->dump.end = DUMP_INTERRUPTED;
	return !fds[1].revents;
}

static bool is_same_program(const struct task_stat *a, const struct task_stat *b)
{
	return a->code_start == b->code_start && a->initial_sp == b->initial_sp;
}

/* Both lists are in the order of their addresses. */
static void map_what_is_new(struct dumper *dumper, const struct mapping *now)
{
	const struct mapping *before = dumper->inspection.mappings;
	size_t i = 0;
	array_each(mapping, now) {
		while (i < arrlenu(before) && before[i].start < mapping->start)
			i++;
		if (i == arrlenu(before) ||
		    memcmp(&before[i], mapping, offsetof(struct mapping, time_ns)) != 0)
			symbolizer_map(dumper->symbolizer, dumper->options.pid, mapping);
	}
}

/* Through a thread that is alive, as the main one may not be. False if this one is not. */
static bool follow_program(struct dumper *dumper, struct task *task)
{
	struct inspection now = { .tid = task->tid };
	struct task_stat stat;
	struct proc_status status;
	inspect_processes(&now, 1, 1);
	if (!now.mappings || !task_read_stat(task, &stat) ||
	    !proc_read_status(task->tid, &status)) {
		inspection_deinit(&now);
		return false;
	}
	if (!is_same_program(&stat, &dumper->program)) {
		inspection_deinit(&dumper->inspection);
		dumper->inspection = (struct inspection){ 0 };
		symbolizer_exec(dumper->symbolizer, task->pid);
		symbolizer_identify(dumper->symbolizer, task->pid, status.ns_pid,
				    dumper->process_start_ns);
	}
	map_what_is_new(dumper, now.mappings);
	inspection_deinit(&dumper->inspection);
	dumper->inspection = now;
	dumper->program = stat;
	dumper->dump.argv =
		add_command_line(&dumper->dump.dictionary, task->tid) ?: dumper->dump.argv;
	return true;
}

/* Returns the thread's index. */
static uint32_t note_thread(struct dumper *dumper, const struct look *look)
{
	struct dump *dump = &dumper->dump;
	struct thread_key key = { look->task.tid, look->stat.start_ns };
	if (hmgeti(dumper->histories, key) < 0) {
		hmputs(dumper->histories, ((struct history){ key, look->schedstat, 0 }));
		arrput(dump->threads, (struct dumped_thread){ .tid = look->task.tid });
	}
	uint32_t index = hmgeti(dumper->histories, key);
	struct history *history = &dumper->histories[index];
	/* One that keeps its CPU throughout gets no new slice either. */
	history->rounds_unmoved += look->schedstat.slices == history->first.slices &&
				   look->schedstat.running_ns == history->first.running_ns;
	dump->threads[index].name = dictionary_add_string(&dump->dictionary, look->stat.name);
	return index;
}

/* `item` is the last of the queue. */
static void find_awaited(struct dumper *dumper, struct look *look, struct unnamed_pose *item)
{
	struct holder holder =
		find_holder(&dumper->for_holders, &look->task, &look->schedstat, &item->facts);
	find_waited_file(&dumper->objects, &look->task, &look->schedstat, &item->facts);
	struct task_stat stat;
	if (!holder.tid ||
	    !task_read_stat(&(struct task){ .pid = holder.tid, .tid = holder.tid }, &stat))
		return;
	memcpy(item->awaited_name, stat.name, sizeof stat.name);
	if (holder.holding == HOLDS_OWN_EXIT)
		return;
	item->key.awaited.holder_tid = holder.tid;
	item->key.awaited.holder_name = dictionary_add_string(&dumper->dump.dictionary, stat.name);
	if (holder.holding == HOLDS_MUTEX)
		arrput(dumper->mutex_waits,
		       ((struct mutex_wait){ look->task.tid, holder.tid, look->schedstat,
					     item->facts, item - dumper->queue }));
}

static void submit(struct dumper *dumper, struct look *look)
{
	static const enum unstopped reasons[] = { [LOOK_UNSTOPPED] = UNSTOPPED_FORBIDDEN,
						  [LOOK_REFUSED] = UNSTOPPED_REFUSED,
						  [LOOK_NO_ANSWER] = UNSTOPPED_NO_ANSWER };
	struct taken_stack *stack = &look->stack;
	struct thread_pose key = { .pose = { .state = look->state,
					     .unstopped = stack->end ? 0 : reasons[look->outcome],
					     .is_uninterruptible = look->stat.state == 'D' },
				   .thread = note_thread(dumper, look) };
	if (key.pose.unstopped) {
		count_pose(&dumper->dump, key);
		return;
	}
	if (!stack->end && !is_same_program(&look->stat, &dumper->program))
		stack->end = STACK_MOVED_ON;
	if (stack->end == STACK_MOVED_ON)
		stack->copy.known_registers = 0;
	stack->copy.data_address = lock_address(&stack->facts);
	struct read_thread ids = { look->task.pid, look->task.tid, look->task.tid };
	const char *runtime_lock =
		runtime_reader_add_calls(symbolizer_runtimes(dumper->symbolizer), ids, &stack->copy)
			.name;
	while (!symbolizer_submit(dumper->symbolizer, look->task.pid, &stack->copy))
		if (!serve(dumper, NS_PER_S))
			return;
	arrput(dumper->queue,
	       ((struct unnamed_pose){ key, stack->end, stack->facts, "", runtime_lock }));
	if (look->outcome == LOOK_BLOCKED && !stack->end)
		find_awaited(dumper, look, &arrlast(dumper->queue));
}

/* Returns how many of the threads were alive. */
static size_t take_batch(struct dumper *dumper, const pid_t *tids, size_t size, bool *is_mapped)
{
	AUTO_FREE struct look *looks = xcalloc(size, sizeof *looks);
	for (size_t i = 0; i < size; i++)
		looks[i].task = (struct task){ .pid = dumper->options.pid, .tid = tids[i] };
	look_at_threads(&dumper->looker, looks, size);
	/* Only now, so that the mappings have whatever code those stacks had reached. */
	for (size_t i = 0; i < size && !*is_mapped; i++)
		*is_mapped =
			looks[i].outcome != LOOK_GONE && follow_program(dumper, &looks[i].task);

	size_t alive = 0;
	for (struct look *look = looks; look < looks + size; look++) {
		if (look->outcome != LOOK_GONE) {
			submit(dumper, look);
			alive++;
		}
		taken_stack_deinit(&look->stack);
	}
	return alive;
}

static bool target_is_alive(const struct dumper *dumper)
{
	struct task leader = { .pid = dumper->options.pid, .tid = dumper->options.pid };
	struct task_stat stat;
	if (!task_read_stat(&leader, &stat) || stat.start_ns != dumper->process_start_ns)
		return false;
	if (!stat.is_exiting)
		return true;
	AUTO_FREE char *folder = xasprintf("/proc/%d/task", leader.pid);
	AUTO_ARRAY pid_t *tids = proc_list(folder);
	array_each(tid, tids)
		if (task_read_stat(&(struct task){ .pid = leader.pid, .tid = *tid }, &stat) &&
		    !stat.is_exiting)
			return true;
	return false;
}

/* An interruption still leaves a second to name what has been taken. */
static void await_names(struct dumper *dumper)
{
	while (symbolizer_pending(dumper->symbolizer) && serve(dumper, NS_PER_S))
		continue;
	uint64_t until_ns = monotonic_ns() + NS_PER_S;
	while (symbolizer_pending(dumper->symbolizer) && monotonic_ns() < until_ns) {
		struct pollfd worker = symbolizer_pollfd(dumper->symbolizer);
		poll(&worker, 1, 100);
		symbolizer_pump(dumper->symbolizer);
	}
}

static void on_deadlock(void *context, const size_t *tags)
{
	struct dumper *dumper = context;
	struct dump *dump = &dumper->dump;
	array_each(tag, tags)
		if (*tag >= dumper->named ||
		    dump->threads[dumper->queue[*tag].key.thread].is_deadlocked)
			return;
	struct thread_pose *cycle = NULL;
	array_each(tag, tags) {
		arrput(cycle, dumper->queue[*tag].key);
		dump->threads[arrlast(cycle).thread].is_deadlocked = true;
	}
	arrput(dump->deadlocks, cycle);
}

static void take_round(struct dumper *dumper)
{
	struct dump *dump = &dumper->dump;
	uint64_t start_ns = monotonic_ns();
	AUTO_FREE char *folder = xasprintf("/proc/%d/task", dumper->options.pid);
	AUTO_ARRAY pid_t *tids = proc_list(folder);
	size_t total = arrlenu(tids), alive = 0;
	bool is_mapped = false;
	for (size_t first = 0; first < total && serve(dumper, 0); first += BATCH_THREADS)
		alive += take_batch(dumper, tids + first, MIN(total - first, BATCH_THREADS),
				    &is_mapped);
	if (!target_is_alive(dumper))
		dump->end = DUMP_TARGET_EXITED;

	await_names(dumper);
	if (!alive)
		return;
	find_deadlocks(dumper->options.pid, dumper->mutex_waits, on_deadlock, dumper);

	dumper->first_round_ns = dumper->first_round_ns ?: start_ns;
	dump->duration_ns = start_ns - dumper->first_round_ns;
	dump->rounds++;
	array_each(thread, dump->threads)
		thread->never_moved =
			dump->rounds > 1 &&
			dumper->histories[thread - dump->threads].rounds_unmoved == dump->rounds;
}

bool dumper_take_round(struct dumper *dumper, uint64_t start_ns)
{
	for (uint64_t now_ns; (now_ns = monotonic_ns()) < start_ns;)
		if (!serve(dumper, start_ns - now_ns))
			return false;
	array_clear(dumper->queue);
	array_clear(dumper->mutex_waits);
	dumper->named = 0;
	if (target_is_alive(dumper))
		take_round(dumper);
	else
		dumper->dump.end = DUMP_TARGET_EXITED;
	return dumper->dump.end == DUMP_FINISHED;
}
