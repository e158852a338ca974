#include "query/idle.h"

#include "base/containers.h"
#include "query/wait_places.h"

#define MOST_OF_IT 0.6
#define NEARLY_ALL 0.9
#define A_LITTLE 0.1
#define NEXT_TO_NOTHING 0.005
/* A thread that waits so often in one place keeps coming back to it. */
#define FEWEST_RETURNS 3
#define LONGEST_CHAIN 8
#define MOST_COMPARED 256

/* What a wait looks like, before its thread is considered. The later, the likelier for new work. */
enum look {
	LOOK_BUSY,
	LOOK_CHILD,
	LOOK_TIMER,
	LOOK_STREAM, /* a pipe, a terminal or a signal */
	LOOK_QUEUE,  /* a condition, or a loop with no client in it */
	LOOK_CERTAIN,
};

/* A thread's waits of one look in one place. */
struct haunt {
	struct haunt_key {
		thread_id thread;
		uint32_t place, look;
	} key;
	double ns, waits;
	uint32_t previous; /* of its thread, or 0 */
	bool ends_stretch, is_idle;
};

struct habits {
	double life_ns, running_ns, resting_ns;
	double blocked_ns, waits; /* those that have a kind */
	uint32_t last_haunt;
	const struct haunt *home; /* where it most likely waits for new work; or NULL */
	double awaited_ns;	  /* the most that one other thread spent in busy waits for it */
};

struct judging {
	const struct recording *recording;
	const struct situation_entry *situations;
	const struct situation_tally *tallies;
	struct places places;
	struct haunt *haunts; /* stb_ds map. The first stands for none */
	uint32_t *of_situations;
	struct habits *threads;
	size_t thread_count;
	double most_running_ns;
	bool *serves; /* by the string_id of an executable: whether it waits for clients */
};

void tally_slice(struct situation_tally **tallies, const struct slice *slice)
{
	while (arrlenu(*tallies) <= slice->situation)
		arrput(*tallies, (struct situation_tally){ 0 });
	struct situation_tally *tally = &(*tallies)[slice->situation];
	tally->ns += slice->ns;
	tally->waits += slice->waits;
	if (slice->state != STATE_BLOCKED || !slice->waker.thread)
		return;
	/* A majority vote, which needs no list of the candidates. */
	tally->lead_ns += slice->waker.thread == tally->waker ? slice->ns : -slice->ns;
	if (tally->lead_ns < 0) {
		tally->waker = slice->waker.thread;
		tally->lead_ns = -tally->lead_ns;
	}
}

static const struct process *process_of(const struct judging *judging, thread_id id)
{
	const struct dictionary *dictionary = &judging->recording->dictionary;
	return &dictionary->processes[dictionary->threads[id].process];
}

static bool is_main(const struct judging *judging, thread_id id)
{
	return judging->recording->dictionary.threads[id].tid == process_of(judging, id)->pid;
}

static bool may_await_reply(const struct judging *judging, const struct situation *situation,
			    const struct place *place)
{
	if (situation->flags & SAMPLE_THREAD_AWAITS_REPLY)
		return true;
	bool has_calls = place->directions & DIRECTION_OUTBOUND;
	return recording_has(judging->recording, HAS_REQUESTS)
		       ? has_calls && situation->flags & SAMPLE_PROCESS_AWAITS_REPLY
		       : has_calls || (place->has_stranger && !place->directions);
}

static enum look look_of(const struct judging *judging, size_t index)
{
	static const enum look by_kind[KIND_COUNT] = {
		[KIND_CHILD] = LOOK_CHILD,     [KIND_SLEEP] = LOOK_TIMER,
		[KIND_PIPE] = LOOK_STREAM,     [KIND_TERMINAL] = LOOK_STREAM,
		[KIND_OTHER] = LOOK_STREAM,    [KIND_POLL] = LOOK_QUEUE,
		[KIND_CONDITION] = LOOK_QUEUE,
	};
	const struct situation *situation = &judging->situations[index].key;
	const struct place *place = &judging->places.all[judging->places.of_situations[index]];
	const char *operation =
		dictionary_text(&judging->recording->dictionary, situation->operation);
	enum direction direction = judging->places.directions[index];
	enum look look = by_kind[situation->kind];
	/* Go's scheduler polls for whichever goroutine can go on, and theirs are the waits. */
	if (place->purpose == NEW_WORK && situation->kind == KIND_NETWORK)
		return LOOK_CERTAIN;
	if ((!look && situation->kind != KIND_NETWORK) || direction == DIRECTION_OUTBOUND ||
	    place->purpose == OWN_WORK || !strcmp(operation, "send") || !strcmp(operation, "write"))
		return LOOK_BUSY;
	if (place->purpose == NEW_WORK || (direction && !place->is_loop))
		return LOOK_CERTAIN;
	if (may_await_reply(judging, situation, place))
		return LOOK_BUSY;
	return place->is_loop && place->directions & DIRECTION_INBOUND ? LOOK_CERTAIN : look;
}

static void gather(struct judging *judging, size_t index)
{
	const struct situation *situation = &judging->situations[index].key;
	const struct situation_tally *tally = &judging->tallies[index];
	struct habits *thread = &judging->threads[situation->thread];
	thread->life_ns += tally->ns;
	thread->running_ns += situation->state == STATE_RUNNING ? tally->ns : 0;
	thread->blocked_ns += situation->kind ? tally->ns : 0;
	thread->waits += situation->kind ? tally->waits : 0;
	judging->most_running_ns = MAX(judging->most_running_ns, thread->running_ns);
	struct haunt_key key = { situation->thread, judging->places.of_situations[index],
				 look_of(judging, index) };
	if (!key.place)
		return;
	if (hmgeti(judging->haunts, key) < 0) {
		hmputs(judging->haunts, ((struct haunt){ key, .previous = thread->last_haunt }));
		thread->last_haunt = hmlen(judging->haunts) - 1;
	}
	struct haunt *haunt = hmgetp(judging->haunts, key);
	haunt->ns += tally->ns;
	haunt->waits += tally->waits;
	judging->of_situations[index] = haunt - judging->haunts;
	judging->serves[process_of(judging, key.thread)->executable] |=
		key.look == LOOK_CERTAIN &&
		judging->places.all[key.place].directions & DIRECTION_INBOUND;
}

static bool may_be_home(const struct judging *judging, const struct haunt *haunt)
{
	const struct habits *thread = &judging->threads[haunt->key.thread];
	double duration_ns = judging->recording->end_ns - judging->recording->start_ns;
	bool stays = thread->life_ns > duration_ns / 2 && haunt->ns > thread->life_ns / 2;
	bool returns =
		haunt->waits >= FEWEST_RETURNS && haunt->ns > NEXT_TO_NOTHING * thread->life_ns;
	if (haunt->key.look >= LOOK_QUEUE)
		return haunt->key.look == LOOK_CERTAIN || stays || returns;
	/* Jobs sleep and read pipes too, but beside other waits, or in many threads alike. */
	bool is_shared = haunt->key.look == LOOK_TIMER && returns &&
			 judging->places.all[haunt->key.place].has_many_threads;
	bool is_main_wait = haunt->ns > MOST_OF_IT * thread->blocked_ns ||
			    haunt->waits > NEARLY_ALL * thread->waits;
	return haunt->key.look && (stays || returns) && !is_shared && is_main_wait;
}

/* A job's own waits lie deeper in the stack than the loop that fetched it. */
static bool is_homelier(const struct judging *judging, const struct haunt *a, const struct haunt *b)
{
	const struct place *p = &judging->places.all[a->key.place];
	const struct place *q = &judging->places.all[b->key.place];
	int order = COMPARE(a->key.look, b->key.look) ?: COMPARE(q->is_cut, p->is_cut);
	order = order ?: COMPARE(p->has_script, q->has_script) ?: COMPARE(q->depth, p->depth);
	return (order ?: COMPARE(a->ns, b->ns)) > 0;
}

static bool ends_stretch(const struct judging *judging, const struct haunt *haunt)
{
	const struct habits *thread = &judging->threads[haunt->key.thread];
	if (haunt->key.look == LOOK_CERTAIN || haunt == thread->home)
		return true;
	if (!haunt->key.look || !thread->home || thread->home->key.look == LOOK_CERTAIN)
		return false;
	/* A helper that does next to nothing may do so in several places. */
	return haunt->key.place == thread->home->key.place ||
	       (haunt->key.look == thread->home->key.look && haunt->waits < FEWEST_RETURNS &&
		thread->running_ns < NEXT_TO_NOTHING * thread->life_ns);
}

/* Whether `dim` may be `clear`, seen without its outer frames or without its script's. */
static bool may_be(const struct place *dim, const struct place *clear)
{
	if (clear->is_cut)
		return false;
	return dim->is_cut ? dim->leaf == clear->leaf
			   : !dim->has_script && clear->has_script &&
				     dim->native_key == clear->native_key;
}

/* A poll often comes too late for the whole stack. Such waits go with nearly all of their like. */
static void place_dim_haunts(struct judging *judging)
{
	const struct place *places = judging->places.all;
	map_each(dim, judging->haunts) {
		double all_ns = 0, resting_ns = 0;
		uint32_t next = judging->threads[dim->key.thread].last_haunt;
		for (int i = 0; next && !dim->ends_stretch && i < MOST_COMPARED; i++) {
			const struct haunt *other = &judging->haunts[next];
			double ns = may_be(&places[dim->key.place], &places[other->key.place])
					    ? other->ns
					    : 0;
			all_ns += ns;
			resting_ns += other->ends_stretch ? ns : 0;
			next = other->previous;
		}
		dim->ends_stretch |= dim->key.look && resting_ns > NEARLY_ALL * all_ns;
	}
}

/* A program takes as long as its main thread, unless that is there to serve or to supervise. */
static bool sets_the_pace(const struct judging *judging, const struct haunt *haunt)
{
	const struct habits *thread = &judging->threads[haunt->key.thread];
	if (thread->home->key.look == LOOK_CERTAIN || !is_main(judging, haunt->key.thread))
		return false;
	bool is_queue = thread->home->key.look == LOOK_QUEUE;
	bool only_rests = thread->resting_ns > NEARLY_ALL * thread->life_ns;
	if (judging->serves[process_of(judging, haunt->key.thread)->executable])
		return !only_rests && !(is_queue && thread->resting_ns > thread->blocked_ns / 2);
	if (judging->recording->closing.exited)
		return true;
	bool collects = haunt->key.look == LOOK_CHILD && haunt->waits >= FEWEST_RETURNS;
	bool others_work = thread->running_ns < A_LITTLE * judging->most_running_ns;
	return !is_queue && (collects || !only_rests || !others_work);
}

static void find_homes(struct judging *judging)
{
	struct haunt *first = judging->haunts + 1, *end = judging->haunts + hmlen(judging->haunts);
	for (struct haunt *haunt = first; haunt < end; haunt++) {
		const struct haunt **home = &judging->threads[haunt->key.thread].home;
		if (may_be_home(judging, haunt) && (!*home || is_homelier(judging, haunt, *home)))
			*home = haunt;
	}
	for (struct haunt *haunt = first; haunt < end; haunt++)
		haunt->ends_stretch = ends_stretch(judging, haunt);
	place_dim_haunts(judging);
	for (struct haunt *haunt = first; haunt < end; haunt++)
		judging->threads[haunt->key.thread].resting_ns +=
			haunt->ends_stretch ? haunt->ns : 0;
	for (struct haunt *haunt = first; haunt < end; haunt++)
		haunt->is_idle = haunt->ends_stretch && !sets_the_pace(judging, haunt);
}

static void time_wakers(struct judging *judging)
{
	struct {
		uint64_t key;
		double value;
	} *pairs = NULL;
	for (size_t i = 0; i < arrlenu(judging->tallies); i++) {
		const struct situation_tally *tally = &judging->tallies[i];
		if (!tally->waker || judging->haunts[judging->of_situations[i]].is_idle)
			continue;
		uint64_t pair = (uint64_t)judging->situations[i].key.thread << 32 | tally->waker;
		double ns = hmget(pairs, pair) + tally->lead_ns;
		hmput(pairs, pair, ns);
		struct habits *waker = &judging->threads[tally->waker];
		waker->awaited_ns = MAX(waker->awaited_ns, ns);
	}
	hmfree(pairs);
}

/* With no wakers to tell, a main thread may be waiting for any of its threads that sleeps. */
static void presume_wakers(struct judging *judging)
{
	const struct dictionary *dictionary = &judging->recording->dictionary;
	AUTO_FREE double *awaited_ns =
		xcalloc(dictionary_size(dictionary, TABLE_PROCESS), sizeof *awaited_ns);
	map_each(haunt, judging->haunts)
		if (!haunt->is_idle && haunt->ends_stretch && haunt->key.look != LOOK_TIMER &&
		    is_main(judging, haunt->key.thread))
			awaited_ns[dictionary->threads[haunt->key.thread].process] += haunt->ns;
	for (thread_id id = 1; id < judging->thread_count; id++) {
		struct habits *thread = &judging->threads[id];
		if (thread->home && thread->home->key.look == LOOK_TIMER)
			thread->awaited_ns = awaited_ns[dictionary->threads[id].process];
	}
}

/* One that was waited for longer than it worked was waited for as it rested. False if none was. */
static bool revoke_awaited(struct judging *judging)
{
	bool has_changed = false;
	time_wakers(judging);
	map_each(haunt, judging->haunts) {
		const struct habits *thread = &judging->threads[haunt->key.thread];
		double beyond_ns = thread->awaited_ns - (thread->life_ns - thread->resting_ns);
		if (haunt->is_idle && haunt->key.look != LOOK_CERTAIN &&
		    beyond_ns > A_LITTLE * thread->resting_ns) {
			haunt->is_idle = false;
			has_changed = true;
		}
	}
	return has_changed;
}

static struct wait_role role_of(const struct judging *judging, size_t index)
{
	const struct haunt *haunt = &judging->haunts[judging->of_situations[index]];
	const struct place *place = &judging->places.all[judging->places.of_situations[index]];
	enum direction direction = judging->places.directions[index];
	return (struct wait_role){ haunt->is_idle, haunt->ends_stretch,
				   place->is_loop && place->has_many_objects &&
					   place->directions & DIRECTION_INBOUND &&
					   direction != DIRECTION_OUTBOUND,
				   direction };
}

struct wait_role *find_wait_roles(const struct recording *recording,
				  const struct situation_entry *situations,
				  const struct situation_tally *tallies)
{
	size_t threads = dictionary_size(&recording->dictionary, TABLE_THREAD);
	AUTO_FREE uint32_t *of_situations = xcalloc(hmlenu(situations) + 1, sizeof *of_situations);
	AUTO_FREE struct habits *habits = xcalloc(threads, sizeof *habits);
	AUTO_FREE bool *serves =
		xcalloc(dictionary_size(&recording->dictionary, TABLE_STRING), sizeof *serves);
	struct judging judging = { recording,	      situations,
				   tallies,	      .of_situations = of_situations,
				   .threads = habits, .thread_count = threads,
				   .serves = serves };
	places_init(&judging.places, recording, situations);
	hmputs(judging.haunts, (struct haunt){ 0 });
	for (size_t i = 0; i < arrlenu(tallies); i++)
		gather(&judging, i);
	find_homes(&judging);
	if (!recording_has(recording, HAS_WAKERS))
		presume_wakers(&judging);
	for (int hops = 0; hops < LONGEST_CHAIN && revoke_awaited(&judging);)
		hops++;
	struct wait_role *roles = xcalloc(hmlenu(situations) + 1, sizeof *roles);
	for (size_t i = 0; i < hmlenu(situations); i++)
		roles[i] = role_of(&judging, i);
	hmfree(judging.haunts);
	places_deinit(&judging.places);
	return roles;
}
