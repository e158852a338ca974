/*
 * The engines that need no privileges. Both poll /proc for states and for the stacks of blocked
 * threads. They differ in where on-CPU stacks come from: perf events, or stops if those
 * are asked for.
 */
#pragma once
#include "capture/engine.h"

extern const struct engine_type perf_engine_type, proc_engine_type;
