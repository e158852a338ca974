/* What the parts of a Perfetto trace share. Field numbers are those of protos/perfetto/trace. */
#pragma once
#include <stdio.h>

#include "analysis/profile/profile.h"
#include "render/exports/protobuf.h"
#include "render/exports/schedule.h"

enum packet_field {
	PACKET_FTRACE_EVENTS = 1,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_DEFAULTS = 59,
	PACKET_TRACK_DESCRIPTOR = 60,
	PACKET_PERF_SAMPLE = 66,
};

enum interned_field {
	INTERNED_FUNCTION_NAMES = 5,
	INTERNED_FRAMES = 6,
	INTERNED_CALLSTACKS = 7,
	INTERNED_BUILD_IDS = 16,
	INTERNED_MAPPING_PATHS = 17,
	INTERNED_MAPPINGS = 19,
	INTERNED_ARGUMENT_VALUES = 29,
};

struct trace {
	FILE *out;
	const struct profile *profile;
	struct schedule schedule;
	struct weighted_sample *samples;
	uint64_t sample_ns; /* what each on-CPU sample stands for */
	uint8_t *interned;  /* InternedData, which goes out with the next packet */
	bool has_begun;
};

/* Frees `*message` and leaves it NULL. */
void write_packet(struct trace *trace, uint64_t time_ns, enum packet_field field,
		  uint8_t **message);
void intern_text(struct trace *trace, enum interned_field field, uint64_t id, const char *text);

/* The names of processes and threads, and the slices and counters on their tracks. */
MUST_CHECK struct error *write_tracks(struct trace *trace);
