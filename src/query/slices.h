/*
 * Turns a recording into slices of its threads' lives. This alone knows about thresholds,
 * checkpoints and loss. docs/report.md has the method.
 *
 * A thread's slices add up to its exact totals in each span and state, and to the time itself over
 * any part of its life. They depend on no range, so any set of ranges adds up to the whole.
 */
#pragma once
#include "query/slice.h"

/*
 * Reads the recording once, and holds only its latest few seconds. Slices come in no order.
 * `situations` is an stb_ds map that it adds to. The filter selects nothing here: it gives
 * min_wait_ns, and if it has no times the turns go unread, unless the sink wants them.
 */
MUST_CHECK struct error *slice_recording(struct recording *recording, const struct filter *filter,
					 struct situation_entry **situations,
					 struct slice_sink sink);
