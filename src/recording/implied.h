/*
 * Spells out what a file leaves implied, so that idle threads cost it nothing: that a thread stays
 * in its state between spans, and that an open wait goes on. See recording_replay().
 */
#pragma once
#include "recording/events.h"

struct implied;

struct implied *implied_create(size_t threads, event_visitor *visit, void *context);
/* An event_visitor, with the struct implied as its context. */
void implied_visit(void *context, const struct event *event);
/* Passes on what it still holds, and frees it. */
void implied_finish(struct implied *implied);
