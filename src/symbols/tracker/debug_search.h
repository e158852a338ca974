/*
 * The places where a debug file may be. Only the worker can tell whether a file is the right one,
 * so it is offered one after another. The last resort is a download.
 */
#pragma once
#include "symbols/tracker/download.h"
#include "symbols/tracker/modules.h"

/* Start with zeros. */
struct debug_search {
	char **folders;	      /* searched like DEBUG_DIRECTORY */
	char **flat_files;    /* those directly in them */
	uint64_t patience_ns; /* how much longer downloads may take, all told */

	/* The search under way. */
	struct debug_place {
		char *path;
		bool in_target_root;
	} * places;
	size_t next;
	char *download_id; /* the build id, until a download has been tried */
	struct download download;
	uint64_t download_checked_ns;
};

void debug_search_deinit(struct debug_search *search);
MUST_CHECK struct error *debug_search_add_folder(struct debug_search *search, const char *folder);

/* `build_id` and `name` are untrusted, and may be "". */
void debug_search_begin(struct debug_search *search, const struct module *module,
			const char *build_id, const char *name);
/*
 * Gives the next ELF file, or -1 if there are no more or a download has begun. While
 * debug_search_is_waiting(), call it again. With `hurry` it waits no longer. An error is for the
 * user to know, and ends downloading.
 */
MUST_CHECK struct error *debug_search_next(struct debug_search *search, const struct root *root,
					   bool hurry, int *fd);

static inline bool debug_search_is_waiting(const struct debug_search *search)
{
	return search->download.pid;
}
