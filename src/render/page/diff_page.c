/* The bundles of the page are "bundle", with every cell's JSON, and "CELL-PART" for the rest. */
#include "render/page/diff_page.h"

#include "render/page/diff_stacks.h"
#include "render/page/document.h"
#include "render/page/view_parts.h"

/* Once the timelines take this much, further cells go without. */
#define TIMELINE_BYTES (8 << 20)

enum {
	PART_STACKS = SIDE_COUNT, /* after each side's timeline */
	PART_COUNT,
};

struct cell {
	uint8_t *parts[PART_COUNT]; /* packed bundles, or NULL */
};

static void cells_cleanup(struct cell **cells)
{
	array_each(cell, *cells)
		for (int part = 0; part < PART_COUNT; part++)
			arrfree(cell->parts[part]);
	arrfree(*cells);
}

/* Of an even number, the shorter of the two in the middle. */
static const struct run *median_run(const struct run *runs)
{
	array_each(run, runs) {
		ptrdiff_t shorter = 0;
		array_each(other, runs)
			shorter += (COMPARE(other->elapsed_ns, run->elapsed_ns) ?: other - run) < 0;
		if (shorter == (arrlen(runs) - 1) / 2)
			return run;
	}
	return runs;
}

/* `timeline` is NULL if none is wanted of this run. */
static struct error *add_run(struct diff_stacks *stacks, enum side side, const struct run *run,
			     const struct filter *filter, uint8_t **timeline)
{
	AUTO(recording_cleanup) struct recording *recording = NULL;
	if (run->end)
		TRY(recording_open_member(run->path, run->offset, run->end, &recording));
	else
		TRY(recording_open_tail(run->path, filter->last_ns ?: UINT64_MAX, &recording));
	AUTO(profile_cleanup) struct profile *profile = NULL;
	TRY(profile_create_detailed(recording, filter, &profile));
	diff_stacks_add(stacks, side, run, profile);
	if (!timeline)
		return NULL;
	AUTO(bundle_deinit) struct bundle bundle;
	bundle_init(&bundle);
	TRY(bundle_view(&bundle, profile));
	*timeline = bundle_pack(&bundle);
	return NULL;
}

static struct error *pack_cell(const struct comparison *comparison, const struct filter *filter,
			       bool has_timelines, struct cell *cell)
{
	AUTO(diff_stacks_deinit) struct diff_stacks stacks;
	diff_stacks_init(&stacks, comparison);
	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct run *shown = has_timelines ? median_run(comparison->runs[side]) : NULL;
		array_each(run, comparison->runs[side])
			TRY(add_run(&stacks, side, run, filter,
				    run == shown ? &cell->parts[side] : NULL));
	}
	AUTO(bundle_deinit) struct bundle bundle;
	bundle_init(&bundle);
	bundle_diff_stacks(&bundle, &stacks);
	cell->parts[PART_STACKS] = bundle_pack(&bundle);
	return NULL;
}

static bool has_findings(const struct comparison *comparison)
{
	array_each(change, comparison->changes)
		if (change_stands_out(change))
			return true;
	return false;
}

/* The cells in which something changed have the first claim to timelines. */
static struct error *pack_cells(const struct diff *diffs, const struct filter *filter,
				struct cell **cells)
{
	size_t bytes = 0;
	for (size_t i = 0; i < arrlenu(diffs); i++)
		arrput(*cells, (struct cell){ 0 });
	for (int pass = 0; pass < 2; pass++) {
		array_each(diff, diffs) {
			struct cell *cell = &(*cells)[diff - diffs];
			if (has_findings(&diff->comparison) == pass)
				continue;
			TRY(pack_cell(&diff->comparison, filter, bytes < TIMELINE_BYTES, cell));
			bytes += arrlenu(cell->parts[BEFORE]) + arrlenu(cell->parts[AFTER]);
		}
	}
	return NULL;
}

static json_t *describe_cell(const struct diff *diff, const struct cell *cell)
{
	json_t *object = json_diff(diff), *shown = json_array(), *recorded = json_array();
	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct run *runs = diff->comparison.runs[side];
		if (cell->parts[side])
			json_array_append_new(shown, json_integer(median_run(runs) - runs));
		json_array_append_new(recorded, json_boolean(runs->conditions));
	}
	json_object_set_new(object, "shownRuns", shown);
	json_object_set_new(object, "hasConditions", recorded);
	return object;
}

struct error *render_diff_page(FILE *out, const struct diff *diffs, const struct filter *filter)
{
	AUTO(cells_cleanup) struct cell *cells = NULL;
	TRY(pack_cells(diffs, filter, &cells));
	AUTO(bundle_deinit) struct bundle bundle;
	bundle_init(&bundle);
	json_t *described = json_array();
	array_each(cell, cells)
		json_array_append_new(described, describe_cell(&diffs[cell - cells], cell));
	bundle_set(&bundle, "diffs", described);
	render_document(out, "diff/page.js", &bundle);
	array_each(cell, cells) {
		for (int part = 0; part < PART_COUNT; part++) {
			AUTO_FREE char *id = xasprintf("%td-%d", cell - cells, part);
			if (cell->parts[part])
				append_to_document(out, id, cell->parts[part]);
		}
	}
	return NULL;
}
