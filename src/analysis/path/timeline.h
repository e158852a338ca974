/* What each thread was doing at each moment, from its turns on a CPU. */
#pragma once
#include "base/containers.h"
#include "query/query.h"

/* Of a slice that the recording has only totals and drawn samples for. */
#define STATE_UNKNOWN STATE_COUNT

/* A stretch of one state, up to the next slice or the lane's end. It is never empty. */
struct lane_slice {
	uint64_t start_ns;
	uint64_t follow_ns; /* with a waker: how far back that thread is what held this one up */
	thread_id waker;    /* the recorded thread that ended a traced, blocked slice; else 0 */
	uint32_t sighting;  /* of a wait: one more than its index in the lane, or 0 */
	uint32_t wait;	    /* the low bits of the switch count */
	uint16_t cpu;	    /* that it ran on, or was about to */
	uint8_t state;	    /* enum thread_state, or STATE_UNKNOWN */
	uint8_t waker_type : 4;
	bool is_traced : 1; /* it comes from turns, and not from what stands in for missing ones */
	bool is_preemption : 1;
	bool is_join : 1; /* ended by the exit of something that this thread had started */
};

struct sighting {
	struct sample sample;
	double spare_ns; /* the part of its weight that stands for slices without a sample */
};

/* One thread. Its slices cover start_ns to end_ns without a gap. */
struct lane {
	uint64_t start_ns, end_ns;
	thread_id parent; /* that forked it, if that is recorded */
	bool is_gone;
	struct lane_slice *slices; /* stb_ds arrays, in order of time */
	struct sighting *sightings;
};

struct timeline {
	const struct recording *recording;
	struct window window;
	struct lane *lanes; /* by thread_id */
	size_t lane_count;
};

/* The lanes are whole, whatever the window. Deinit even after a failure. */
MUST_CHECK struct error *timeline_init(struct timeline *timeline, struct recording *recording,
				       struct window window);
/* The same, and in that one reading a query that keeps its slices. Deinit both after a failure. */
MUST_CHECK struct error *timeline_init_with_query(struct timeline *timeline,
						  struct recording *recording, struct window window,
						  struct query *query, const struct filter *filter);
void timeline_deinit(struct timeline *timeline);

static inline uint64_t slice_end_ns(const struct lane *lane, const struct lane_slice *slice)
{
	return slice + 1 < lane->slices + arrlen(lane->slices) ? slice[1].start_ns : lane->end_ns;
}

static inline const struct sample *slice_sample(const struct lane *lane,
						const struct lane_slice *slice)
{
	return slice->sighting ? &lane->sightings[slice->sighting - 1].sample : NULL;
}

/* NULL outside the lane. */
struct lane_slice *lane_slice_at(const struct lane *lane, uint64_t time_ns);

/* Indexes of the sightings that start in a stretch of time. */
struct index_range {
	size_t first, end;
};
struct index_range lane_sightings_in(const struct lane *lane, uint64_t start_ns, uint64_t end_ns);

/*
 * What a sighting counts for in the mix that slices without a sample take. Where no sighting has
 * weight to spare, all count in full.
 */
static inline double sighting_mix_ns(const struct sighting *sighting, bool any_has_spare)
{
	return any_has_spare ? sighting->spare_ns : (double)sample_weight_ns(&sighting->sample);
}

struct profile;
/* That of a profile from profile_create_detailed(). */
const struct timeline *profile_timeline(const struct profile *profile);
