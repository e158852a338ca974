#include "query/wait_places.h"

#include <fnmatch.h>

#include "base/containers.h"

/* Linux gives a client its port from here up, and other systems from higher still. */
#define FIRST_PASSING_PORT 32768
/* How far from the leaf the C library's poll can be: its cancellation points come first. */
#define LOOP_FRAMES 4
#define LOOP_CALLS "*(_)?(GI_*(_))?(libc_)@(?(p)poll|?(p)select?(64)|epoll_?(p)wait?(2))"

/* Where behaviour cannot tell, as when a thread waits in one place throughout. The innermost wins.
 */
static const struct {
	const char *function;
	enum stack_hint hint;
} hints[] = {
	{ "*ThreadPoolExecutor?(::|.)getTask*", HINT_NEW_WORK },
	{ "*ForkJoinPool?(::|.)awaitWork*", HINT_NEW_WORK },
	{ "runtime.@(stopm|stoplockedm|sysmon|templateThread|netpoll)", HINT_NEW_WORK },
	{ "os/signal.signal_recv", HINT_NEW_WORK },
	{ "pq_getbyte", HINT_NEW_WORK }, /* PostgreSQL reads the type of its next message */
	{ "@(ProcSleep|LWLockAcquire*|pg_sleep)", HINT_OWN_WORK },
	{ "*Future?(Task)?(::|.)@(get|join|result)*", HINT_OWN_WORK },
	{ "*@(Reentrant*Lock|Semaphore)*@(::|.)@(lock|acquire)*", HINT_OWN_WORK },
};

struct survey {
	const struct dictionary *dictionary;
	struct places *places;
	/* stb_ds maps */
	struct {
		string_id key;
		enum stack_hint value;
	} * hints;
	struct {
		stack_id key;
		struct place value;
	} * stacks;
	struct {
		uint64_t key;
	} * listeners,
		*served_ports; /* a program and an object; those listened on or connected to */
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

static enum stack_hint hint_of(struct survey *survey, string_id function)
{
	if (hmgeti(survey->hints, function) < 0) {
		const char *name = dictionary_text(survey->dictionary, function);
		enum stack_hint hint = HINT_NONE;
		for (size_t i = 0; !hint && i < COUNT_OF(hints); i++)
			hint = fnmatch(hints[i].function, name, FNM_EXTMATCH) ? hint
									      : hints[i].hint;
		hmput(survey->hints, function, hint);
	}
	return hmget(survey->hints, function);
}

static struct place read_stack(struct survey *survey, stack_id stack)
{
	if (hmgeti(survey->stacks, stack) >= 0)
		return hmget(survey->stacks, stack);
	const struct dictionary *dictionary = survey->dictionary;
	struct place place = { 0 };
	bool is_in_python = false;
	for (stack_id at = stack; at; at = dictionary->stacks[at].callers) {
		const struct frame *frame = &dictionary->frames[dictionary->stacks[at].leaf];
		/* Generated code moves whenever it is compiled again. */
		if (frame->type == FRAME_JIT && frame->flags & FRAME_UNNAMED)
			continue;
		/* CPython calls a function in other ways once it has warmed up. */
		bool is_python =
			frame->type == FRAME_NATIVE &&
			strstr(dictionary_text(dictionary, dictionary->modules[frame->module].path),
			       "python");
		if (is_python && is_in_python && place.is_loop)
			continue;
		is_in_python |= is_python;
		place.key = mix(mix(place.key, frame->function), frame->line);
		place.is_cut |= frame->type == FRAME_MARKER;
		place.has_script |= frame->type == FRAME_INTERPRETED;
		if (frame->type != FRAME_INTERPRETED)
			place.native_key = mix(place.native_key, frame->function);
		place.leaf = place.leaf ?: frame->function;
		place.hint = place.hint ?: hint_of(survey, frame->function);
		place.is_loop |= place.depth++ < LOOP_FRAMES &&
				 fnmatch(LOOP_CALLS, dictionary_text(dictionary, frame->function),
					 FNM_EXTMATCH) == 0;
	}
	hmput(survey->stacks, stack, place);
	return place;
}

static uint64_t in_program(const struct survey *survey, const struct situation *situation,
			   uint64_t key)
{
	const struct dictionary *dictionary = survey->dictionary;
	process_id process = dictionary->threads[situation->thread].process;
	return mix(mix(0, key), dictionary->processes[process].executable) | 1;
}

/* 0 unless the object is a TCP address. */
static uint64_t port_of(const struct survey *survey, const struct situation *situation)
{
	const char *object = dictionary_text(survey->dictionary, situation->object);
	const char *colon = strncmp(object, "tcp ", strlen("tcp ")) ? NULL : strrchr(object, ':');
	return colon ? strtoul(colon + 1, NULL, 10) : 0;
}

static bool does(const struct survey *survey, const struct situation *situation,
		 const char *operation)
{
	return strcmp(dictionary_text(survey->dictionary, situation->operation), operation) == 0;
}

static void note(uint32_t *first, bool *has_many, uint32_t id)
{
	*has_many |= id && *first && id != *first;
	*first = *first ?: id;
}

static uint32_t add_situation(struct survey *survey, const struct situation *situation)
{
	struct place found = read_stack(survey, situation->user_stack);
	found.key =
		in_program(survey, situation, situation->user_stack ? found.key : situation->kind);
	if (hmgeti(survey->places->all, found.key) < 0)
		hmputs(survey->places->all, found);
	struct place *place = hmgetp(survey->places->all, found.key);
	place->is_loop |= situation->kind == KIND_POLL || does(survey, situation, "poll") ||
			  does(survey, situation, "reply");
	note(&place->thread, &place->has_many_threads, situation->thread);
	if (situation->operation)
		note(&place->object, &place->has_many_objects, situation->object);

	bool accepts = does(survey, situation, "accept");
	uint64_t port = port_of(survey, situation);
	if (accepts)
		hmputs(survey->listeners, (typeof(*survey->listeners)){ in_program(
						  survey, situation, situation->object) });
	if (port && (accepts || does(survey, situation, "connect")))
		hmputs(survey->served_ports, (typeof(*survey->served_ports)){ port });
	else if (port >= FIRST_PASSING_PORT)
		note(&place->passing_peer, &place->has_many_passing_peers, situation->object);
	return place - survey->places->all;
}

/* Connections to a server share its port, while those from clients each have one of their own. */
static enum direction direction_of(struct survey *survey, const struct situation *situation,
				   const struct place *place)
{
	if (situation->flags & SAMPLE_ON_OUTBOUND)
		return DIRECTION_OUTBOUND;
	if (situation->flags & (SAMPLE_ON_INBOUND | SAMPLE_ON_LISTENER))
		return DIRECTION_INBOUND;
	if (situation->kind != KIND_NETWORK)
		return 0;
	uint64_t port = port_of(survey, situation);
	uint64_t listener = in_program(survey, situation, situation->object);
	if (does(survey, situation, "connect"))
		return DIRECTION_OUTBOUND;
	if (hmgeti(survey->listeners, listener) >= 0)
		return DIRECTION_INBOUND;
	if (port && (port < FIRST_PASSING_PORT || hmgeti(survey->served_ports, port) >= 0))
		return DIRECTION_OUTBOUND;
	return port && place->has_many_passing_peers ? DIRECTION_INBOUND : 0;
}

void places_init(struct places *places, const struct recording *recording,
		 const struct situation_entry *situations)
{
	size_t count = hmlenu(situations);
	*places = (struct places){ .of_situations = xcalloc(count + 1, sizeof(uint32_t)),
				   .directions = xcalloc(count + 1, sizeof(uint8_t)) };
	hmputs(places->all, (struct place){ 0 });
	struct survey survey = { &recording->dictionary, .places = places };
	for (size_t i = 0; i < count; i++)
		if (situations[i].key.kind)
			places->of_situations[i] = add_situation(&survey, &situations[i].key);
	for (size_t i = 0; i < count; i++) {
		struct place *place = &places->all[places->of_situations[i]];
		places->directions[i] = direction_of(&survey, &situations[i].key, place);
		place->directions |= places->directions[i];
		place->has_stranger |=
			situations[i].key.kind == KIND_NETWORK && !places->directions[i];
	}
	hmfree(survey.hints);
	hmfree(survey.stacks);
	hmfree(survey.listeners);
	hmfree(survey.served_ports);
}

void places_deinit(struct places *places)
{
	hmfree(places->all);
	free(places->of_situations);
	free(places->directions);
}
