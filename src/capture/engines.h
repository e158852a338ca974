/* Chooses among the engines. To add one, give its struct engine_type a row in engines.c. */
#pragma once
#include "capture/engine.h"

/* "auto" takes the best engine that works. One that is asked for by name never falls back. */
MUST_CHECK struct error *engine_create(const char *name, const struct capture_options *options,
				       const struct capture_sink *sink, struct engine **result);
/* Fails unless engine_create() knows the name. */
MUST_CHECK struct error *engine_check_name(const char *name);
