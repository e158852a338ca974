/* All that `dwell why` finds out. */
#pragma once
#include "analysis/path/path_parts.h"
#include "analysis/path/prediction.h"

struct explanation {
	const struct profile *profile;
	struct timeline timeline;
	struct path path;   /* its subject is 0 if no thread matched; then nothing below is set */
	struct part *parts; /* stb_ds array */
	double passed_over_ns;

	const struct cut *cuts;
	bool has_prediction; /* there are cuts, and the path is traced */
	struct prediction prediction;
};

/*
 * The profile's filter chooses the thread and the range, and `part_filter` the parts. Everything is
 * borrowed, and the result must not be moved. Deinit even after a failure.
 */
MUST_CHECK struct error *explanation_init(struct explanation *explanation,
					  struct recording *recording,
					  const struct profile *profile,
					  const struct filter *part_filter, const struct cut *cuts);
void explanation_deinit(struct explanation *explanation);

/*
 * The links that took longest, at most `limit`, each followed by those that it waited for in the
 * order of time. An stb_ds array of their indexes, for the caller to free.
 */
uint32_t *list_chain(const struct path *path, size_t limit, uint64_t shortest_ns);

/* A path's links, with the short processes of one command under one waiter joined into one. */
struct joined_links {
	struct path path;    /* it has only links. A joined one has a main thread of theirs */
	uint32_t *processes; /* stb_ds array, by link: how many were joined */
};

/* Short ones took less than `short_ns`, or five times that if the command ran very often. */
void joined_links_init(struct joined_links *joined, const struct path *path,
		       const struct dictionary *dictionary, uint64_t short_ns);
void joined_links_deinit(struct joined_links *joined);
