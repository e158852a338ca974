#include "capture/bpf/stack_events.h"

#include <string.h>

#include "base/containers.h"

/* Notes are left over when there was no room for their stack. */
#define MAX_EARLY_NOTES 1024

_Static_assert(sizeof(record_envelope) == sizeof(struct ring_event), "it is their header");

static struct moment moment_of(const struct ring_event *event)
{
	return (struct moment){ event->time_ns, event->thread_key };
}

static void forget_notes(struct stack_events *events)
{
	map_each(entry, events->notes)
		free(entry->value);
	hmfree(events->notes);
}

static void forget_codes(struct stack_events *events)
{
	array_each(code, events->new_codes)
		free(*code);
	arrfree(events->new_codes);
}

void stack_events_keep(struct stack_events *events, const struct ring_event *event, size_t size)
{
	void *copy = memcpy(xrealloc(NULL, size), event, size);
	if (event->type == RING_RUNTIME_CODE) {
		arrput(events->new_codes, copy);
		return;
	}
	if (hmlen(events->notes) >= MAX_EARLY_NOTES)
		forget_notes(events);
	struct moment moment = moment_of(event);
	free(hmget(events->notes, moment));
	hmput(events->notes, moment, copy);
}

static struct runtime_notes *notes_of(struct stack_events *events, const struct stack_event *event)
{
	struct moment moment = moment_of(&event->event);
	return hmlen(events->notes) ? hmget(events->notes, moment) : NULL;
}

static void set_user_stack(struct stack_events *events, struct stack_copy *stack,
			   const struct stack_event *event)
{
	if (event->absent && event->absent != STACK_FOREIGN_ABI)
		return;
	stack->notes = notes_of(events, event);
	stack->new_codes = events->new_codes;
	stack->new_code_count = stack->notes ? arrlenu(events->new_codes) : 0;
	registers_from_saved(&event->registers, stack);
	stack->initial_sp = event->initial_sp;
	stack->cut_at_limit = event->cut_at_limit;

	const uint8_t *bytes = (const uint8_t *)(event + 1);
	for (size_t i = 0; i < COUNT_OF(event->segments); i++) {
		const struct extent *segment = &event->segments[i];
		stack->segments[i] =
			(struct stack_segment){ segment->address, segment->size, bytes };
		bytes += segment->size;
	}
}

static void join_path(const struct path_components *components, char path[MAX_PATH_BYTES])
{
	AUTO_FREE char *whole = xstrdup("");
	for (size_t at = 0; at < components->size; at += strlen(components->text + at) + 1) {
		AUTO_FREE char *rest = whole;
		whole = xasprintf("/%s%s", components->text + at, rest);
	}
	size_t length = strlen(whole), room = MAX_PATH_BYTES - sizeof "...";
	if (components->start == PATH_NOWHERE && length <= room)
		snprintf(path, MAX_PATH_BYTES, "%s", whole + 1);
	else if (components->start == PATH_CUT || length > room)
		snprintf(path, MAX_PATH_BYTES, "...%s", whole + length - MIN(length, room));
	else
		snprintf(path, MAX_PATH_BYTES, "%s", whole);
}

static struct stack_copy kernel_stack_of(const struct stack_event *event)
{
	return (struct stack_copy){ .time_ns = event->event.time_ns,
				    .kernel_addresses = event->kernel_addresses,
				    .kernel_depth = event->kernel_depth };
}

static void deliver_waker(struct stack_events *events, const struct stack_event *event,
			  const struct capture_sink *sink)
{
	struct capture_waker waker = { .woken_key = event->woken_key,
				       .wait = event->woken_wait,
				       .waker = event->other,
				       .stack = kernel_stack_of(event),
				       .end = event->absent };
	set_user_stack(events, &waker.stack, event);
	sink->waker(sink->context, &waker);
}

static void deliver_hit(struct stack_events *events, const struct stack_event *event,
			const struct capture_sink *sink)
{
	struct capture_hit hit = { .thread_key = event->event.thread_key,
				   .time_ns = event->times[0].start_ns,
				   .weight = event->times[0].threshold_ns,
				   .stack = kernel_stack_of(event),
				   .end = event->absent };
	set_user_stack(events, &hit.stack, event);
	sink->hit(sink->context, &hit);
}

static void deliver(struct stack_events *events, const struct stack_event *event,
		    const struct stack_event *user, const struct capture_sink *sink)
{
	struct capture_sample sample = {
		.thread_key = event->event.thread_key,
		.times = { event->times[0], event->times[1] },
		.time_count = event->time_count,
		.stack = kernel_stack_of(event),
		.end = event->absent,
		.facts = event->facts,
		.cpu_holder = event->other,
	};
	if (event->path.size)
		join_path(&event->path, sample.facts.file.path);
	set_user_stack(events, &sample.stack, user);
	sink->sample(sink->context, &sample);
}

static void release_deferred(struct stack_events *events, uint64_t thread_key,
			     const struct stack_event *user, const struct capture_sink *sink)
{
	struct stack_event *waiting = hmget(events->deferred, thread_key);
	array_each(event, waiting) {
		/* After an exec, or if a user stack was lost, this one is of another call. */
		bool is_same_call = user && !user->absent &&
				    user->registers.sp == event->registers.sp &&
				    user->registers.ip == event->registers.ip;
		deliver(events, event, is_same_call ? user : event, sink);
	}
	arrfree(waiting);
	map_remove(events->deferred, thread_key);
}

void stack_events_handle(struct stack_events *events, const struct stack_event *event,
			 const struct capture_sink *sink)
{
	uint64_t key = event->event.thread_key;
	if (event->woken_key) {
		deliver_waker(events, event, sink);
	} else if (event->time_count && event->times[0].state == AS_HIT) {
		deliver_hit(events, event, sink);
	} else if (event->deferred) {
		struct stack_event *waiting = hmget(events->deferred, key);
		arrput(waiting, *event);
		hmput(events->deferred, key, waiting);
	} else if (event->time_count) {
		deliver(events, event, event, sink);
	} else {
		release_deferred(events, key, event, sink);
	}
	AUTO_FREE struct runtime_notes *notes = notes_of(events, event);
	if (notes) {
		struct moment moment = moment_of(&event->event);
		map_remove(events->notes, moment);
		forget_codes(events);
	}
}

void stack_events_give_up(struct stack_events *events, uint64_t thread_key,
			  const struct capture_sink *sink)
{
	release_deferred(events, thread_key, NULL, sink);
}

void stack_events_deinit(struct stack_events *events)
{
	map_each(entry, events->deferred)
		arrfree(entry->value);
	hmfree(events->deferred);
	forget_notes(events);
	forget_codes(events);
}
