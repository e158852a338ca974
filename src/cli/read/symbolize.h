/* What `record` borrows from `symbolize`. */
#pragma once
#include <stdint.h>

/* Names generated code from jitdumps, which some runtimes write out only as they exit. */
void name_from_finished_jitdumps(const char *recording_path, uint64_t max_bytes);
