/* What the summary says, apart from its layout: the terminal and the page both show this. */
#pragma once
#include "analysis/profile/processes.h"
#include "analysis/profile/ranking.h"
#include "analysis/profile/waits.h"

#define SMALLEST_ROW 0.01
#define MOST_EVENT_SITES 5

struct room {
	size_t rows, wakers;
	bool has_rest; /* a row for all that is left */
	bool is_alone;
};

struct line {
	const struct row *row;
	struct waker_row waker;	  /* WAKER_UNKNOWN if none is to be named */
	char *ending, *meanwhile; /* "woken by bank", "which was sleeping in think"; or NULL */
};

/* A group, and what is said of it. The lists are stb_ds arrays. */
struct panel {
	const struct thread_group *group;
	char *name;
	bool is_of_runs; /* of one command, each short */
	struct room room;
	struct process_row *processes; /* longest first, if any are listed */
	size_t listed_processes;
	struct row *rows;	/* all of the group's time, with their shares */
	struct line *lines;	/* one for each of the first rows */
	size_t busy_rows;	/* the others are idle waits, which come last and have no lines */
	const struct row *idle; /* the longest of those, or NULL */
	double whole_ns, idle_ns;
};

struct findings {
	struct ranking ranking;
	struct panel *panels;		/* stb_ds array, in the order of the ranking's groups */
	struct thread_profile *telling; /* stb_ds array: the threads of the groups that tell */
	bool is_alone;			/* there is one such group */
};

enum findings_extent {
	FINDINGS_FOR_A_SCREEN,
	FINDINGS_OF_ALL, /* more lines, and a panel without lines for each group that does not tell
			  */
};

/* Deinit even after a failure. */
MUST_CHECK struct error *findings_init(struct findings *findings, const struct profile *profile,
				       enum findings_extent extent);
void findings_deinit(struct findings *findings);

/* "OBJECTS, under main", "in usleep", or nothing. The caller frees it. */
char *describe_aside(const struct profile *profile, const struct row *row, const char *objects);
