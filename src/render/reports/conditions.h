/* The conditions of a run, as text and as JSON. */
#pragma once
#include <jansson.h>

#include "recording/recording.h"
#include "render/text/screen.h"

void render_conditions(const struct screen *screen, const struct recording *recording);
/* A new reference. */
json_t *json_conditions(const struct recording *recording);
