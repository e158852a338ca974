/*
 * The engine of `dwell stacks`. It does not sample over time: in each of capture_options.rounds, it
 * takes one sample of every thread of one process. See base/round_flags.h.
 */
#pragma once
#include "capture/engine.h"

extern const struct engine_type round_engine_type;
