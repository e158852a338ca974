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
};

void stack_events_handle(struct stack_events *events, const struct stack_event *event,
			 const struct capture_sink *sink);
/* No user stack will come for the thread. */
void stack_events_give_up(struct stack_events *events, uint64_t thread_key,
			  const struct capture_sink *sink);
void stack_events_deinit(struct stack_events *events);
