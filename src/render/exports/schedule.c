#include "render/exports/schedule.h"

#include "base/text.h"

/* Two turns on one CPU may overlap by this much for the way that their times are taken. */
#define SLACK_NS 20000
#define UNPLACED UINT16_MAX
#define MOST_REUSES 200 /* so that ids stay within 31 bits */

/* A turn on a CPU. */
struct run {
	struct lane_slice *slice;
	struct window stretch;
	thread_id thread;
	uint8_t next_state;
};

uint32_t kernel_task_state(uint8_t state)
{
	/* No state means "unknown". Only kernel threads are ever parked, so that one is free. */
	static const uint32_t values[] = {
		[STATE_BLOCKED] = 1, [STATE_DEAD] = 64, [STATE_UNKNOWN] = 512
	};
	return values[state];
}

bool cut_slice(const struct timeline *timeline, const struct lane *lane,
	       const struct lane_slice *slice, struct window *result)
{
	result->from_ns = MAX(slice->start_ns, timeline->window.from_ns);
	result->to_ns = MIN(slice_end_ns(lane, slice), timeline->window.to_ns);
	return result->from_ns < result->to_ns;
}

bool slice_has_cpu(const struct lane *lane, const struct lane_slice *slice)
{
	return slice->is_traced && (slice != lane->slices || slice->state != STATE_RUNNING);
}

struct id_uses {
	uint32_t key, value;
};

/* Returns how often it was used before. */
static uint32_t count_use(struct id_uses **uses, uint32_t id)
{
	uint32_t earlier = hmget(*uses, id);
	hmput(*uses, id, earlier + 1);
	return earlier;
}

/* Those with no id, or with one that has been used too often, get one after the other. */
static uint32_t claim_id(struct id_uses **uses, uint32_t id)
{
	uint32_t earlier = id ? count_use(uses, id) : MOST_REUSES;
	if (earlier < MOST_REUSES)
		return id + earlier * REUSED_ID_STEP;
	return MOST_REUSES * REUSED_ID_STEP + count_use(uses, 0);
}

static void name_tasks(struct schedule *schedule)
{
	const struct profile *profile = schedule->profile;
	const struct dictionary *dictionary = profile->dictionary;
	schedule->tasks[0].name = xstrdup(NOBODY_NAME);
	array_each(thread, profile->threads)
		if (thread->id)
			schedule->tasks[thread->id].name =
				text_printable(thread_name(profile, thread->id));

	AUTO_FREE struct {
		uint32_t pid;
		bool has_main;
	} *processes = xcalloc(dictionary_size(dictionary, TABLE_PROCESS), sizeof *processes);
	struct id_uses *uses = NULL;
	count_use(&uses, 0);
	for (thread_id id = 1; id < schedule->timeline.lane_count; id++) {
		struct task *task = &schedule->tasks[id];
		if (!task->name)
			continue;
		const struct thread *thread = &dictionary->threads[id];
		uint32_t pid = thread_process(profile, id)->pid;
		__auto_type process = &processes[thread->process];
		task->pid = process->pid = process->pid ?: claim_id(&uses, pid);
		bool is_main = thread->tid == pid && !process->has_main;
		process->has_main |= is_main;
		task->tid = is_main ? task->pid : claim_id(&uses, thread->tid);
	}
	hmfree(uses);
}

static uint8_t traced_state(const struct lane_slice *slice)
{
	return slice->is_traced ? slice->state : STATE_UNKNOWN;
}

static uint8_t state_after(const struct lane *lane, const struct lane_slice *slice)
{
	if (slice < &arrlast(lane->slices))
		return traced_state(slice + 1);
	return lane->is_gone ? STATE_DEAD : STATE_UNKNOWN;
}

static thread_id if_selected(const struct schedule *schedule, thread_id id)
{
	return schedule->tasks[id].name ? id : 0;
}

static void add_first_move(struct schedule *schedule, thread_id id, const struct lane_slice *slice,
			   uint64_t time_ns)
{
	const struct lane *lane = &schedule->timeline.lanes[id];
	struct move move = { time_ns, id, .target_cpu = slice->cpu, .type = MOVE_APPEAR,
			     .state = traced_state(slice) };
	if (time_ns == lane->start_ns && move.state == STATE_RUNNABLE &&
	    if_selected(schedule, lane->parent)) {
		move.type = MOVE_FORK;
		move.other = lane->parent;
	}
	arrput(schedule->moves, move);
}

/* For the end of a slice in which the thread had no CPU. */
static void add_change(struct schedule *schedule, thread_id id, const struct lane_slice *slice,
		       uint64_t time_ns)
{
	uint8_t state = traced_state(slice);
	struct move move = { time_ns, id, .type = MOVE_MARK,
			     .state = state_after(&schedule->timeline.lanes[id], slice) };
	if (move.state == STATE_RUNNING || move.state == state)
		return;
	if (state == STATE_BLOCKED && move.state == STATE_RUNNABLE) {
		move.type = MOVE_WAKE;
		move.other = if_selected(schedule, slice->waker);
		move.waker_type = slice->waker_type;
		move.target_cpu = slice[1].cpu;
	}
	arrput(schedule->moves, move);
}

static void walk_lane(struct schedule *schedule, thread_id id, struct run **runs)
{
	const struct timeline *timeline = &schedule->timeline;
	const struct lane *lane = &timeline->lanes[id];
	bool is_first = true;
	array_each(slice, lane->slices) {
		struct window stretch;
		if (!cut_slice(timeline, lane, slice, &stretch))
			continue;
		if (is_first)
			add_first_move(schedule, id, slice, stretch.from_ns);
		is_first = false;
		if (slice_has_cpu(lane, slice) && slice->cpu >= schedule->no_cpu)
			schedule->no_cpu = MIN(slice->cpu + 1, INT16_MAX);
		if (traced_state(slice) == STATE_RUNNING) {
			struct run run = { slice, stretch, id, state_after(lane, slice) };
			/* Readers put events of one moment on two CPUs in any order. */
			run.stretch.to_ns -= run.next_state == STATE_RUNNING;
			if (!slice_has_cpu(lane, slice))
				slice->cpu = UNPLACED;
			arrput(*runs, run);
		} else if (stretch.to_ns < timeline->window.to_ns) {
			add_change(schedule, id, slice, stretch.to_ns);
		}
	}
}

static int compare_runs(const void *left, const void *right)
{
	const struct run *a = left, *b = right;
	return COMPARE(a->slice->cpu, b->slice->cpu)
		       ?: COMPARE(a->stretch.from_ns, b->stretch.from_ns);
}

/* A run that lasts into the next one on its CPU hides a missed turn, so its CPU is not known. */
static void settle_overlaps(struct run *runs)
{
	array_sort(runs, compare_runs);
	for (size_t i = 1; i < arrlenu(runs); i++) {
		struct run *run = &runs[i - 1];
		uint64_t next_ns = runs[i].stretch.from_ns;
		if (run->slice->cpu != runs[i].slice->cpu || run->slice->cpu == UNPLACED ||
		    run->stretch.to_ns <= next_ns)
			continue;
		if (run->stretch.to_ns - next_ns <= SLACK_NS && next_ns > run->stretch.from_ns)
			run->stretch.to_ns = next_ns;
		else
			run->slice->cpu = UNPLACED;
	}
}

static void place_runs(const struct schedule *schedule, struct run *runs)
{
	settle_overlaps(runs);
	array_sort(runs, compare_runs);
	AUTO_ARRAY uint64_t *free_at_ns = NULL;
	array_each(run, runs) {
		if (run->slice->cpu != UNPLACED)
			continue;
		size_t spare = 0;
		while (spare < arrlenu(free_at_ns) && free_at_ns[spare] >= run->stretch.from_ns)
			spare++;
		if (spare == arrlenu(free_at_ns))
			arrput(free_at_ns, 0);
		free_at_ns[spare] = run->stretch.to_ns;
		run->slice->cpu = schedule->no_cpu + 1 + spare;
	}
	array_sort(runs, compare_runs);
}

/* Trace Compass takes whatever runs on a wake-up's CPU for the waker. */
static void place_moves(struct schedule *schedule)
{
	array_each(move, schedule->moves) {
		const struct lane_slice *slice =
			move->other ? lane_slice_at(&schedule->timeline.lanes[move->other],
						    move->time_ns)
				    : NULL;
		bool is_running = slice && traced_state(slice) == STATE_RUNNING;
		move->cpu = is_running ? slice->cpu : schedule->no_cpu;
		move->target_cpu = MIN(move->target_cpu, schedule->no_cpu);
	}
}

static bool hands_over(const struct run *run, const struct run *next)
{
	return run->slice->cpu == next->slice->cpu && run->stretch.to_ns == next->stretch.from_ns;
}

static void add_switches(struct schedule *schedule, const struct run *runs)
{
	array_each(run, runs) {
		struct move move = { run->stretch.from_ns, run->thread, .cpu = run->slice->cpu,
				     .type = MOVE_SWITCH };
		if (run == runs || !hands_over(run - 1, run))
			arrput(schedule->moves, move);
		move.time_ns = run->stretch.to_ns;
		move.thread = run < &arrlast(runs) && hands_over(run, run + 1) ? run[1].thread : 0;
		move.other = run->thread;
		move.state = run->next_state;
		if (move.time_ns < schedule->timeline.window.to_ns)
			arrput(schedule->moves, move);
	}
}

static int compare_moves(const void *left, const void *right)
{
	const struct move *a = left, *b = right;
	return COMPARE(a->cpu, b->cpu)
		       ?: COMPARE(a->time_ns, b->time_ns)
		       ?: COMPARE(a->type, b->type)
		       ?: COMPARE(a->other, b->other) ?: COMPARE(a->thread, b->thread);
}

struct error *schedule_init(struct schedule *schedule, const struct profile *profile)
{
	*schedule =
		(struct schedule){ .profile = profile,
				   .no_cpu = MIN(profile->recording->first_chunk.cpus, INT16_MAX) };
	TRY(timeline_init(&schedule->timeline, profile->recording, profile->window));
	schedule->tasks = xcalloc(schedule->timeline.lane_count, sizeof *schedule->tasks);
	name_tasks(schedule);
	AUTO_ARRAY struct run *runs = NULL;
	for (thread_id id = 1; id < schedule->timeline.lane_count; id++)
		if (if_selected(schedule, id) && recording_has(profile->recording, HAS_TIMELINE))
			walk_lane(schedule, id, &runs);
	place_runs(schedule, runs);
	place_moves(schedule);
	add_switches(schedule, runs);
	array_sort(schedule->moves, compare_moves);
	return NULL;
}

void schedule_deinit(struct schedule *schedule)
{
	for (thread_id id = 0; schedule->tasks && id < schedule->timeline.lane_count; id++)
		free(schedule->tasks[id].name);
	free(schedule->tasks);
	arrfree(schedule->moves);
	timeline_deinit(&schedule->timeline);
}
