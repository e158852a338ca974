#include "scripted/scripted.h"

#include <string.h>

#include "base/containers.h"
#include "recorder/recorder.h"
#include "scripted/exchanges.h"
#include "scripted/machine.h"

#define NEVER UINT64_MAX
#define TICK_NS (50 * NS_PER_MS) /* the recorder's checkpoints are at multiples of this */
#define LOST "[lost]"
#define UNSAMPLED "-"

/* Where a thread has got to. */
struct actor {
	const struct scripted_thread *thread;
	const struct scripted_step *step;    /* NULL before its birth and after its exit */
	uint64_t step_start_ns, step_end_ns; /* before its birth, the latter is the time of that */
	uint64_t counted_ns;		     /* how far the totals and on-CPU samples have got */
	struct totals totals;
	struct observed_turn turn; /* its next one */
	bool is_wait_open;	   /* a checkpoint has sampled this step */
};

struct player {
	struct engine engine;
	struct engine_type type;
	const struct script *script;
	const struct capture_sink *sink;
	struct actor *actors; /* stb_ds array; a thread's key is its index plus one */
	struct scripted_exchanges exchanges;
};

static uint64_t key_of(const struct player *player, const struct actor *actor)
{
	return actor - player->actors + 1;
}

static const struct scripted_process *process_of(const struct player *player,
						 const struct actor *actor)
{
	return &player->script->processes[actor->thread->process];
}

static const struct actor *find_actor(const struct player *player, uint32_t tid)
{
	array_each(actor, player->actors)
		if (actor->thread->tid == tid)
			return actor;
	return NULL;
}

static const struct actor *first_of_process(const struct player *player, const struct actor *actor)
{
	const struct actor *first = player->actors;
	while (first->thread->process != actor->thread->process)
		first++;
	return first;
}

static void report(struct player *player, const struct actor *actor, bool is_first, bool is_last)
{
	const struct scripted_process *process = process_of(player, actor);
	uint64_t start_ns = SCRIPTED_START_NS + actor->thread->start_ns;
	struct thread_report report = {
		.id = { .key = key_of(player, actor),
			.start_ns = start_ns,
			.process_start_ns = SCRIPTED_START_NS +
					    first_of_process(player, actor)->thread->start_ns,
			.pid = process->pid,
			.tid = actor->thread->tid,
			.ns_pid = process->pid,
			.ns_tid = actor->thread->tid,
			.ppid = process->ppid },
		.begin_ns = start_ns,
		.totals = actor->totals,
		.state = actor->step ? actor->step->state : STATE_GONE,
		.is_first = is_first,
		.is_last = is_last,
	};
	snprintf(report.name, sizeof report.name, "%s", actor->thread->name);
	player->sink->thread(player->sink->context, &report);
}

static void report_exec(struct player *player, const struct scripted_process *process)
{
	const struct capture_sink *sink = player->sink;
	AUTO_ARRAY char *arguments = NULL;
	array_each(word, process->argv)
		memcpy(arraddnptr(arguments, strlen(*word) + 1), *word, strlen(*word) + 1);
	sink->exec_began(sink->context, process->pid);
	sink->mapping(sink->context, process->pid,
		      &(struct mapping){ .inode = 1, .path = process->argv[0] });
	sink->exec_ended(sink->context, process->pid, arguments, arrlenu(arguments), false);
}

static struct observed_waker waker_of(const struct player *player, enum waker_type type,
				      uint32_t tid)
{
	const struct actor *actor = find_actor(player, tid);
	if (type != WAKER_THREAD)
		return (struct observed_waker){ .type = type };
	if (!actor)
		return (struct observed_waker){ .type = WAKER_OUTSIDER,
						.pid = tid,
						.name = "outsider" };
	struct observed_waker waker = { key_of(player, actor), type, process_of(player, actor)->pid,
					"" };
	snprintf(waker.name, sizeof waker.name, "%s", actor->thread->name);
	return waker;
}

static bool has_stack(const struct scripted_step *step)
{
	return strcmp(step->stack, UNSAMPLED) != 0 && strcmp(step->stack, LOST) != 0;
}

static void send_sample(struct player *player, const struct actor *actor, struct drawn_time time)
{
	const struct scripted_step *step = actor->step;
	struct scripted_stack stack = { step->stack, process_of(player, actor)->argv[0],
					step->variable };
	struct capture_sample sample = {
		.thread_key = key_of(player, actor),
		.times = { time },
		.time_count = 1,
		.stack = machine_copy_of(&stack),
		.facts = step->facts,
		.cpu_holder = waker_of(player, step->waker_type, step->waker_tid),
	};
	player->sink->sample(player->sink->context, &sample);
}

/* Each on-CPU sample lies in the middle of the time that it stands for, so none is an estimate. */
static void count_until(struct player *player, struct actor *actor, uint64_t time_ns)
{
	const struct scripted_step *step = actor->step;
	uint64_t from_ns = actor->counted_ns;
	actor->totals.state_ns[step->state] += time_ns - from_ns;
	if (strcmp(step->stack, LOST) == 0 && time_ns > from_ns) {
		actor->totals.lost_ns[step->state] += time_ns - from_ns;
		actor->totals.lost_samples++;
	}
	while (step->state == STATE_RUNNING && has_stack(step) && from_ns < time_ns) {
		uint64_t period_ns = MIN(player->script->period_ns, time_ns - from_ns);
		send_sample(player, actor,
			    (struct drawn_time){ .start_ns = from_ns + period_ns / 2,
						 .threshold_ns = period_ns,
						 .state = STATE_RUNNING });
		from_ns += period_ns;
	}
	actor->counted_ns = time_ns;
}

static void send_wait(struct player *player, struct actor *actor, bool is_open)
{
	struct drawn_time time = {
		.start_ns = actor->step_start_ns,
		.duration_ns = actor->counted_ns - actor->step_start_ns,
		.wait = actor->totals.switches,
		.state = actor->step->state,
		.is_open = is_open,
		.began_earlier =
			player->script->is_attached && actor->step_start_ns == SCRIPTED_START_NS,
	};
	if (time.state == STATE_RUNNING || !has_stack(actor->step) || !time.duration_ns)
		return;
	if (actor->is_wait_open)
		player->sink->wait_changed(player->sink->context, key_of(player, actor), &time);
	else
		send_sample(player, actor, time);
	actor->is_wait_open = is_open;
}

static void send_waker(struct player *player, struct actor *actor)
{
	const struct scripted_step *step = actor->step;
	const struct actor *other = find_actor(player, step->waker_tid);
	struct scripted_stack stack = { step->waker_stack ?: "",
					other ? process_of(player, other)->argv[0] : "", NULL };
	struct capture_waker waker = { .woken_key = key_of(player, actor),
				       .wait = actor->totals.switches,
				       .waker = waker_of(player, step->waker_type, step->waker_tid),
				       .stack = machine_copy_of(&stack) };
	if (!waker.waker.type)
		return;
	player->sink->waker(player->sink->context, &waker);
	actor->turn.waker_key = waker.waker.thread_key;
	actor->turn.waker_type = step->waker_tid ? waker.waker.type : WAKER_INTERRUPT;
}

static void send_counts(struct player *player, const struct actor *actor)
{
	const struct scripted_step *step = actor->step, *steps = actor->thread->steps;
	bool joins_another = (step > steps && step[-1].state == STATE_RUNNING) ||
			     (step < &arrlast(steps) && step[1].state == STATE_RUNNING);
	struct observed_counts counts = { .thread_key = key_of(player, actor),
					  .start_ns = actor->step_start_ns,
					  .duration_ns = step->length_ns,
					  .is_turn =
						  player->script->has_timeline && !joins_another };
	memcpy(counts.values, step->counts, sizeof counts.values);
	player->sink->counts(player->sink->context, &counts);
}

static void send_turn(struct player *player, struct actor *actor)
{
	actor->turn.thread_key = key_of(player, actor);
	actor->turn.start_ns = actor->counted_ns;
	actor->turn.wait = actor->totals.switches;
	actor->turn.cpu = actor->step ? actor->step->cpu : 0;
	if (player->script->has_timeline && !(actor->step && actor->step->is_untraced))
		player->sink->turn(player->sink->context, &actor->turn);
	actor->turn = (struct observed_turn){ 0 };
}

static void end_step(struct player *player, struct actor *actor)
{
	const struct scripted_step *step = actor->step;
	count_until(player, actor, actor->step_end_ns);
	if (step->state == STATE_RUNNING) {
		send_counts(player, actor);
	} else if (step->state == STATE_BLOCKED) {
		send_waker(player, actor);
		actor->turn.blocked_ns = step->length_ns;
	} else {
		actor->turn.runnable_ns = step->length_ns;
	}
	send_wait(player, actor, false);
}

static void be_born(struct player *player, struct actor *actor)
{
	const struct actor *starter = find_actor(player, actor->thread->starter_tid);
	actor->step = actor->thread->steps;
	actor->counted_ns = actor->step_end_ns;
	report(player, actor, true, false);
	if (actor == first_of_process(player, actor))
		report_exec(player, process_of(player, actor));
	if (starter)
		actor->turn = (struct observed_turn){ .waker_key = key_of(player, starter),
						      .waker_type = WAKER_THREAD };
}

/* Between two waits, and between the last one and its exit, a thread has a turn of no length. */
static void take_step(struct player *player, struct actor *actor)
{
	enum thread_state before = actor->step ? actor->step->state : STATE_GONE;
	if (before == STATE_GONE) {
		be_born(player, actor);
	} else {
		end_step(player, actor);
		actor->step = actor->step < &arrlast(actor->thread->steps) ? actor->step + 1 : NULL;
	}
	enum thread_state state = actor->step ? actor->step->state : STATE_GONE;
	bool is_woken =
		state == STATE_RUNNABLE && (before == STATE_BLOCKED || before == STATE_GONE);
	if (before != STATE_RUNNING && !is_woken)
		send_turn(player, actor);
	if ((state == STATE_BLOCKED || state == STATE_RUNNABLE) && !is_woken) {
		actor->totals.switches++;
		actor->totals.preemptions += state == STATE_RUNNABLE;
	}
	actor->step_start_ns = actor->step_end_ns;
	actor->step_end_ns = actor->step ? actor->step_start_ns + actor->step->length_ns : NEVER;
	if (!actor->step)
		report(player, actor, false, true);
}

static void play_until(struct player *player, uint64_t time_ns)
{
	for (;;) {
		struct actor *next = player->actors;
		array_each(actor, player->actors)
			if (actor->step_end_ns < next->step_end_ns)
				next = actor;
		if (next->step_end_ns > time_ns)
			return;
		take_step(player, next);
	}
}

static void drain(struct engine *engine)
{
	play_until((struct player *)engine, monotonic_ns());
}

static struct error *start(struct engine *engine)
{
	drain(engine);
	return NULL;
}

static struct error *checkpoint(struct engine *engine, uint64_t time_ns, bool is_last)
{
	struct player *player = (struct player *)engine;
	play_until(player, time_ns);
	array_each(actor, player->actors) {
		if (!actor->step)
			continue;
		count_until(player, actor, time_ns);
		send_wait(player, actor, true);
		report(player, actor, false, is_last);
	}
	exchanges_send(&player->exchanges, player->sink, time_ns, is_last);
	return NULL;
}

static void destroy(struct engine *engine)
{
	struct player *player = (struct player *)engine;
	arrfree(player->actors);
	exchanges_deinit(&player->exchanges);
	free(player);
}

static struct error *create(const struct capture_options *options __attribute__((unused)),
			    const struct capture_sink *sink, struct engine **result)
{
	const struct script *script = machine_script();
	struct player *player = xcalloc(1, sizeof *player);
	*player = (struct player){
		.engine = { .type = &player->type,
			    .fd = -1,
			    .has_timeline = script->has_timeline,
			    .capabilities = strcmp(script->engine, "bpf") == 0
						    ? HAS_EXACT_WAITS | HAS_WAKERS
						    : 0 },
		.type = { .name = script->engine,
			  .start = start,
			  .drain = drain,
			  .checkpoint = checkpoint,
			  .destroy = destroy },
		.script = script,
		.sink = sink,
	};
	array_each(thread, script->threads) {
		struct actor actor = { .thread = thread,
				       .step_end_ns = SCRIPTED_START_NS + thread->start_ns };
		arrput(player->actors, actor);
	}
	exchanges_init(&player->exchanges, script);
	player->engine.capabilities |= player->exchanges.all ? HAS_REQUESTS : 0;
	*result = &player->engine;
	return NULL;
}

static uint64_t last_exit_ns(const struct script *script)
{
	uint64_t last_ns = 0;
	array_each(thread, script->threads) {
		uint64_t end_ns = thread->start_ns;
		array_each(step, thread->steps)
			end_ns += step->length_ns;
		last_ns = MAX(last_ns, end_ns);
	}
	return last_ns;
}

static void plan_counters(const struct script *script, struct counter_plan *plan)
{
	array_each(name, script->counters) {
		struct planned_counter counter = { .name = xstrdup(*name) };
		arrput(counter.terms, ((struct counter_term){ name - script->counters, 1 }));
		arrput(plan->counters, counter);
		arrput(plan->events, (struct kernel_event){ .name = xstrdup(*name) });
	}
}

static struct error *run(const struct script *script, struct recorder *recorder)
{
	uint64_t end_ns = SCRIPTED_START_NS + (script->cut_ns ?: last_exit_ns(script));
	TRY(recorder_start(recorder));
	for (uint64_t now_ns = SCRIPTED_START_NS + TICK_NS; now_ns < end_ns; now_ns += TICK_NS) {
		machine_set_time(now_ns);
		TRY(recorder_step(recorder, -1, now_ns));
	}
	machine_set_time(end_ns);
	struct closing closing = { .exited = !script->cut_ns && !script->is_attached,
				   .exit_status = script->exit_status };
	return recorder_finish(recorder, &closing);
}

static struct error *record(const struct script *script, const char *path)
{
	AUTO(output_file_deinit) struct output_file file;
	TRY(output_file_init(&file, path));
	TRY(output_file_place(&file));
	AUTO(counter_plan_deinit) struct counter_plan plan = { 0 };
	plan_counters(script, &plan);
	const struct scripted_process *target = script->processes;
	struct recorder_options options = {
		.engine = script->engine,
		.capture = { .target = script->is_attached ? TARGET_PROCESSES : TARGET_COMMAND,
			     .pids = &(pid_t){ target->pid },
			     .pid_count = 1,
			     .arguments = true,
			     .frequency_hz = NS_PER_S / script->period_ns,
			     .counters = &plan },
		.title = target->argv,
		.whole_arguments = true,
		.title_words = arrlenu(target->argv),
		.output = &file,
		.keep_ns = script->keep_ns,
	};
	struct recorder *recorder;
	TRY(recorder_create(&options, &recorder));
	struct error *error = run(script, recorder);
	recorder_destroy(recorder);
	return error;
}

struct error *scripted_record(const char *text, const char *path)
{
	AUTO(script_deinit) struct script script;
	TRY(script_parse(&script, text));
	machine_start(&script, &(struct engine_type){ .create = create });
	struct error *error = record(&script, path);
	machine_stop();
	return error;
}
