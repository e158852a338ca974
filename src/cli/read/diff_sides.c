#include "cli/read/diff_sides.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/requests/selection.h"
#include "cli/messages.h"
#include "render/text/caveats.h"
#include "render/text/figures.h"

#define LIKE_LENGTHS 1.05

/* What a folder holds, as stb_ds arrays of names in natural order. */
struct listing {
	char **recordings, **cells;
	size_t failed;
};

static void listing_deinit(struct listing *listing)
{
	array_each(name, listing->recordings)
		free(*name);
	array_each(name, listing->cells)
		free(*name);
	arrfree(listing->recordings);
	arrfree(listing->cells);
}

static char *join_path(const char *folder, const char *name)
{
	return xasprintf("%s%s%s", folder, *folder && folder[strlen(folder) - 1] == '/' ? "" : "/",
			 name);
}

static bool is_folder(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static struct error *list_folder(const char *folder, struct listing *listing)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, NULL, versionsort);
	if (count < 0)
		return error_errno(errno, "cannot read %s", folder);
	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		AUTO_FREE char *path = join_path(folder, entry->d_name);
		if (is_folder(path) && strchr(entry->d_name, '='))
			arrput(listing->cells, xstrdup(entry->d_name));
		else if (fnmatch("*.failed.rec", entry->d_name, FNM_PERIOD) == 0)
			listing->failed++;
		else if (fnmatch("*.rec", entry->d_name, FNM_PERIOD | FNM_CASEFOLD) == 0)
			arrput(listing->recordings, xstrdup(entry->d_name));
	}
	return NULL;
}

/* One that was cut short would pass for a fast run, so among others it is left out. */
static struct error *add_run(const char *path, struct recording *recording, bool has_company,
			     const struct filter *filter, struct run **runs)
{
	AUTO_FREE char *incomplete = describe_incomplete(recording);
	if (incomplete)
		say("warning: %s %s%s", path, incomplete, has_company ? "\nIt is left out." : "");
	if (incomplete && has_company)
		return NULL;
	struct filter selected = *filter;
	TRY(select_requests(recording, &selected));
	AUTO_ARRAY struct interval *intervals __attribute__((unused)) = selected.intervals;
	AUTO(profile_cleanup) struct profile *profile = NULL;
	TRY(profile_create(recording, &selected, &profile));
	if (!profile->threads)
		say("warning: nothing in %s%s", path,
		    filter_is_set(filter) ? " matches the filter" : "");
	return run_init(arraddnptr(*runs, 1), path, profile);
}

/* Each member of a merged recording is a run, and so each host of a pulled one. */
static struct error *add_file(const char *path, bool has_company, const struct filter *filter,
			      struct run **runs)
{
	AUTO(recording_cleanup) struct recording *whole = NULL;
	TRY(recording_open_tail(path, filter->last_ns ?: UINT64_MAX, &whole));
	if (arrlen(whole->members) == 1)
		return add_run(path, whole, has_company, filter, runs);
	array_each(member, whole->members) {
		if (filter->hosts &&
		    !globs_match(filter->hosts, dictionary_text(&whole->dictionary, member->host)))
			continue;
		uint64_t end = member_end(whole, member - whole->members);
		AUTO(recording_cleanup) struct recording *recording = NULL;
		TRY(recording_open_member(path, member->offset, end, &recording));
		size_t before = arrlenu(*runs);
		TRY(add_run(path, recording, true, filter, runs));
		if (arrlenu(*runs) > before) {
			arrlast(*runs).offset = member->offset;
			arrlast(*runs).end = end;
		}
	}
	return *runs || has_company ? NULL
				    : error_new("%s has no complete run%s", path,
						filter->hosts ? " of that host" : "");
}

static struct error *load_side(const char *path, const struct filter *filter, struct run **runs)
{
	if (!is_folder(path))
		return add_file(path, false, filter, runs);
	AUTO(listing_deinit) struct listing listing = { 0 };
	TRY(list_folder(path, &listing));
	array_each(name, listing.recordings) {
		AUTO_FREE char *file = join_path(path, *name);
		TRY(add_file(file, true, filter, runs));
	}
	if (listing.failed)
		say("warning: %zu failed run%s of %s left out", listing.failed,
		    listing.failed == 1 ? "" : "s", path);
	return *runs ? NULL : error_new("%s has no complete recording, named *.rec", path);
}

/* The length of a pulled run is that of the range asked for, and every other figure grows with it.
 */
static void check_lengths(const struct diff *diff)
{
	double mean_ns[SIDE_COUNT] = { 0 };
	bool has_sums = false;
	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct run *runs = diff->comparison.runs[side];
		array_each(run, runs) {
			mean_ns[side] += run->elapsed_ns / arrlen(runs);
			has_sums |= run->has_sums;
		}
	}
	if (has_sums && MAX(mean_ns[BEFORE], mean_ns[AFTER]) >
				LIKE_LENGTHS * MIN(mean_ns[BEFORE], mean_ns[AFTER]))
		say("warning: %s covers %s a host, and %s %s, so their seconds differ for that "
		    "alone\n"
		    "Pull ranges of one length.",
		    diff->names[BEFORE], figure_time(mean_ns[BEFORE]).text, diff->names[AFTER],
		    figure_time(mean_ns[AFTER]).text);
}

static struct error *add_diff(char *const paths[SIDE_COUNT], const char *cell,
			      const struct filter *filter, struct diff **diffs)
{
	arrput(*diffs, (struct diff){ .cell = cell ? xstrdup(cell) : NULL });
	struct diff *diff = &arrlast(*diffs);
	for (int side = 0; side < SIDE_COUNT; side++) {
		diff->names[side] = cell ? join_path(paths[side], cell) : xstrdup(paths[side]);
		TRY(load_side(diff->names[side], filter, &diff->comparison.runs[side]));
	}
	check_lengths(diff);
	return NULL;
}

static bool has_cell(const struct listing *listing, const char *name)
{
	array_each(cell, listing->cells)
		if (strcmp(*cell, name) == 0)
			return true;
	return false;
}

static struct error *pair_cells(char *const paths[SIDE_COUNT],
				const struct listing *listings[SIDE_COUNT],
				const struct filter *filter, struct diff **diffs)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		if (!listings[side]->cells) {
			AUTO_FREE char *example =
				join_path(paths[!side], listings[!side]->cells[0]);
			return error_new(
				"%s is a sweep, and %s is not\nName one of its cells, such as %s.",
				paths[!side], paths[side], example);
		}
	}
	for (int side = 0; side < SIDE_COUNT; side++) {
		array_each(cell, listings[side]->cells) {
			if (!has_cell(listings[!side], *cell))
				say("warning: only %s has the cell %s", paths[side], *cell);
			else if (side == BEFORE)
				TRY(add_diff(paths, *cell, filter, diffs));
		}
	}
	return *diffs ? NULL
		      : error_new("the two sweeps have no cell in common\nName one cell of each.");
}

struct error *load_diffs(char *const paths[SIDE_COUNT], const struct filter *filter,
			 struct diff **result)
{
	AUTO(listing_deinit) struct listing before = { 0 }, after = { 0 };
	if (is_folder(paths[BEFORE]))
		TRY(list_folder(paths[BEFORE], &before));
	if (is_folder(paths[AFTER]))
		TRY(list_folder(paths[AFTER], &after));
	if (before.cells || after.cells)
		return pair_cells(paths, (const struct listing *[]){ &before, &after }, filter,
				  result);
	return add_diff(paths, NULL, filter, result);
}

void diffs_cleanup(struct diff **diffs)
{
	array_each(diff, *diffs) {
		free(diff->cell);
		free(diff->names[BEFORE]);
		free(diff->names[AFTER]);
		comparison_deinit(&diff->comparison);
	}
	arrfree(*diffs);
}
