/* The conditions of a run, as text and as JSON. */
#pragma once
#include "recording/recording.h"
#include "render/table/table.h"

void render_conditions(const struct screen *screen, const struct recording *recording);
void put_conditions(struct table *document, const struct recording *recording);
