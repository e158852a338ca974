/* Node, which is known by the V8 in it. */
#pragma once
#include "runtimes/runtime.h"

extern const struct runtime_type node_runtime;

/* Of runtime_plan.roots. */
enum {
	NODE_COLLECTOR,
	NODE_BYTECODE_SIZES,
};

void node_expand(struct runtime_session *session, const struct reached_frame *frame);
enum runtime_step node_step(struct runtime_session *session, const struct reached_frame *frame);
bool node_is_planted(struct runtime_session *session, uint64_t pc);
void node_end_session(struct runtime_session *session);
