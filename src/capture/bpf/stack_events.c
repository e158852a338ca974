#include "capture/bpf/stack_events.h"

#include <string.h>

#include "base/containers.h"

static void set_user_stack(struct stack_copy *stack, const struct stack_event *event)
{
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

static void deliver_waker(const struct stack_event *event, const struct capture_sink *sink)
{
	struct capture_waker waker = { .woken_key = event->woken_key,
				       .wait = event->woken_wait,
				       .waker = event->other,
				       .stack = kernel_stack_of(event),
				       .end = event->absent };
	if (!event->absent)
		set_user_stack(&waker.stack, event);
	sink->waker(sink->context, &waker);
}

static void deliver_hit(const struct stack_event *event, const struct capture_sink *sink)
{
	struct capture_hit hit = { .thread_key = event->event.thread_key,
				   .time_ns = event->times[0].start_ns,
				   .weight = event->times[0].threshold_ns,
				   .stack = kernel_stack_of(event),
				   .end = event->absent };
	if (!event->absent)
		set_user_stack(&hit.stack, event);
	sink->hit(sink->context, &hit);
}

static void deliver(const struct stack_event *event, const struct stack_event *user,
		    const struct capture_sink *sink)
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
	if (!event->absent)
		set_user_stack(&sample.stack, user);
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
		deliver(event, is_same_call ? user : event, sink);
	}
	arrfree(waiting);
	map_remove(events->deferred, thread_key);
}

void stack_events_handle(struct stack_events *events, const struct stack_event *event,
			 const struct capture_sink *sink)
{
	uint64_t key = event->event.thread_key;
	if (event->woken_key) {
		deliver_waker(event, sink);
	} else if (event->time_count && event->times[0].state == AS_HIT) {
		deliver_hit(event, sink);
	} else if (event->deferred) {
		struct stack_event *waiting = hmget(events->deferred, key);
		arrput(waiting, *event);
		hmput(events->deferred, key, waiting);
	} else if (event->time_count) {
		deliver(event, event, sink);
	} else {
		release_deferred(events, key, event, sink);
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
}
