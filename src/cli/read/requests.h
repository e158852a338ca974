/* What `dwell why` borrows from `dwell requests`. */
#pragma once
#include "cli/read/reading.h"

/* Opens the recording, and prints the path of the requests that the filter names. */
MUST_CHECK struct error *explain_selected_requests(struct reading *reading);
