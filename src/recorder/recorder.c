#include "recorder/recorder.h"

#include <malloc.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/round_flags.h"
#include "capture/engines.h"
#include "recorder/conditions.h"
#include "recorder/counts.h"
#include "recorder/flight.h"
#include "recorder/requests.h"
#include "recorder/samples.h"
#include "recorder/secrets.h"
#include "recorder/task_polls.h"
#include "target/machine.h"
#include "target/proc.h"

/* Under a second, so that a file whose recorder was killed lacks less than that. */
#define CHECKPOINT_INTERVAL_NS (800 * NS_PER_MS)
/* A checkpoint is held back this long for its open waits, so that a live reader gets both. */
#define NAMING_WAIT_NS (100 * NS_PER_MS)
#define FIRST_CHECKPOINT_NS (200 * NS_PER_MS)
/* A thread that has exited leaves the kernel's lists just before its last switch. */
#define LAST_SWITCH_WAIT_NS (200 * NS_PER_MS)
/* Every exec on the machine wakes the recorder, which must not wake the symbolizer as often. */
#define BATCH_NS (25 * NS_PER_MS)
#define CHUNK_BYTES (4 << 20)
#define CHUNK_ENTRIES 200000 /* new in the dictionary, whether or not they were written */
#define CHUNKS_PER_KEEP 8
#define SHORTEST_CHUNK_NS (50 * NS_PER_MS)

struct recorder {
	const struct recorder_options *options;
	struct capture_sink sink;
	struct engine *engine;
	struct symbolizer *symbolizer;
	struct retention retention;
	struct journal journal;
	struct processes processes;
	struct threads threads;
	struct samples samples;
	struct task_polls task_polls;
	struct conditions conditions;
	struct requests requests;
	struct flight flight;

	struct chunk chunk;
	uint64_t restated_bytes; /* that the current chunk began with */
	uint64_t chunk_start_ns;
	size_t kept_entries; /* by the last compaction */
	uint64_t start_ns, next_checkpoint_ns;
	uint64_t flush_by_ns;	/* 0 unless a checkpoint is held back */
	uint64_t next_batch_ns; /* until then, an idle symbolizer is left alone */
	uint64_t steal_ns;	/* the machine's, at the last checkpoint */
	uint64_t lost_threads;	/* since then */
	bool is_finishing, has_survivors;
	struct survivor *survivors;
};

static void on_thread(void *context, const struct thread_report *report)
{
	struct recorder *recorder = context;
	const struct watched_thread *thread = threads_find(&recorder->threads, report->id.key);
	if (thread && report->is_last) {
		samples_forget_thread(&recorder->samples, thread->id);
		if (recorder->is_finishing && report->state != STATE_GONE &&
		    report->id.tid == report->id.pid) {
			struct survivor survivor = { .pid = report->id.pid,
						     .start_ns = report->id.start_ns };
			memcpy(survivor.name, report->name, sizeof survivor.name - 1);
			arrput(recorder->survivors, survivor);
		}
	}
	recorder->has_survivors |=
		recorder->is_finishing && report->is_last && report->state != STATE_GONE;
	struct thread_report known = *report;
	if (report->is_last && !recorder->is_finishing)
		known.state = STATE_GONE; /* also if it has only left the cgroup */
	threads_report(&recorder->threads, &known);
}

static void on_threads_lost(void *context, uint64_t count)
{
	struct recorder *recorder = context;
	recorder->lost_threads += count;
	for (ptrdiff_t i = hmlen(recorder->threads.by_key); i--;) {
		const struct watched_thread *thread = &recorder->threads.by_key[i];
		struct proc_status status;
		uint32_t tid = recorder->journal.dictionary.threads[thread->id].tid;
		if (proc_read_status(tid, &status) && status.pid == thread->process->pid)
			continue;
		samples_forget_thread(&recorder->samples, thread->id);
		threads_abandon(&recorder->threads, thread->key);
	}
}

static void on_sample(void *context, const struct capture_sample *sample)
{
	struct recorder *recorder = context;
	processes_settle(&recorder->processes);
	samples_add(&recorder->samples, sample);
	if (sample->round_flags & ROUND_THREAD)
		count_tasks(&recorder->samples, sample->thread_key);
}

static const struct runtime_notes *walk_runtime(void *context, uint64_t thread_key,
						const struct wait_facts *wait)
{
	struct recorder *recorder = context;
	processes_settle(&recorder->processes);
	return samples_walk_runtime(&recorder->samples, thread_key, wait);
}

static void on_wait_changed(void *context, uint64_t thread_key, const struct drawn_time *time)
{
	samples_change_wait(&((struct recorder *)context)->samples, thread_key, time);
}

static void on_waker(void *context, const struct capture_waker *waker)
{
	struct recorder *recorder = context;
	processes_settle(&recorder->processes);
	samples_add_waker(&recorder->samples, waker);
}

static void on_turn(void *context, const struct observed_turn *turn)
{
	threads_add_turn(&((struct recorder *)context)->threads, turn);
}

static void on_counts(void *context, const struct observed_counts *counts)
{
	struct recorder *recorder = context;
	thread_id thread = threads_id_of(&recorder->threads, counts->thread_key);
	if (thread)
		write_counts(&recorder->journal, recorder->options->capture.counters, thread,
			     counts);
}

static void on_hit(void *context, const struct capture_hit *hit)
{
	struct recorder *recorder = context;
	const struct counter_plan *plan = recorder->options->capture.counters;
	processes_settle(&recorder->processes);
	samples_add_hit(&recorder->samples, plan->counters[plan->sampled - 1].name, hit);
}

static void on_endpoint(void *context, uint32_t number, const struct endpoint *endpoint)
{
	requests_add_endpoint(&((struct recorder *)context)->requests, number, endpoint);
}

static void on_request(void *context, const struct observed_request *request)
{
	struct recorder *recorder = context;
	requests_add(&recorder->requests, request);
	flight_notice(&recorder->flight, request);
}

static void on_request_count(void *context, const struct observed_request_count *count)
{
	requests_add_count(&((struct recorder *)context)->requests, count);
}

static void on_exec_began(void *context, pid_t pid)
{
	processes_exec_began(&((struct recorder *)context)->processes, pid);
}

static void on_mapping(void *context, pid_t pid, const struct mapping *mapping)
{
	processes_mapping(&((struct recorder *)context)->processes, pid, mapping);
}

static void on_mappings_lost(void *context)
{
	processes_mappings_lost(&((struct recorder *)context)->processes);
}

static void on_exec_ended(void *context, pid_t pid, const char *arguments, size_t size, bool cut)
{
	struct recorder *recorder = context;
	processes_exec_ended(&recorder->processes, pid, arguments, size, cut);
	conditions_exec_ended(&recorder->conditions, pid);
}

static bool is_helper(void *context, pid_t pid)
{
	const struct recorder *recorder = context;
	return pid == recorder->options->capture.own_child || pid == recorder->options->push_pid ||
	       pid == symbolizer_worker_pid(recorder->symbolizer);
}

static void on_thread_name(void *context, uint32_t ns_tid, const char *name)
{
	samples_take_thread_name(&((struct recorder *)context)->samples, ns_tid, name);
}

static void on_note(void *context, const char *text)
{
	journal_note(&((struct recorder *)context)->journal, text);
}

static uint32_t on_symbol(void *context, const struct symbol *symbol)
{
	return samples_add_symbol(&((struct recorder *)context)->samples, symbol);
}

static void on_stack(void *context, const struct named_stack *stack)
{
	samples_take_stack(&((struct recorder *)context)->samples, stack);
}

static void on_runtime(void *context, pid_t pid, const struct runtime_plan *plan)
{
	struct engine *engine = ((struct recorder *)context)->engine;
	if (engine && engine->follow_runtime)
		engine->follow_runtime(engine, pid, plan);
}

static struct error *set_up(struct recorder *recorder)
{
	const struct recorder_options *options = recorder->options;
	retention_init(&recorder->retention, options->output, options->max_bytes, options->keep_ns);
	journal_init(&recorder->journal, &recorder->retention);
	recorder->processes =
		(struct processes){ .journal = &recorder->journal, .options = &options->capture };
	recorder->processes.whole_arguments = options->whole_arguments;
	recorder->threads = (struct threads){ .journal = &recorder->journal,
					      .processes = &recorder->processes };
	samples_init(&recorder->samples, &recorder->journal, &recorder->threads);
	recorder->samples.whole_paths = options->whole_arguments;
	recorder->requests = (struct requests){ .threads = &recorder->threads };
	recorder->samples.requests = &recorder->requests;
	TRY(flight_init(&recorder->flight, &recorder->retention, &recorder->journal,
			options->capture.slow_request_ns));

	/* First, so that its worker gets ready while the engine loads. */
	struct symbolizer_sink names = { recorder, on_symbol, on_stack, on_note, on_thread_name };
	TRY(symbolizer_create("/proc/self/exe", &names, &recorder->symbolizer));
	if (geteuid() == 0 && strcmp(options->engine, "proc") != 0)
		symbolizer_expect_kernel_frames(recorder->symbolizer);
	recorder->processes.symbolizer = recorder->samples.symbolizer = recorder->symbolizer;
	symbolizer_runtimes(recorder->symbolizer)->follow = on_runtime;
	symbolizer_runtimes(recorder->symbolizer)->context = recorder;

	recorder->sink = (struct capture_sink){ .context = recorder,
						.thread = on_thread,
						.threads_lost = on_threads_lost,
						.sample = on_sample,
						.is_helper = is_helper,
						.waker = on_waker,
						.walk_runtime = walk_runtime,
						.turn = on_turn,
						.counts = on_counts,
						.hit = on_hit,
						.endpoint = on_endpoint,
						.request = on_request,
						.request_count = on_request_count,
						.wait_changed = on_wait_changed,
						.exec_began = on_exec_began,
						.mapping = on_mapping,
						.mappings_lost = on_mappings_lost,
						.exec_ended = on_exec_ended,
						.note = on_note };
	return engine_create(options->engine, &options->capture, &recorder->sink,
			     &recorder->engine);
}

struct error *recorder_create(const struct recorder_options *options, struct recorder **result)
{
	struct recorder *recorder = xcalloc(1, sizeof *recorder);
	recorder->options = options;
	struct error *error = set_up(recorder);
	if (error)
		recorder_destroy(recorder);
	else
		*result = recorder;
	return error;
}

static void stop_engine(struct recorder *recorder)
{
	if (recorder->engine)
		recorder->engine->type->destroy(recorder->engine);
	recorder->engine = NULL;
}

void recorder_destroy(struct recorder *recorder)
{
	if (!recorder)
		return;
	stop_engine(recorder);
	conditions_deinit(&recorder->conditions);
	requests_deinit(&recorder->requests);
	flight_deinit(&recorder->flight);
	samples_deinit(&recorder->samples);
	threads_deinit(&recorder->threads);
	processes_deinit(&recorder->processes);
	symbolizer_destroy(recorder->symbolizer);
	journal_deinit(&recorder->journal);
	retention_deinit(&recorder->retention);
	arrfree(recorder->survivors);
	free(recorder);
}

/* Only between chunks, where the writer forgets its numbers too. */
static void compact(struct recorder *recorder)
{
	struct compaction compaction;
	compaction_init(&compaction, &recorder->journal.dictionary);
	compaction_keep_chunk(&compaction, &recorder->chunk);
	journal_compact(&recorder->journal, &compaction);
	processes_compact(&recorder->processes, &compaction);
	threads_compact_living(&recorder->threads, &compaction);
	samples_compact(&recorder->samples, &compaction);
	threads_compact_departed(&recorder->threads, &compaction);
	size_t count;
	frame_id *frames = symbolizer_numbers(recorder->symbolizer, &count);
	for (size_t i = 0; i < count; i++)
		compaction_keep(&compaction, TABLE_FRAME, &frames[i]);
	compaction_finish(&compaction);
	recorder->kept_entries = dictionary_entries(&recorder->journal.dictionary);
	malloc_trim(0);
}

static void start_chunk(struct recorder *recorder, uint64_t start_ns)
{
	/* The work is in proportion to what is kept, so it waits for a share of new entries. */
	if (dictionary_entries(&recorder->journal.dictionary) > recorder->kept_entries / 4 * 5)
		compact(recorder);
	recorder->chunk_start_ns = start_ns;
	recorder->chunk.earlier_ns = start_ns - recorder->start_ns;
	journal_start_chunk(&recorder->journal, recorder->chunk, start_ns);
	write_counters(&recorder->journal, recorder->options->capture.counters);
	conditions_write(&recorder->conditions, CONDITIONS_ALL);
	map_each(thread, recorder->threads.by_key) {
		threads_restate(&recorder->threads, thread);
		samples_restate(&recorder->samples, thread);
	}
	recorder->restated_bytes = writer_chunk_bytes(recorder->journal.writer);
}

struct error *recorder_start(struct recorder *recorder)
{
	const struct recorder_options *options = recorder->options;
	struct dictionary *dictionary = &recorder->journal.dictionary;
	TRY(flight_check_engine(&recorder->flight, recorder->engine));
	recorder->chunk = (struct chunk){
		.engine = dictionary_add_string(dictionary, recorder->engine->type->name),
		.title =
			options->capture.target == TARGET_COMMAND && !options->whole_arguments
				? add_redacted_words(dictionary, options->title,
						     options->title_words, 0)
				: add_whole_words(dictionary, options->title, options->title_words),
		.frequency_hz = options->capture.frequency_hz,
		.has_timeline = recorder->engine->has_timeline,
		.capabilities = HAS_SAMPLES | recorder->engine->capabilities |
				(recorder->engine->has_timeline ? HAS_TIMELINE : 0),
		.identity = (uint64_t)arc4random() << 32 | arc4random(),
	};
	if (options->capture.target == TARGET_COMMAND)
		processes_expect_command(&recorder->processes, options->capture.pids[0],
					 recorder->chunk.title);
	conditions_init(&recorder->conditions, options, &recorder->threads, &recorder->chunk);
	recorder->steal_ns = read_steal_ns();
	recorder->start_ns = monotonic_ns();
	recorder->next_checkpoint_ns = recorder->start_ns + FIRST_CHECKPOINT_NS;
	start_chunk(recorder, recorder->start_ns);
	TRY(writer_flush(recorder->journal.writer));
	TRY(recorder->engine->type->start(recorder->engine));
	processes_settle(&recorder->processes);
	conditions_write(&recorder->conditions, CONDITIONS_FINAL);
	return NULL;
}

static void write_checkpoint(struct recorder *recorder, uint64_t time_ns)
{
	/* Processes end when their last thread does, however late that is noticed. */
	const struct threads *threads = &recorder->threads;
	if (recorder->options->capture.pid_count && !hmlen(threads->by_key) &&
	    !recorder->has_survivors && threads->last_exit_ns)
		time_ns = MAX(threads->last_exit_ns, recorder->journal.checkpoint_ns);
	uint64_t steal_ns = MAX(read_steal_ns(), recorder->steal_ns);
	struct checkpoint checkpoint = { time_ns, steal_ns - recorder->steal_ns,
					 recorder->lost_threads, recorder->threads.missed_turns };
	writer_add(recorder->journal.writer,
		   &(struct event){ .type = EVENT_CHECKPOINT, .checkpoint = checkpoint });
	recorder->chunk.earlier_steal_ns += checkpoint.steal_ns;
	recorder->chunk.earlier_lost_threads += checkpoint.lost_threads;
	recorder->chunk.earlier_missed_turns += checkpoint.missed_turns;
	recorder->steal_ns = steal_ns;
	recorder->lost_threads = recorder->threads.missed_turns = 0;
	recorder->journal.checkpoint_ns = time_ns;
}

/* Chunks compress to about a third, so the file has room for a dozen. */
static bool chunk_fills_its_share(const struct recorder *recorder)
{
	uint64_t max_bytes = recorder->retention.max_bytes;
	return max_bytes && writer_chunk_bytes(recorder->journal.writer) >
				    MAX(max_bytes / 4, 2 * recorder->restated_bytes);
}

static bool chunk_is_over(const struct recorder *recorder)
{
	const struct journal *journal = &recorder->journal;
	uint64_t keep_ns = recorder->retention.keep_ns;
	return writer_chunk_bytes(journal->writer) > CHUNK_BYTES + 4 * recorder->restated_bytes ||
	       dictionary_entries(&journal->dictionary) >
		       CHUNK_ENTRIES + 2 * recorder->kept_entries ||
	       chunk_fills_its_share(recorder) ||
	       flight_wants_chunk(&recorder->flight, recorder->chunk_start_ns) ||
	       (keep_ns &&
		journal->checkpoint_ns > recorder->chunk_start_ns + keep_ns / CHUNKS_PER_KEEP);
}

static struct error *flush(struct recorder *recorder)
{
	recorder->flush_by_ns = 0;
	struct error *error = writer_flush(recorder->journal.writer);
	if (!error && !recorder->is_finishing)
		flight_tend(&recorder->flight);
	if (!recorder->retention.overflowed)
		return error;
	error_destroy(error);
	size_t threads = hmlenu(recorder->threads.by_key);
	return error_new("--max-size is too small for even a moment of these %zu threads\n"
			 "Give it at least %juM.",
			 threads,
			 (uintmax_t)(MAX(4 * recorder->retention.max_bytes, threads << 10) >> 20) +
				 1);
}

/* A checkpoint takes the stacks of open waits. A script's last wait would else be named too late.
 */
static uint64_t checkpoint_interval_ns(const struct recorder *recorder, uint64_t time_ns)
{
	return symbolizer_needs_living_target(recorder->symbolizer)
		       ? MIN(MAX(time_ns - recorder->start_ns, FIRST_CHECKPOINT_NS) / 4,
			     CHECKPOINT_INTERVAL_NS)
		       : CHECKPOINT_INTERVAL_NS;
}

static struct error *take_checkpoint(struct recorder *recorder, uint64_t time_ns)
{
	recorder->next_checkpoint_ns = time_ns + checkpoint_interval_ns(recorder, time_ns);
	TRY(recorder->engine->type->checkpoint(recorder->engine, time_ns, false));
	processes_read_titles(&recorder->processes, time_ns);
	conditions_measure(&recorder->conditions);
	conditions_write(&recorder->conditions, CONDITIONS_CHANGED);
	write_checkpoint(recorder, time_ns);
	if (chunk_is_over(recorder))
		start_chunk(recorder, recorder->journal.checkpoint_ns);
	else if (symbolizer_pending(recorder->symbolizer) && !recorder->flush_by_ns) {
		recorder->flush_by_ns = time_ns + NAMING_WAIT_NS;
		return NULL;
	}
	return flush(recorder);
}

/* Waits for any of the engine, the symbolizer and `fd`, and then serves the first two. */
static void serve(struct recorder *recorder, int fd, uint64_t timeout_ns)
{
	struct engine *engine = recorder->engine;
	struct pollfd fds[] = { symbolizer_pollfd(recorder->symbolizer),
				{ .fd = engine ? engine->fd : -1, .events = POLLIN },
				{ .fd = fd, .events = POLLIN } };
	uint64_t now_ns = monotonic_ns();
	bool is_gathering = now_ns < recorder->next_batch_ns && !recorder->flush_by_ns &&
			    !recorder->is_finishing;
	if (is_gathering)
		fds[0].fd = -1;
	if (is_gathering && symbolizer_pending(recorder->symbolizer))
		timeout_ns = MIN(timeout_ns, recorder->next_batch_ns - now_ns);
	const struct task_polls *polls = &recorder->task_polls;
	if (polls->has_tasks && !recorder->is_finishing)
		timeout_ns = MIN(timeout_ns, MAX(polls->next_ns, now_ns) - now_ns);
	struct timespec timeout = { timeout_ns / NS_PER_S, timeout_ns % NS_PER_S };
	ppoll(fds, COUNT_OF(fds), &timeout, NULL);
	/* Draining on each answer as well would have the two wake each other for single samples. */
	if (engine && (fds[1].revents || !fds[0].revents))
		engine->type->drain(engine);
	processes_settle(&recorder->processes);
	if (!recorder->is_finishing && !recorder->options->capture.rounds)
		poll_tasks(&recorder->task_polls, &recorder->samples);
	if (is_gathering && monotonic_ns() < recorder->next_batch_ns)
		return;
	symbolizer_pump(recorder->symbolizer);
	if (!symbolizer_pending(recorder->symbolizer))
		recorder->next_batch_ns = monotonic_ns() + BATCH_NS;
}

struct error *recorder_step(struct recorder *recorder, int fd, uint64_t deadline_ns)
{
	TRY(retention_tend(&recorder->retention, recorder->journal.checkpoint_ns));
	uint64_t now_ns = monotonic_ns();
	conditions_look(&recorder->conditions, now_ns);
	if (now_ns >= recorder->next_checkpoint_ns ||
	    (chunk_fills_its_share(recorder) &&
	     now_ns > recorder->chunk_start_ns + SHORTEST_CHUNK_NS))
		return take_checkpoint(recorder, now_ns);
	if (recorder->flush_by_ns &&
	    (now_ns >= recorder->flush_by_ns || !symbolizer_pending(recorder->symbolizer)))
		return flush(recorder);
	uint64_t until_ns = MIN(deadline_ns, recorder->flush_by_ns ?: recorder->next_checkpoint_ns);
	until_ns = MIN(until_ns, now_ns + recorder->engine->drain_interval_ms * NS_PER_MS);
	serve(recorder, fd, until_ns > now_ns ? until_ns - now_ns : 0);
	return NULL;
}

struct error *recorder_finish(struct recorder *recorder, const struct closing *closing)
{
	struct writer *writer = recorder->journal.writer;
	uint64_t end_ns = monotonic_ns();
	recorder->is_finishing = true;
	TRY(recorder->engine->type->checkpoint(recorder->engine, end_ns, true));
	uint64_t give_up_ns = monotonic_ns() + LAST_SWITCH_WAIT_NS;
	while (hmlen(recorder->threads.by_key) && monotonic_ns() < give_up_ns)
		serve(recorder, -1, NS_PER_MS);
	recorder->lost_threads += hmlen(recorder->threads.by_key);
	conditions_measure(&recorder->conditions);
	write_checkpoint(recorder, MAX(end_ns, recorder->threads.last_exit_ns));
	TRY(flush(recorder));

	symbolizer_pump(recorder->symbolizer);
	stop_engine(recorder);
	while (symbolizer_pending(recorder->symbolizer))
		serve(recorder, -1, NS_PER_S);
	conditions_write(&recorder->conditions, CONDITIONS_FINAL);
	TRY(flush(recorder));
	flight_finish(&recorder->flight);
	writer_add(writer, &(struct event){ .type = EVENT_CLOSING, .closing = *closing });
	return flush(recorder);
}

struct recorder_status recorder_status(const struct recorder *recorder)
{
	return (struct recorder_status){ .start_ns = recorder->start_ns,
					 .threads = hmlen(recorder->threads.by_key),
					 .processes = hmlen(recorder->processes.by_pid),
					 .samples = recorder->samples.written,
					 .lost_samples = recorder->threads.lost_samples,
					 .file_bytes = recorder->retention.file_bytes };
}

struct error *recorder_catch_up(struct recorder *recorder)
{
	serve(recorder, -1, NS_PER_MS);
	TRY(take_checkpoint(recorder, monotonic_ns()));
	while (recorder->flush_by_ns)
		TRY(recorder_step(recorder, -1, UINT64_MAX));
	return NULL;
}

struct survivor *recorder_living(const struct recorder *recorder)
{
	const struct dictionary *dictionary = &recorder->journal.dictionary;
	struct survivor *living = NULL;
	map_each(watched, recorder->threads.by_key) {
		const struct thread *thread = &dictionary->threads[watched->id];
		struct survivor survivor = { .pid = watched->process->pid,
					     .start_ns = thread->start_ns };
		if (thread->tid != (uint32_t)survivor.pid)
			continue;
		snprintf(survivor.name, sizeof survivor.name, "%s",
			 dictionary_text(dictionary, thread->name));
		arrput(living, survivor);
	}
	return living;
}

const struct survivor *recorder_survivors(const struct recorder *recorder)
{
	return recorder->survivors;
}

bool recorder_awaits_jitdumps(const struct recorder *recorder)
{
	return recorder->samples.awaits_jitdumps;
}
