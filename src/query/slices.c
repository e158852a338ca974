#include "query/slices.h"

#include "base/containers.h"
#include "base/search.h"
#include "query/layout.h"

/* A span is held this long after its thread has next run, or longer if samples were named late. */
#define LEAST_SETTLING_NS (3 * NS_PER_S)
/* The longest life, less its waits for a CPU, of a thread that pools its samples. */
#define BRIEF_NS NS_PER_S

/* The brief threads of one program and name. A launcher is not its daemon's like. */
struct program {
	struct program_key {
		string_id executable, command, name;
		uint32_t member; /* so that a merged recording is the sum of its members */
		uint16_t is_main, is_target;
	} key;
	struct stand_in stand_ins[STATE_COUNT];
};

static struct program *find_program(struct slicer *slicer, thread_id id)
{
	const struct thread *thread = &slicer->dictionary->threads[id];
	const struct process *process = &slicer->dictionary->processes[thread->process];
	AUTO_ARRAY const char **words = dictionary_list_words(slicer->dictionary, process->argv);
	words_id command = process->argv;
	for (size_t i = 1; i < arrlenu(words); i++)
		command = slicer->dictionary->words[command].before;
	struct program_key key = { process->executable,
				   slicer->dictionary->words[command].last,
				   thread->name,
				   process->member,
				   thread->tid == process->pid,
				   process->flags & PROCESS_TARGET };
	if (hmgeti(slicer->programs, key) < 0)
		hmputs(slicer->programs, (struct program){ .key = key });
	return hmgetp(slicer->programs, key);
}

/* A brief thread lends a sample to the next runs of its program, or borrows one. */
static void pool(struct slicer *slicer, struct stand_in *own, struct stand_in *common)
{
	if (own->sample.thread) {
		common->threshold_ns = own->threshold_ns;
		stand_in_renew(slicer, common, &own->sample);
	}
	array_each(unsampled, own->waiting)
		stand_in_explain(slicer, common, unsampled);
	array_clear(own->waiting);
}

static void end_life(struct slicer *slicer, struct life *life)
{
	struct program *program = NULL;
	if (arrlen(life->spans)) {
		const struct span *last = &arrlast(life->spans);
		if (last->next_state == STATE_GONE &&
		    span_end_ns(last) <= life->born_ns + life->runnable_ns + BRIEF_NS)
			program = find_program(slicer, life->thread);
		slice_spans(slicer, life, arrlenu(life->spans));
	}
	emit_slice(slicer, &life->wait);
	for (int state = 0; state < STATE_COUNT; state++) {
		struct stand_in *own = &life->stand_ins[state];
		if (program)
			pool(slicer, own, &program->stand_ins[state]);
		stand_in_give_up(slicer, own, arrlenu(own->waiting));
		arrfree(own->waiting);
	}
	arrfree(life->spans);
	arrfree(life->placed);
	arrfree(life->drawn);
	arrfree(slicer->turns[life->thread]);
	slicer->lives[life->thread] = NULL;
	free(life);
}

/* A wait is written when it ends, so a span must stay until its thread has run again. */
static size_t count_settled(const struct span *spans, uint64_t settling_ns, uint64_t now_ns)
{
	size_t count =
		search_first(i, arrlenu(spans), span_end_ns(&spans[i]) + settling_ns > now_ns);
	if (count && count == arrlenu(spans) && spans[count - 1].next_state == STATE_GONE)
		return count;
	while (count && !spans[count - 1].state_ns[STATE_RUNNING])
		count--;
	return count ? count - 1 : 0;
}

static void settle(struct slicer *slicer, uint64_t now_ns)
{
	size_t kept = 0;
	array_each(each, slicer->living) {
		struct life *life = *each;
		size_t count = count_settled(life->spans, slicer->settling_ns, now_ns);
		if (count && count == arrlenu(life->spans)) {
			end_life(slicer, life);
			continue;
		}
		if (count)
			slice_spans(slicer, life, count);
		slicer->living[kept++] = life;
	}
	arrsetlen(slicer->living, kept);
}

static struct life *find_life(struct slicer *slicer, thread_id thread)
{
	struct life **life = &slicer->lives[thread];
	if (!*life) {
		*life = xcalloc(1, sizeof **life);
		(*life)->thread = thread;
		(*life)->born_ns = slicer->dictionary->threads[thread].start_ns;
		arrput(slicer->living, *life);
	}
	return *life;
}

static void hold_span(struct slicer *slicer, const struct span *span)
{
	struct life *life = find_life(slicer, span->thread);
	life->born_ns = life->born_ns ? MIN(life->born_ns, span->start_ns) : span->start_ns;
	life->runnable_ns += span->state_ns[STATE_RUNNABLE];
	arrput(life->spans, *span);
}

static void hold_sample(struct slicer *slicer, const struct sample *sample)
{
	struct life *life = find_life(slicer, sample->thread);
	struct slice held = blank_slice(slicer, sample_situation(sample, slicer->filter));
	uint64_t samples = MAX(sample->merged, 1);
	bool is_wait = sample->state != STATE_RUNNING, is_single = sample->start_ns && samples == 1;
	held.start_ns = held.seen_ns = sample->start_ns;
	held.end_ns = sample->start_ns + sample->duration_ns;
	held.ns = sample_weight_ns(sample);
	held.length_ns = is_wait ? sample->duration_ns / samples : 0;
	held.waker = sample->waker;
	held.is_partial = sample_is_partial(sample);
	if (sample->start_ns)
		held.type = is_single && sample_is_exact(sample) ? SLICE_EXACT : SLICE_DRAWN;
	/* An engine that polls marks a wait as an estimate by a threshold just above its length. */
	bool is_long_polled = is_single && sample->state == STATE_BLOCKED &&
			      sample->duration_ns >= LONG_WAIT_NS &&
			      sample->threshold_ns == sample->duration_ns + 1;
	double *threshold_ns = &life->stand_ins[sample->state].threshold_ns;
	*threshold_ns =
		MAX(*threshold_ns, is_long_polled ? LONG_WAIT_NS : sample->threshold_ns / samples);
	if (held.type == SLICE_EXACT || is_long_polled)
		arrput(life->placed, held);
	else
		arrput(life->drawn, held);
}

/* A sum was attributed before it was pushed. */
static void emit_sum(struct slicer *slicer, const struct sum *sum)
{
	struct sample sample = { .thread = sum->thread,
				 .state = sum->state,
				 .user_stack = sum->user_stack,
				 .kernel_stack = sum->kernel_stack,
				 .kind = sum->kind,
				 .object = sum->object,
				 .operation = sum->operation };
	struct situation lost = { sum->thread, .state = sum->state, .is_lost = true };
	struct situation situation =
		sum->is_lost ? lost : sample_situation(&sample, slicer->filter);
	struct slice slice = blank_slice(slicer, situation);
	slice.start_ns = slice.seen_ns = sum->start_ns;
	slice.end_ns = sum->start_ns + sum->duration_ns;
	slice.ns = sum->ns;
	slice.estimated_ns = situation_gap(&situation) && !situation.kind
				     ? sum->ns
				     : MIN(sum->estimated_ns, sum->ns);
	slice.waits = sum->thousandths_of_waits / 1e3;
	emit_slice(slicer, &slice);
}

static void take_event(void *context, const struct event *event)
{
	struct slicer *slicer = context;
	if (slicer->sink.event)
		slicer->sink.event(slicer->sink.context, event);
	if (event->type == EVENT_SAMPLE)
		hold_sample(slicer, &event->sample);
	else if (event->type == EVENT_SPAN)
		hold_span(slicer, &event->span);
	else if (event->type == EVENT_TURN)
		arrput(slicer->turns[event->turn.thread], event->turn);
	else if (event->type == EVENT_SUM)
		emit_sum(slicer, &event->sum);
	else if (event->type == EVENT_CHECKPOINT)
		settle(slicer, event->checkpoint.time_ns);
}

struct error *slice_recording(struct recording *recording, const struct filter *filter,
			      struct situation_entry **situations, struct slice_sink sink)
{
	const struct dictionary *dictionary = &recording->dictionary;
	size_t threads = dictionary_size(dictionary, TABLE_THREAD);
	AUTO_FREE struct life **lives = xcalloc(threads, sizeof(struct life *));
	AUTO_FREE struct turn **turns = xcalloc(threads, sizeof(struct turn *));
	struct slicer slicer = { dictionary,
				 filter,
				 sink,
				 situations,
				 .lives = lives,
				 .turns = turns,
				 .settling_ns = MAX(LEAST_SETTLING_NS, recording->lateness_ns + 1),
				 .recorded = { recording->start_ns, recording->end_ns } };
	bool needs_turns = sink.wants_turns || filter_has_range(filter) || filter->intervals;
	struct error *error =
		(needs_turns ? recording_replay : recording_skim)(recording, take_event, &slicer);
	array_each(life, slicer.living)
		end_life(&slicer, *life);
	map_each(program, slicer.programs) {
		for (int state = 0; state < STATE_COUNT; state++) {
			struct stand_in *common = &program->stand_ins[state];
			stand_in_give_up(&slicer, common, arrlenu(common->waiting));
			arrfree(common->waiting);
		}
	}
	for (size_t id = 0; id < threads; id++)
		arrfree(turns[id]);
	hmfree(slicer.programs);
	arrfree(slicer.living);
	arrfree(slicer.waits);
	arrfree(slicer.holes);
	return error;
}
