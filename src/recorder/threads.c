#include "recorder/threads.h"

#include <string.h>

#include "base/containers.h"
#include "target/proc.h"

void threads_deinit(struct threads *threads)
{
	map_each(thread, threads->by_key)
		processes_leave(threads->processes, thread->process);
	hmfree(threads->by_key);
}

struct watched_thread *threads_find(struct threads *threads, uint64_t key)
{
	return hmgetp_null(threads->by_key, key);
}

static struct watched_thread *add_thread(struct threads *threads,
					 const struct thread_report *report)
{
	struct watched_thread thread = { .key = report->id.key,
					 .process = processes_join(threads->processes, &report->id,
								   report->state == STATE_GONE),
					 .until_ns = report->begin_ns,
					 .state = STATE_GONE };
	hmputs(threads->by_key, thread);
	return threads_find(threads, thread.key);
}

#define KERNELS_NAME_BYTES (sizeof((struct thread_report *)NULL)->name - 1)

/* The kernel keeps only the start of a long name. */
static bool is_cut_from(const char *name, const char *full)
{
	return strlen(name) >= KERNELS_NAME_BYTES && strncmp(name, full, KERNELS_NAME_BYTES) == 0;
}

void threads_complete_name(struct threads *threads, thread_id id, const char *full)
{
	struct dictionary *dictionary = &threads->journal->dictionary;
	struct thread entry = dictionary->threads[id];
	if (strlen(full) <= KERNELS_NAME_BYTES ||
	    strcmp(dictionary_text(dictionary, entry.name), full) == 0)
		return;
	/* Any other text was misread from the heap. Our name for it may be the one from its birth.
	 */
	AUTO_FREE char *kernels = proc_read(entry.tid, "comm", KERNELS_NAME_BYTES, NULL);
	if (!kernels || strncmp(kernels, full, KERNELS_NAME_BYTES) != 0)
		return;
	entry.name = dictionary_add_string(dictionary, full);
	writer_restate(threads->journal->writer, TABLE_THREAD,
		       dictionary_add(dictionary, TABLE_THREAD, &entry));
}

static void name_thread(struct journal *journal, struct watched_thread *thread,
			const struct thread_report *report)
{
	char name[sizeof report->name + 1] = "";
	memcpy(name, report->name, sizeof report->name);
	struct thread entry = { .start_ns = report->id.start_ns,
				.process = thread->process->id,
				.tid = report->id.tid,
				.ns_tid = report->id.ns_tid,
				.name = dictionary_add_string(&journal->dictionary, name) };
	string_id known = journal->dictionary.threads[thread->id].name;
	if (thread->id && (known == entry.name ||
			   is_cut_from(name, dictionary_text(&journal->dictionary, known))))
		return;
	thread->id = dictionary_add(&journal->dictionary, TABLE_THREAD, &entry);
	writer_restate(journal->writer, TABLE_THREAD, thread->id);
}

/* The recording implies as much for a thread that it says nothing of. */
static void stay_until(struct watched_thread *thread, uint64_t time_ns)
{
	if (time_ns > thread->until_ns && thread->state != STATE_GONE) {
		thread->written.state_ns[thread->state] += time_ns - thread->until_ns;
		thread->until_ns = time_ns;
	}
}

static uint64_t advance(uint64_t *written, uint64_t total, uint64_t most)
{
	uint64_t step = total > *written ? MIN(total - *written, most) : 0;
	*written += step;
	return step;
}

static void write_span(struct threads *threads, struct watched_thread *thread,
		       const struct thread_report *report)
{
	const struct totals *totals = &report->totals, *dropped = &thread->dropped;
	struct totals *written = &thread->written;
	uint64_t end_ns = report->begin_ns, checkpoint_ns = threads->journal->checkpoint_ns;
	for (int state = 0; state < STATE_COUNT; state++)
		end_ns += totals->state_ns[state];
	/* With no report at the last checkpoint, it had not changed by then. */
	if (thread->state != STATE_GONE && totals->state_ns[thread->state] + thread->until_ns >=
						   written->state_ns[thread->state] + checkpoint_ns)
		stay_until(thread, checkpoint_ns);

	struct span span = { .thread = thread->id,
			     .next_state = report->state,
			     .start_ns = thread->until_ns };
	/* A report can put a moment in the wrong state, which a later one makes good. */
	for (int state = 0; state < STATE_COUNT; state++) {
		uint64_t left_ns = end_ns > thread->until_ns ? end_ns - thread->until_ns : 0;
		span.state_ns[state] =
			advance(&written->state_ns[state], totals->state_ns[state], left_ns);
		thread->until_ns += span.state_ns[state];
		span.lost_ns[state] =
			advance(&written->lost_ns[state],
				totals->lost_ns[state] + dropped->lost_ns[state], UINT64_MAX);
	}
	span.switches = advance(&written->switches, totals->switches, UINT64_MAX);
	span.preemptions = advance(&written->preemptions, totals->preemptions, UINT64_MAX);
	span.lost_samples = advance(&written->lost_samples,
				    totals->lost_samples + dropped->lost_samples, UINT64_MAX);
	threads->lost_samples += span.lost_samples;
	threads->running_ns += span.state_ns[STATE_RUNNING];
	threads->missed_turns += advance(&written->missed_turns, totals->missed_turns, UINT64_MAX);
	thread->state = report->state;
	writer_add(threads->journal->writer, &(struct event){ .type = EVENT_SPAN, .span = span });
}

void threads_report(struct threads *threads, const struct thread_report *report)
{
	struct watched_thread *thread = threads_find(threads, report->id.key);
	if (!thread && !report->is_first)
		return; /* it was overtaken by the thread's last */
	if (!thread)
		thread = add_thread(threads, report);
	if (thread->id && threads->journal->dictionary.threads[thread->id].tid != report->id.tid) {
		/* By an exec it has become the main thread. */
		struct thread_report end = *report;
		end.state = STATE_GONE;
		write_span(threads, thread, &end);
		thread->id = 0;
	}
	name_thread(threads->journal, thread, report);
	write_span(threads, thread, report);
	if (report->state == STATE_GONE)
		threads->last_exit_ns = MAX(threads->last_exit_ns, thread->until_ns);
	if (report->is_last) {
		threads->departed[thread->key % COUNT_OF(threads->departed)] =
			(struct departed_thread){ thread->key, thread->id };
		processes_leave(threads->processes, thread->process);
		map_remove(threads->by_key, report->id.key);
	}
}

thread_id threads_id_of(struct threads *threads, uint64_t key)
{
	const struct watched_thread *thread = threads_find(threads, key);
	if (thread)
		return thread->id;
	const struct departed_thread *departed =
		&threads->departed[key % COUNT_OF(threads->departed)];
	return departed->key == key ? departed->id : 0;
}

void threads_add_turn(struct threads *threads, const struct observed_turn *observed)
{
	struct turn turn = { .thread = threads_id_of(threads, observed->thread_key),
			     .cpu = observed->cpu,
			     .start_ns = observed->start_ns,
			     .runnable_ns = observed->runnable_ns,
			     .blocked_ns = observed->blocked_ns,
			     .wait = observed->wait,
			     .waker_type = observed->waker_type,
			     .waker = threads_id_of(threads, observed->waker_key) };
	if (turn.thread && (turn.waker || turn.waker_type != WAKER_THREAD))
		writer_add(threads->journal->writer,
			   &(struct event){ .type = EVENT_TURN, .turn = turn });
	else
		threads->missed_turns++;
}

void threads_abandon(struct threads *threads, uint64_t key)
{
	struct watched_thread *thread = threads_find(threads, key);
	stay_until(thread, threads->journal->checkpoint_ns);
	thread->state = STATE_GONE;
	threads_restate(threads, thread);
	processes_leave(threads->processes, thread->process);
	map_remove(threads->by_key, key);
}

void thread_drop_sample(struct watched_thread *thread, const struct drawn_time *time)
{
	thread->dropped.lost_samples++;
	thread->dropped.lost_ns[time->state] += MAX(time->duration_ns, time->threshold_ns);
}

void threads_restate(struct threads *threads, struct watched_thread *thread)
{
	stay_until(thread, threads->journal->checkpoint_ns);
	struct span span = { .thread = thread->id,
			     .next_state = thread->state,
			     .start_ns = thread->until_ns };
	writer_add(threads->journal->writer, &(struct event){ .type = EVENT_SPAN, .span = span });
}

void threads_compact_living(struct threads *threads, struct compaction *compaction)
{
	map_each(thread, threads->by_key) {
		compaction_keep(compaction, TABLE_THREAD, &thread->id);
		processes_compact_one(threads->processes, thread->process, compaction);
	}
}

void threads_compact_departed(struct threads *threads, struct compaction *compaction)
{
	for (size_t i = 0; i < COUNT_OF(threads->departed); i++)
		compaction_keep(compaction, TABLE_THREAD, &threads->departed[i].id);
}
