#include "recorder/samples.h"

#include "base/containers.h"
#include "base/round_flags.h"
#include "recorder/named_frames.h"
#include "recorder/requests.h"
#include "recorder/secrets.h"
#include "recorder/wait_object.h"

struct queued {
	STAILQ_ENTRY(queued) link;
	enum {
		QUEUED_STACK,
		QUEUED_HIT,
		QUEUED_TASK,
		QUEUED_HOLDER,
		QUEUED_WAKER, /* these five wait for the symbolizer */
		QUEUED_WAIT,
		QUEUED_THREAD_END
	} type;
	uint64_t thread_key;
	thread_id thread;
	pid_t pid;
	struct drawn_time times[2];
	size_t time_count;
	enum stack_end end;
	bool is_unsampled;
	uint32_t round_flags;
	struct wait_facts facts;
	struct waker waker; /* or who had the CPU */
	string_id waker_name;
	const char *runtime_lock; /* the name of a runtime's own lock, if the wait is for that */
	const char *counter;
	uint64_t hit_ns, hit_weight; /* or of a task */
	enum task_motion motion;
	bool is_ready;
};

void samples_init(struct samples *samples, struct journal *journal, struct threads *threads)
{
	*samples = (struct samples){ .journal = journal,
				     .threads = threads,
				     .kinds = { .dictionary = &journal->dictionary,
						.kernel.dictionary = &journal->dictionary } };
	STAILQ_INIT(&samples->queue);
}

static struct queued *dequeue(struct samples *samples)
{
	struct queued *first = STAILQ_FIRST(&samples->queue);
	STAILQ_REMOVE_HEAD(&samples->queue, link);
	return first;
}

void samples_deinit(struct samples *samples)
{
	while (!STAILQ_EMPTY(&samples->queue))
		free(dequeue(samples));
	map_each(waits, samples->open)
		free(waits->doubtful_path.whole);
	hmfree(samples->open);
	kind_finder_deinit(&samples->kinds);
}

static void write_sample(struct samples *samples, const struct sample *sample)
{
	writer_add(samples->journal->writer,
		   &(struct event){ .type = EVENT_SAMPLE, .sample = *sample });
	samples->written++;
}

static struct open_waits *waits_of(struct samples *samples, thread_id thread)
{
	if (hmgeti(samples->open, thread) < 0)
		hmputs(samples->open, (struct open_waits){ .key = thread });
	return hmgetp(samples->open, thread);
}

/* NULL if none was seen for this wait. */
static const struct open_waits *find_waker(struct samples *samples, thread_id thread, uint64_t wait)
{
	const struct open_waits *waits = hmgetp_null(samples->open, thread);
	return waits && waits->waker.type && waits->woken_wait == wait ? waits : NULL;
}

/* `sample` has its thread, stacks and kind. */
static void write_time(struct samples *samples, struct sample sample, const struct drawn_time *time)
{
	sample.state = time->state;
	if (time->state != STATE_BLOCKED) {
		sample.kind = sample.object = sample.operation = 0;
		sample.flags &= ROUND_FLAGS;
	}
	sample.start_ns = time->start_ns;
	sample.duration_ns = time->duration_ns;
	sample.threshold_ns = time->threshold_ns;
	sample.flags &= ~(SAMPLE_OPEN | SAMPLE_BEGAN_EARLIER);
	sample.flags |= (time->is_open ? SAMPLE_OPEN : 0) |
			(time->began_earlier ? SAMPLE_BEGAN_EARLIER : 0);
	sample.wait = time->wait;
	if (sample_weight_ns(&sample))
		write_sample(samples, &sample);
	if (time->is_open)
		waits_of(samples, sample.thread)->by_state[sample.state] = sample;
}

static struct sample *find_open(struct samples *samples, thread_id thread, enum thread_state state,
				uint64_t wait)
{
	struct open_waits *open = hmgetp_null(samples->open, thread);
	struct sample *sample = open ? &open->by_state[state] : NULL;
	return sample && sample->thread && sample->wait == wait ? sample : NULL;
}

/* The lookup is over, so the kernel's cache may know the name by now. */
static void look_at_path_again(struct samples *samples, struct sample *sample)
{
	struct dictionary *dictionary = &samples->journal->dictionary;
	struct doubtful_path *doubt = &waits_of(samples, sample->thread)->doubtful_path;
	AUTO_FREE char *whole = TAKE(doubt->whole);
	bool names_path =
		sample->kind == KIND_DISK || (sample->kind == KIND_LOCK && sample->operation);
	if (!whole || doubt->wait != sample->wait || !names_path)
		return;
	AUTO_FREE char *kept = redact_path(whole, doubt->trusted_bytes, doubt->pid);
	sample->object = dictionary_add_string(dictionary, kept);
}

static void forget_waits(struct samples *samples, thread_id thread)
{
	free(waits_of(samples, thread)->doubtful_path.whole);
	map_remove(samples->open, thread);
}

static void change_wait(struct samples *samples, const struct queued *change)
{
	const struct drawn_time *time = &change->times[0];
	struct sample *open = find_open(samples, change->thread, time->state, time->wait);
	if (open && !time->is_open && time->state == STATE_BLOCKED)
		look_at_path_again(samples, open);
	const struct sample *model =
		open ?: find_open(samples, change->thread, STATE_BLOCKED, time->wait);
	struct watched_thread *thread = threads_find(samples->threads, change->thread_key);
	if (model) {
		const struct open_waits *woken = find_waker(samples, change->thread, time->wait);
		struct sample sample = *model;
		sample.waker =
			woken && time->state == STATE_BLOCKED ? woken->waker : (struct waker){ 0 };
		write_time(samples, sample, time);
	} else if (thread && !time->is_open) {
		thread_drop_sample(thread, time); /* there was no room for its stack */
	}
	if (open && !time->is_open)
		open->flags &= ~SAMPLE_OPEN;
}

/* Handles what is at the head of the queue and needs no stack. */
static void work_off_queue(struct samples *samples)
{
	while (!STAILQ_EMPTY(&samples->queue) &&
	       STAILQ_FIRST(&samples->queue)->type > QUEUED_WAKER) {
		AUTO_FREE struct queued *first = dequeue(samples);
		if (first->type == QUEUED_WAIT)
			change_wait(samples, first);
		else
			forget_waits(samples, first->thread);
	}
}

static void enqueue(struct samples *samples, const struct queued *item)
{
	struct queued *copy = xrealloc(NULL, sizeof *copy);
	*copy = *item;
	STAILQ_INSERT_TAIL(&samples->queue, copy, link);
	work_off_queue(samples);
}

static string_id name_of(struct samples *samples, const struct observed_waker *observed)
{
	char name[sizeof observed->name + 1] = "";
	memcpy(name, observed->name, sizeof observed->name);
	return dictionary_add_string(&samples->journal->dictionary, name);
}

static struct waker waker_of(struct samples *samples, const struct observed_waker *observed)
{
	struct waker waker = { .type = observed->type };
	if (waker.type == WAKER_THREAD || waker.type == WAKER_HOLDER) {
		waker.thread = threads_id_of(samples->threads, observed->thread_key);
		waker.type = waker.thread ? waker.type : WAKER_OUTSIDER;
	}
	if (waker.type == WAKER_OUTSIDER) {
		waker.pid = observed->pid;
		waker.name = name_of(samples, observed);
	}
	return waker;
}

struct read_thread samples_ids_of(const struct samples *samples,
				  const struct watched_thread *thread)
{
	return (struct read_thread){ thread->process->pid,
				     samples->journal->dictionary.threads[thread->id].tid,
				     thread->key };
}

static struct runtime_lock add_calls(struct samples *samples, const struct watched_thread *thread,
				     struct stack_copy *stack)
{
	return runtime_reader_add_calls(symbolizer_runtimes(samples->symbolizer),
					samples_ids_of(samples, thread), stack);
}

const struct runtime_notes *samples_walk_runtime(struct samples *samples, uint64_t thread_key,
						 const struct wait_facts *wait)
{
	const struct watched_thread *thread = threads_find(samples->threads, thread_key);
	if (!thread)
		return NULL;
	struct runtime_reader *reader = symbolizer_runtimes(samples->symbolizer);
	struct read_thread ids = samples_ids_of(samples, thread);
	return wait ? runtime_reader_walk_blocked(reader, ids, lock_address(wait))
		    : runtime_reader_walk_running(reader, ids);
}

static void add_holder(struct samples *samples, const struct watched_thread *waiter, uint64_t wait,
		       const struct runtime_lock *lock)
{
	const struct watched_thread *holder = threads_find(samples->threads, lock->holder_key);
	struct stack_copy stack = { .calls = lock->holder_calls };
	if (holder && symbolizer_submit(samples->symbolizer, holder->process->pid, &stack))
		enqueue(samples, &(struct queued){
					 .type = QUEUED_HOLDER,
					 .thread = waiter->id,
					 .times = { { .wait = wait } },
					 .waker = { .type = WAKER_HOLDER, .thread = holder->id } });
}

void samples_add_waker(struct samples *samples, const struct capture_waker *waker)
{
	const struct watched_thread *thread =
		threads_find(samples->threads, waker->waker.thread_key);
	thread_id woken = threads_id_of(samples->threads, waker->woken_key);
	struct stack_copy stack = waker->stack;
	if (thread)
		add_calls(samples, thread, &stack);
	if (woken &&
	    symbolizer_submit(samples->symbolizer, thread ? thread->process->pid : 0, &stack))
		enqueue(samples, &(struct queued){ .type = QUEUED_WAKER,
						   .thread = woken,
						   .times = { { .wait = waker->wait } },
						   .end = waker->end,
						   .waker = waker_of(samples, &waker->waker),
						   .waker_name = name_of(samples, &waker->waker) });
}

/* `dwell stacks` holds up no capture by waiting, and must lose no thread. */
static bool submit(struct samples *samples, pid_t pid, const struct stack_copy *stack, bool waits)
{
	while (!symbolizer_submit(samples->symbolizer, pid, stack)) {
		if (!waits || !symbolizer_pending(samples->symbolizer))
			return false;
		struct pollfd worker = symbolizer_pollfd(samples->symbolizer);
		poll(&worker, 1, 100);
		symbolizer_pump(samples->symbolizer);
	}
	return true;
}

void samples_add(struct samples *samples, const struct capture_sample *sample)
{
	struct watched_thread *thread = threads_find(samples->threads, sample->thread_key);
	if (!thread)
		return;
	struct stack_copy stack = sample->stack;
	struct wait_facts facts = sample->facts;
	if (sample->end ==
	    STACK_IN_EXIT) /* its registers still show the call that it was killed in */
		facts = (struct wait_facts){ .system_call = UNKNOWN_SYSTEM_CALL,
					     .kernel_state = facts.kernel_state };
	if (sample->times[0].state == STATE_BLOCKED)
		stack.data_address = lock_address(&facts);
	struct runtime_lock lock = add_calls(samples, thread, &stack);
	if (lock.holder_key)
		add_holder(samples, thread, sample->times[0].wait, &lock);
	const struct drawn_time *last = &sample->times[sample->time_count - 1];
	bool has_holder = last->state == STATE_RUNNABLE && !last->is_open;
	if (!submit(samples, thread->process->pid, &stack, sample->round_flags)) {
		for (size_t i = 0; i < sample->time_count; i++)
			if (!sample->times[i].is_open)
				thread_drop_sample(thread, &sample->times[i]);
		return;
	}
	enqueue(samples,
		&(struct queued){ .type = QUEUED_STACK,
				  .thread = thread->id,
				  .pid = thread->process->pid,
				  .times = { sample->times[0], sample->times[1] },
				  .time_count = sample->time_count,
				  .end = sample->end,
				  .is_unsampled = sample->is_unsampled,
				  .round_flags = sample->round_flags,
				  .facts = facts,
				  .runtime_lock = lock.name,
				  .waker = has_holder ? waker_of(samples, &sample->cpu_holder)
						      : (struct waker){ 0 } });
}

void samples_add_hit(struct samples *samples, const char *counter, const struct capture_hit *hit)
{
	const struct watched_thread *thread = threads_find(samples->threads, hit->thread_key);
	if (!thread)
		return;
	struct stack_copy stack = hit->stack;
	add_calls(samples, thread, &stack);
	if (symbolizer_submit(samples->symbolizer, thread->process->pid, &stack))
		enqueue(samples, &(struct queued){ .type = QUEUED_HIT,
						   .thread = thread->id,
						   .end = hit->end,
						   .counter = counter,
						   .hit_ns = hit->time_ns,
						   .hit_weight = hit->weight });
}

void samples_add_task(struct samples *samples, const struct watched_thread *thread,
		      const struct polled_task *task, uint64_t time_ns, uint64_t weight_ns,
		      bool waits)
{
	if (submit(samples, thread->process->pid, &task->stack, waits))
		enqueue(samples, &(struct queued){ .type = QUEUED_TASK,
						   .thread = thread->id,
						   .hit_ns = time_ns,
						   .hit_weight = weight_ns * task->stands_for,
						   .motion = task->motion,
						   .is_ready = task->is_ready });
}

void samples_change_wait(struct samples *samples, uint64_t thread_key,
			 const struct drawn_time *time)
{
	const struct watched_thread *thread = threads_find(samples->threads, thread_key);
	if (thread)
		enqueue(samples, &(struct queued){ .type = QUEUED_WAIT,
						   .thread_key = thread_key,
						   .thread = thread->id,
						   .times = { *time } });
}

void samples_forget_thread(struct samples *samples, thread_id thread)
{
	enqueue(samples, &(struct queued){ .type = QUEUED_THREAD_END, .thread = thread });
}

frame_id samples_add_symbol(struct samples *samples, const struct symbol *symbol)
{
	samples->awaits_jitdumps |= symbol->unnamed && is_jitdump_path(symbol->module_path);
	return add_symbol_frame(&samples->journal->dictionary, symbol);
}

/* Most calls have been seen before, and a guess is quicker to check. */
static stack_id add_stack(struct samples *samples, enum stack_end end, const frame_id *frames,
			  size_t depth)
{
	struct dictionary *dictionary = &samples->journal->dictionary;
	stack_id stack = dictionary_add_root(dictionary, end);
	size_t known = dictionary_size(dictionary, TABLE_STACK);
	for (size_t i = 0; i < depth; i++) {
		stack_id *guess = &samples->recent_calls[(stack * 31 + frames[i]) %
							 COUNT_OF(samples->recent_calls)];
		if (*guess >= known || dictionary->stacks[*guess].callers != stack ||
		    dictionary->stacks[*guess].leaf != frames[i])
			*guess = dictionary_add_call(dictionary, stack, frames[i]);
		stack = *guess;
	}
	return stack;
}

static void take_waker(struct samples *samples, const struct queued *item,
		       const struct named_stack *stack)
{
	struct waker waker = item->waker;
	enum waker_type type = refine_waker_type(&samples->kinds.kernel, waker.type, stack->kernel,
						 stack->kernel_depth);
	if (type != waker.type)
		waker = (struct waker){ .type = type };
	if (waker.thread && (stack->user_depth || item->end))
		waker.stack =
			add_stack(samples, item->end ?: stack->end, stack->user, stack->user_depth);
	struct open_waits *waits = waits_of(samples, item->thread);
	waits->waker = waker;
	waits->woken_wait = item->times[0].wait;
	/* Whoever sends a signal is not the other end of anything, unless it is a child that exits.
	 */
	bool is_other_end =
		(waker.thread || waker.name) &&
		(item->end == STACK_IN_EXIT ||
		 !waker_sent_signal(&samples->kinds.kernel, stack->kernel, stack->kernel_depth));
	waits->waker_name = is_other_end ? item->waker_name : 0;
}

/* A path that has led to no file can be any text. NULL if the call takes none. */
static char *storable_path(struct samples *samples, const struct queued *item,
			   const struct kernel_wait *kernel, uint64_t wait)
{
	size_t trusted_bytes;
	AUTO_FREE char *path = join_given_path(&item->facts, &trusted_bytes);
	if (!path || samples->whole_paths || kernel->has_found_path)
		return TAKE(path);
	char *kept = redact_path(path, trusted_bytes, item->pid);
	if (item->times[0].is_open && strcmp(kept, path) != 0) {
		struct doubtful_path *doubt = &waits_of(samples, item->thread)->doubtful_path;
		free(doubt->whole);
		*doubt = (struct doubtful_path){ TAKE(path), trusted_bytes, wait, item->pid };
	}
	return kept;
}

/* A thread that ended the wait was the holder, and its own stack is the better one. */
static void take_holder(struct samples *samples, const struct queued *item,
			const struct named_stack *stack)
{
	const struct open_waits *woken = find_waker(samples, item->thread, item->times[0].wait);
	if (!woken || !woken->waker.thread)
		take_waker(samples, item, stack);
}

/* A function's name for it replaces the mechanism's, but a peer is still worth knowing. */
static void take_meant_object(struct dictionary *dictionary, const char *meant,
			      struct wait_object *object)
{
	const char *peer =
		dictionary_text(dictionary, object->kind == KIND_NETWORK ? object->object : 0);
	AUTO_FREE char *name = xasprintf("%s%s%s", meant, *peer ? ", " : "", peer);
	object->object = dictionary_add_string(dictionary, name);
	object->operation = *peer ? object->operation : 0;
}

static void describe_wait(struct samples *samples, const struct queued *item, uint64_t wait,
			  const char *data_name, struct sample *sample)
{
	struct dictionary *dictionary = &samples->journal->dictionary;
	const struct open_waits *woken = find_waker(samples, item->thread, wait);
	sample->waker = woken ? woken->waker : (struct waker){ 0 };
	struct kernel_wait kernel =
		read_kernel_wait(&samples->kinds.kernel, &item->facts, sample->kernel_stack);
	AUTO_FREE char *path = storable_path(samples, item, &kernel, wait);
	/* Its waiters' timers only make them ask again. */
	if (item->runtime_lock)
		sample->waker = sample->waker.thread
					? (struct waker){ .type = WAKER_HOLDER,
							  .thread = sample->waker.thread,
							  .stack = sample->waker.stack }
					: (struct waker){ 0 };
	const char *meant_object;
	struct wait_evidence evidence = {
		.facts = &item->facts,
		.kind = find_wait_kind(&samples->kinds, &item->facts, sample->user_stack,
				       sample->kernel_stack, &meant_object),
		.data_name = data_name,
		.runtime_lock = item->runtime_lock,
		.kernel = kernel,
		.path = path,
		.awaited_peer = requests_address(samples->requests, item->facts.awaited_peer),
		.waker_type = sample->waker.type,
		.waker_name = woken && woken->waker_name
				      ? dictionary_text(dictionary, woken->waker_name)
				      : NULL,
	};
	struct wait_object object = name_wait_object(dictionary, &evidence);
	if (meant_object && !item->runtime_lock)
		take_meant_object(dictionary, meant_object, &object);
	sample->kind = object.kind;
	sample->object = object.object;
	sample->operation = object.operation;
	sample->flags = item->round_flags | object.flags;
}

/* Sets apart the running time that is not the program's own code at work. */
static struct sample running_sample(struct samples *samples, struct sample sample,
				    const struct named_stack *stack)
{
	struct dictionary *dictionary = &samples->journal->dictionary;
	struct kernel_frames *frames = &samples->kinds.kernel;
	ptrdiff_t interrupted = find_interrupt(frames, stack->kernel, stack->kernel_depth);
	const char *work = find_memory_work(frames, stack->kernel, stack->kernel_depth);
	if (interrupted >= 0) {
		sample.user_stack =
			dictionary_add_marker(dictionary, 0, "[interrupt]", STACK_KERNEL_THREAD);
		sample.kernel_stack = add_stack(samples, STACK_WHOLE, stack->kernel + interrupted,
						stack->kernel_depth - interrupted);
	} else if (work) {
		AUTO_FREE char *name = xasprintf("[%s]", work);
		sample.user_stack =
			dictionary_add_marker(dictionary, sample.user_stack, name, STACK_WHOLE);
	}
	return sample;
}

static void take_sample(struct samples *samples, const struct queued *item,
			const struct named_stack *stack)
{
	struct sample sample = {
		.thread = item->thread,
		.user_stack =
			add_stack(samples, item->end ?: stack->end, stack->user, stack->user_depth),
		.kernel_stack = add_stack(samples, STACK_WHOLE, stack->kernel, stack->kernel_depth),
		.flags = item->round_flags,
	};
	if (item->is_unsampled)
		sample.user_stack = 0;
	for (size_t i = 0; i < item->time_count; i++) {
		const struct drawn_time *time = &item->times[i];
		sample.waker = time->state == STATE_RUNNABLE ? item->waker : (struct waker){ 0 };
		safepoints_watch(&samples->safepoints, &samples->journal->dictionary, &sample,
				 time);
		if (time->state == STATE_BLOCKED) {
			describe_wait(samples, item, time->wait, stack->data_name, &sample);
			safepoints_explain(&samples->safepoints, &samples->journal->dictionary,
					   time, &sample);
		}
		write_time(samples,
			   time->state == STATE_RUNNING && !item->round_flags
				   ? running_sample(samples, sample, stack)
				   : sample,
			   time);
	}
}

static void take_hit(struct samples *samples, const struct queued *item,
		     const struct named_stack *stack)
{
	struct dictionary *dictionary = &samples->journal->dictionary;
	struct hit hit = {
		.thread = item->thread,
		.counter = dictionary_add_string(dictionary, item->counter),
		.time_ns = item->hit_ns,
		.weight = item->hit_weight,
		.user_stack =
			add_stack(samples, item->end ?: stack->end, stack->user, stack->user_depth),
		.kernel_stack = add_stack(samples, STACK_WHOLE, stack->kernel, stack->kernel_depth),
	};
	writer_add(samples->journal->writer, &(struct event){ .type = EVENT_HIT, .hit = hit });
}

/* Go's runtime has goroutines of its own, such as the collector's, which its dumps hide too. */
static bool is_runtimes_own(const struct dictionary *dictionary, const struct named_stack *stack)
{
	for (size_t i = 0; i < stack->user_depth; i++) {
		const char *name =
			dictionary_text(dictionary, dictionary->frames[stack->user[i]].function);
		if (strncmp(name, "runtime.", strlen("runtime.")) != 0)
			return false;
	}
	return !stack->end;
}

static void take_task(struct samples *samples, const struct queued *item,
		      const struct named_stack *stack)
{
	if (is_runtimes_own(&samples->journal->dictionary, stack))
		return;
	struct parked_task task = {
		.thread = item->thread,
		.time_ns = item->hit_ns,
		.weight_ns = item->hit_weight,
		.stack = add_stack(samples, stack->end, stack->user, stack->user_depth),
		.motion = item->motion,
	};
	task.kind = item->is_ready ? KIND_NONE : find_task_kind(&samples->kinds, task.stack);
	writer_add(samples->journal->writer, &(struct event){ .type = EVENT_TASK, .task = task });
}

void samples_take_stack(struct samples *samples, const struct named_stack *stack)
{
	AUTO_FREE struct queued *item = dequeue(samples);
	if (item->type == QUEUED_WAKER)
		take_waker(samples, item, stack);
	else if (item->type == QUEUED_TASK)
		take_task(samples, item, stack);
	else if (item->type == QUEUED_HOLDER)
		take_holder(samples, item, stack);
	else if (item->type == QUEUED_HIT)
		take_hit(samples, item, stack);
	else
		take_sample(samples, item, stack);
	work_off_queue(samples);
}

void samples_take_thread_name(struct samples *samples, uint32_t ns_tid, const char *name)
{
	const struct queued *item = STAILQ_FIRST(&samples->queue);
	thread_id id = item->type == QUEUED_WAKER ? item->waker.thread : item->thread;
	/* Some servers name a thread after the URL that it serves. */
	AUTO_FREE char *kept =
		xstrndup(name, samples->whole_paths ? strlen(name) : strcspn(name, "/?="));
	if (id && (uint32_t)samples->journal->dictionary.threads[id].ns_tid == ns_tid)
		threads_complete_name(samples->threads, id, kept);
}

void samples_restate(struct samples *samples, const struct watched_thread *thread)
{
	if (thread->state == STATE_GONE)
		return;
	struct sample *open =
		find_open(samples, thread->id, thread->state, thread->written.switches);
	if (open && (open->flags & SAMPLE_OPEN) && thread->until_ns > open->start_ns) {
		open->duration_ns = thread->until_ns - open->start_ns;
		write_sample(samples, open);
	}
}

static void keep_waker(struct compaction *compaction, struct waker *waker, string_id *name)
{
	compaction_keep(compaction, TABLE_THREAD, &waker->thread);
	compaction_keep(compaction, TABLE_STACK, &waker->stack);
	compaction_keep(compaction, TABLE_STRING, &waker->name);
	compaction_keep(compaction, TABLE_STRING, name);
}

void samples_compact(struct samples *samples, struct compaction *compaction)
{
	for (struct queued *item = STAILQ_FIRST(&samples->queue); item;
	     item = STAILQ_NEXT(item, link)) {
		compaction_keep(compaction, TABLE_THREAD, &item->thread);
		keep_waker(compaction, &item->waker, &item->waker_name);
	}
	struct open_waits *old = TAKE(samples->open);
	map_each(waits, old) {
		if (!compaction_has_kept(compaction, TABLE_THREAD, waits->key)) {
			free(waits->doubtful_path.whole);
			continue;
		}
		compaction_keep(compaction, TABLE_THREAD, &waits->key);
		for (int state = 0; state < STATE_COUNT; state++)
			compaction_keep_sample(compaction, &waits->by_state[state]);
		keep_waker(compaction, &waits->waker, &waits->waker_name);
		hmputs(samples->open, *waits);
	}
	hmfree(old);
	kind_finder_deinit(&samples->kinds); /* it is only a cache, by frame */
}
