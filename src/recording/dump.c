#include "recording/dump.h"

#include "base/containers.h"

/* What the rounds so far say of a thread. */
struct history {
	thread_id key;
	uint64_t first_slices;
	uint32_t rounds_unmoved;
	struct thread_activity latest;
	thread_id holder; /* of the lock that it then waited for */
};

struct dump_reader {
	struct dump *dump;
	struct dictionary *dictionary;
	const stack_id *folded;
	struct history *histories; /* stb_ds map, in the order of dump.threads */
	struct {
		stack_id key, value;
	} * by_lines;		  /* stb_ds map */
	struct task_group *tasks; /* stb_ds map */
	uint64_t first_round_ns, round_ns;
};

/* The same stack without its addresses, so that those on the same lines are one. */
static stack_id reduce_to_lines(struct dump_reader *reader, stack_id stack)
{
	if (hmgeti(reader->by_lines, stack) >= 0)
		return hmget(reader->by_lines, stack);
	struct dictionary *dictionary = reader->dictionary;
	AUTO_ARRAY frame_id *frames =
		dictionary_list_frames(dictionary, reader->folded ? reader->folded[stack] : stack);
	stack_id lines = 0;
	array_each(id, frames) {
		struct frame line = dictionary->frames[*id];
		line.address = line.file_offset = 0;
		lines = dictionary_add_call(dictionary, lines,
					    dictionary_add(dictionary, TABLE_FRAME, &line));
	}
	hmput(reader->by_lines, stack, lines);
	return lines;
}

static struct awaited awaited_by(const struct dictionary *dictionary, const struct sample *sample)
{
	struct awaited awaited = { .object = sample->object, .operation = sample->operation };
	const struct waker *waker = &sample->waker;
	if (waker->type == WAKER_HOLDER) {
		awaited.holder_tid = dictionary->threads[waker->thread].tid;
		awaited.holder_name = dictionary->threads[waker->thread].name;
	} else if (waker->type == WAKER_OUTSIDER && sample->kind != KIND_CHILD) {
		awaited.holder_tid = waker->pid;
		awaited.holder_name = waker->name;
	}
	return awaited;
}

static void add_thread_sample(struct dump_reader *reader, const struct sample *sample)
{
	struct dump *dump = reader->dump;
	reader->first_round_ns = reader->first_round_ns ?: sample->start_ns;
	dump->rounds += sample->start_ns != reader->round_ns;
	reader->round_ns = sample->start_ns;
	if (hmgeti(reader->histories, sample->thread) < 0) {
		const struct thread *thread = &reader->dictionary->threads[sample->thread];
		hmputs(reader->histories,
		       ((struct history){ .key = sample->thread, .first_slices = sample->wait }));
		arrput(dump->threads,
		       ((struct dumped_thread){ .tid = thread->tid, .name = thread->name }));
	}
	struct history *history = hmgetp(reader->histories, sample->thread);
	/* One that keeps its CPU throughout gets no new slice either. */
	history->rounds_unmoved +=
		sample->wait == history->first_slices && sample->state != STATE_RUNNING;
	history->holder = sample->waker.thread;
	history->latest = (struct thread_activity){
		.activity = { .stack = reduce_to_lines(reader, sample->user_stack),
			      .state = sample->state,
			      .kind = sample->kind,
			      .no_stack = (sample->flags >> ROUND_NO_STACK_SHIFT) % NO_STACK_COUNT,
			      .is_uninterruptible = sample->flags & ROUND_UNINTERRUPTIBLE },
		.thread = history - reader->histories,
		.awaited = awaited_by(reader->dictionary, sample),
	};
	uint32_t rounds = hmget(dump->counts, history->latest);
	hmput(dump->counts, history->latest, rounds + 1);
}

static void add_deadlock(struct dump_reader *reader, thread_id first)
{
	struct dump *dump = reader->dump;
	AUTO_ARRAY struct thread_activity *cycle = NULL;
	thread_id thread = first;
	do {
		const struct history *history = hmgetp_null(reader->histories, thread);
		if (!history || dump->threads[history->latest.thread].is_deadlocked ||
		    arrlen(cycle) == arrlen(dump->threads))
			return;
		arrput(cycle, history->latest);
		thread = history->holder;
	} while (thread != first);
	array_each(link, cycle)
		dump->threads[link->thread].is_deadlocked = true;
	arrput(dump->deadlocks, TAKE(cycle));
}

static void add_task(struct dump_reader *reader, const struct parked_task *task)
{
	struct activity key = { reduce_to_lines(reader, task->stack),
				task->kind ? STATE_BLOCKED : STATE_RUNNABLE, .kind = task->kind };
	if (hmgeti(reader->tasks, key) < 0)
		hmputs(reader->tasks, (struct task_group){ .key = key });
	struct task_group *group = hmgetp(reader->tasks, key);
	group->tasks += (double)task->weight_ns / ROUND_TASK_WEIGHT;
	group->is_estimated |= task->weight_ns != ROUND_TASK_WEIGHT;
}

static int compare_tasks(const void *left, const void *right)
{
	const struct task_group *a = left, *b = right;
	return COMPARE(b->tasks, a->tasks) ?: COMPARE(a->key.stack, b->key.stack);
}

static void visit(void *context, const struct event *event)
{
	uint32_t flags = event->type == EVENT_SAMPLE ? event->sample.flags : 0;
	if (flags & ROUND_THREAD)
		add_thread_sample(context, &event->sample);
	else if (flags & ROUND_DEADLOCK)
		add_deadlock(context, event->sample.thread);
	else if (event->type == EVENT_TASK)
		add_task(context, &event->task);
}

struct error *dump_read(struct dump *dump, struct recording *recording)
{
	struct dump_reader reader = { .dump = dump,
				      .dictionary = &recording->dictionary,
				      .folded = recording->folded };
	struct error *error = recording_decode(recording, visit, &reader);
	dump->dictionary = recording->dictionary;
	dictionary_init(&recording->dictionary);
	dump->notes = TAKE(recording->notes);
	dump->duration_ns = reader.round_ns - reader.first_round_ns;
	map_each(history, reader.histories) {
		const struct thread *thread = &dump->dictionary.threads[history->key];
		dump->argv = dump->dictionary.processes[thread->process].argv;
		dump->threads[history->latest.thread].never_moved =
			dump->rounds > 1 && history->rounds_unmoved == dump->rounds;
	}
	map_each(group, reader.tasks)
		arrput(dump->tasks, *group);
	array_sort(dump->tasks, compare_tasks);
	hmfree(reader.tasks);
	hmfree(reader.histories);
	hmfree(reader.by_lines);
	return error;
}

void dump_deinit(struct dump *dump)
{
	array_each(cycle, dump->deadlocks)
		arrfree(*cycle);
	arrfree(dump->deadlocks);
	dictionary_deinit(&dump->dictionary);
	arrfree(dump->threads);
	arrfree(dump->tasks);
	hmfree(dump->counts);
	arrfree(dump->notes);
}
