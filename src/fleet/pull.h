/* Has the server add up a service's time, and writes that as a recording with a member for each
 * host. */
#pragma once
#include "fleet/selection.h"
#include "fleet/server.h"

/* Sums are kept apart for each `step_s`, or not at all if that is 0. Borrows the descriptor. */
MUST_CHECK struct error *pull_recording(const struct server *server,
					const struct selection *selection, uint32_t step_s, int fd);
