/* The engine for root: exact totals from the scheduler's own hooks. See docs/architecture.md. */
#pragma once
#include "capture/engine.h"

extern const struct engine_type bpf_engine_type;
