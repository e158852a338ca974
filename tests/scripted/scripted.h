/* Exact recordings in milliseconds: the real recorder, fed by an engine that follows a script. */
#pragma once
#include "base/clock.h"

/* When each of them starts, on the monotonic clock. */
#define SCRIPTED_START_NS (1000 * NS_PER_S)

/* script.h has the language. */
MUST_CHECK struct error *scripted_record(const char *text, const char *path);
