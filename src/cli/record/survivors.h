/* What `record` says of processes that outlive the command, and of a recording that goes on. */
#pragma once
#include "recorder/recorder.h"

/* Names them, and gives the command that records them. Takes an stb_ds array, maybe empty. */
void announce_left_behind(const struct survivor *survivors);
/* Says that the recording goes on, and how to read and end it. */
void announce_following(const struct survivor *survivors, const char *path, bool is_detached);
