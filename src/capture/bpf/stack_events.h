/* Turns the ring's stack events into samples. */
#pragma once
#include "capture/bpf/protocol.h"
#include "capture/engine.h"

struct stack_events {
	/* stb_ds map: by thread, the events that wait for their system call's user stack. */
	struct deferred_events {
		uint64_t key;
		struct stack_event *value;
	} * deferred;
	/* stb_ds map: the notes of runtimes' stacks whose stack events are still to come. */
	struct early_notes {
		struct moment {
			uint64_t time_ns, thread_key;
		} key;
		struct runtime_notes *value;
	} * notes;
	struct runtime_code **new_codes; /* they go with the next stack that has notes */
};

/* Takes a copy of a runtime's notes or code. */
void stack_events_keep(struct stack_events *events, const struct ring_event *event, size_t size);
void stack_events_handle(struct stack_events *events, const struct stack_event *event,
			 const struct capture_sink *sink);
/* No user stack will come for the thread. */
void stack_events_give_up(struct stack_events *events, uint64_t thread_key,
			  const struct capture_sink *sink);
void stack_events_deinit(struct stack_events *events);
