/* The line that shows a recording's progress on a terminal. */
#pragma once
#include "recorder/recorder.h"

struct progress {
	bool is_live, is_drawn;
	uint64_t next_ns;
};

/* A command may write to the terminal at any moment, so beside one the line is not redrawn. */
void progress_init(struct progress *progress, bool wanted, bool beside_command, const char *path);
void progress_update(struct progress *progress, const struct recorder_status *status);
void progress_erase(struct progress *progress);
