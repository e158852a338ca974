/*
 * Slices the spans that slices.c has gathered. Long waits stay where they were, and the other
 * samples go in order between them.
 */
#pragma once
#include "base/clock.h"
#include "query/slice.h"

/* How many thresholds' worth of time can go by without a sample: once in 3,000 tries. */
#define LONGEST_DROUGHT 8
/* A polled wait of this length was seen again and again, so its place is known. */
#define LONG_WAIT_NS (10 * NS_PER_MS)
#define RECENT_BITS 12

/* Time that has no sample of its own. */
struct silence {
	struct slice slice;
	struct window *places; /* stb_ds array: where the timeline puts it; or NULL */
};

/* A sample that stands for the time near it which chance left without one. */
struct stand_in {
	struct slice sample;	 /* with no thread until there is one */
	double threshold_ns;	 /* the highest seen */
	double credit_ns;	 /* how much more it may stand for */
	struct silence *waiting; /* stb_ds array: the time before the first sample */
};

/* What is held of a thread until it has been sliced. */
struct life {
	thread_id thread;
	struct span *spans;	      /* stb_ds arrays */
	struct slice *placed, *drawn; /* samples whose place is known, and the others */
	struct slice wait;	      /* the latest placed one, which the next span may extend */
	struct stand_in stand_ins[STATE_COUNT];
	uint64_t born_ns, runnable_ns;
};

struct slicer {
	const struct dictionary *dictionary;
	const struct filter *filter;
	struct slice_sink sink;
	struct situation_entry **situations;
	uint32_t recent[1 << RECENT_BITS]; /* indexes of those, by a hash cheaper than the map's */
	struct life **lives;		   /* by thread_id, or NULL */
	struct life **living;		   /* stb_ds array of the same */
	uint64_t settling_ns;		   /* by then, a span's samples have all been read */
	struct program *programs;	   /* stb_ds map */
	struct turn **turns; /* stb_ds arrays, by thread_id: those that spans still need */
	struct window recorded;
	struct slice *waits; /* stb_ds arrays, of the span at hand */
	struct hole *holes;
};

/* One with no time and no sample. */
struct slice blank_slice(struct slicer *slicer, struct situation situation);
void emit_slice(struct slicer *slicer, const struct slice *slice);

/* Emits it with the stand-in's sample, or as it is; now or later. Takes its places. */
void stand_in_explain(struct slicer *slicer, struct stand_in *stand_in,
		      const struct silence *unsampled);
void stand_in_renew(struct slicer *slicer, struct stand_in *stand_in, const struct slice *sample);
/* Emits the first `count` of the waiting slices as they are: unsampled. */
void stand_in_give_up(struct slicer *slicer, struct stand_in *stand_in, size_t count);

/* Slices the first `count` spans, and lets go of them and their samples. */
void slice_spans(struct slicer *slicer, struct life *life, size_t count);
