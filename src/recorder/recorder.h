/* Joins an engine, the symbolizer and the writer. The caller runs the loop. */
#pragma once
#include "recorder/options.h"
#include "recording/events.h"

struct recorder_status {
	uint64_t start_ns;
	size_t threads, processes; /* watched now */
	uint64_t samples, lost_samples, file_bytes;
};

struct recorder;

/* Does all that may be slow or refused, and writes nothing. Borrows the options. */
MUST_CHECK struct error *recorder_create(const struct recorder_options *options,
					 struct recorder **result);
/* Unloads everything. Accepts NULL. */
void recorder_destroy(struct recorder *recorder);

MUST_CHECK struct error *recorder_start(struct recorder *recorder);
/* Records for a moment: at most until `fd` is readable, or until the deadline. */
MUST_CHECK struct error *recorder_step(struct recorder *recorder, int fd, uint64_t deadline_ns);
/* Brings the file, and what is known of the living, up to now. */
MUST_CHECK struct error *recorder_catch_up(struct recorder *recorder);
/* Ends the recording now, and returns when the file is complete. */
MUST_CHECK struct error *recorder_finish(struct recorder *recorder, const struct closing *closing);

struct recorder_status recorder_status(const struct recorder *recorder);

struct survivor {
	pid_t pid;
	char name[16];
	uint64_t start_ns;
};

/* The processes that are watched now, as an stb_ds array for the caller to free. */
struct survivor *recorder_living(const struct recorder *recorder);
/* After recorder_finish(): an stb_ds array, which stays the recorder's, of processes still alive.
 */
const struct survivor *recorder_survivors(const struct recorder *recorder);

/* Whether some generated code has no name yet, and belongs to a process that writes a jitdump. */
bool recorder_awaits_jitdumps(const struct recorder *recorder);
