#include "recorder/samples.h"

#include "base/containers.h"

struct queued {
	STAILQ_ENTRY(queued) link;
	enum {
		QUEUED_STACK,
		QUEUED_WAIT,
		QUEUED_THREAD_END
	} type;
	uint64_t thread_key;
	thread_id thread;
	struct drawn_time times[2];
	size_t time_count;
	enum stack_end end;
	struct wait_facts facts;
};

void samples_init(struct samples *samples, struct journal *journal, struct threads *threads)
{
	*samples = (struct samples){ .journal = journal,
				     .threads = threads,
				     .kinds = { .dictionary = &journal->dictionary } };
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
	hmfree(samples->open);
	kind_finder_deinit(&samples->kinds);
}

static void write_sample(struct samples *samples, const struct sample *sample)
{
	writer_add(samples->journal->writer,
		   &(struct event){ .type = EVENT_SAMPLE, .sample = *sample });
	samples->written++;
}

/* `sample` has its thread, stacks and kind. */
static void write_time(struct samples *samples, struct sample sample, const struct drawn_time *time)
{
	sample.state = time->state;
	sample.kind = time->state == STATE_BLOCKED ? sample.kind : KIND_NONE;
	sample.start_ns = time->start_ns;
	sample.duration_ns = time->duration_ns;
	sample.threshold_ns = time->threshold_ns;
	sample.flags = (time->is_open ? SAMPLE_OPEN : 0) |
		       (time->began_earlier ? SAMPLE_BEGAN_EARLIER : 0);
	sample.wait = time->wait;
	if (sample_weight_ns(&sample))
		write_sample(samples, &sample);
	if (!time->is_open)
		return;
	if (hmgeti(samples->open, sample.thread) < 0)
		hmputs(samples->open, (struct open_waits){ .key = sample.thread });
	hmgetp(samples->open, sample.thread)->by_state[sample.state] = sample;
}

static struct sample *find_open(struct samples *samples, thread_id thread, enum thread_state state,
				uint64_t wait)
{
	struct open_waits *open = hmgetp_null(samples->open, thread);
	struct sample *sample = open ? &open->by_state[state] : NULL;
	return sample && sample->thread && sample->wait == wait ? sample : NULL;
}

static void change_wait(struct samples *samples, const struct queued *change)
{
	const struct drawn_time *time = &change->times[0];
	struct sample *open = find_open(samples, change->thread, time->state, time->wait);
	const struct sample *model =
		open ?: find_open(samples, change->thread, STATE_BLOCKED, time->wait);
	struct watched_thread *thread = threads_find(samples->threads, change->thread_key);
	if (model)
		write_time(samples, *model, time);
	else if (thread && !time->is_open)
		thread_drop_sample(thread, time); /* there was no room for its stack */
	if (open && !time->is_open)
		open->flags &= ~SAMPLE_OPEN;
}

/* Handles what is at the head of the queue and needs no stack. */
static void work_off_queue(struct samples *samples)
{
	while (!STAILQ_EMPTY(&samples->queue) &&
	       STAILQ_FIRST(&samples->queue)->type != QUEUED_STACK) {
		AUTO_FREE struct queued *first = dequeue(samples);
		if (first->type == QUEUED_WAIT)
			change_wait(samples, first);
		else
			map_remove(samples->open, first->thread);
	}
}

static void enqueue(struct samples *samples, const struct queued *item)
{
	struct queued *copy = xrealloc(NULL, sizeof *copy);
	*copy = *item;
	STAILQ_INSERT_TAIL(&samples->queue, copy, link);
	work_off_queue(samples);
}

void samples_add(struct samples *samples, const struct capture_sample *sample)
{
	struct watched_thread *thread = threads_find(samples->threads, sample->thread_key);
	if (!thread)
		return;
	if (!symbolizer_submit(samples->symbolizer, thread->process->pid, &sample->stack)) {
		for (size_t i = 0; i < sample->time_count; i++)
			if (!sample->times[i].is_open)
				thread_drop_sample(thread, &sample->times[i]);
		return;
	}
	enqueue(samples, &(struct queued){ .type = QUEUED_STACK,
					   .thread = thread->id,
					   .times = { sample->times[0], sample->times[1] },
					   .time_count = sample->time_count,
					   .end = sample->end,
					   .facts = sample->facts });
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

frame_id add_symbol_frame(struct dictionary *dictionary, const struct symbol *symbol)
{
	static const enum frame_type types[] = {
		[SYMBOL_NATIVE] = FRAME_NATIVE,
		[SYMBOL_KERNEL] = FRAME_KERNEL,
		[SYMBOL_JIT] = FRAME_JIT,
	};
	struct module module = { dictionary_add_string(dictionary, symbol->module_path),
				 dictionary_add_string(dictionary, symbol->build_id) };
	struct frame frame = {
		.file_offset = symbol->file_offset,
		.address = symbol->address,
		.module = dictionary_add(dictionary, TABLE_MODULE, &module),
		.function = dictionary_add_string(dictionary, symbol->function),
		.file = dictionary_add_string(dictionary, symbol->file),
		.line = symbol->line,
		.type = types[symbol->origin],
		.flags = (symbol->inlined ? FRAME_INLINED : 0) |
			 (symbol->unnamed ? FRAME_UNNAMED : 0),
	};
	return dictionary_add(dictionary, TABLE_FRAME, &frame);
}

frame_id samples_add_symbol(struct samples *samples, const struct symbol *symbol)
{
	samples->awaits_jitdumps |= symbol->unnamed && is_jitdump_path(symbol->module_path);
	return add_symbol_frame(&samples->journal->dictionary, symbol);
}

stack_id add_named_stack(struct dictionary *dictionary, enum stack_end end, const frame_id *frames,
			 size_t depth)
{
	stack_id stack = dictionary_add_root(dictionary, end);
	for (size_t i = 0; i < depth; i++)
		stack = dictionary_add_call(dictionary, stack, frames[i]);
	return stack;
}

void samples_take_stack(struct samples *samples, const struct named_stack *stack)
{
	struct dictionary *dictionary = &samples->journal->dictionary;
	AUTO_FREE struct queued *item = dequeue(samples);
	struct sample sample = {
		.thread = item->thread,
		.user_stack = add_named_stack(dictionary, item->end ?: stack->end, stack->user,
					      stack->user_depth),
		.kernel_stack = add_named_stack(dictionary, STACK_WHOLE, stack->kernel,
						stack->kernel_depth),
	};
	for (size_t i = 0; i < item->time_count; i++) {
		sample.kind = item->times[i].state == STATE_BLOCKED
				      ? find_wait_kind(&samples->kinds, &item->facts,
						       sample.user_stack, sample.kernel_stack)
				      : KIND_NONE;
		write_time(samples, sample, &item->times[i]);
	}
	work_off_queue(samples);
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
