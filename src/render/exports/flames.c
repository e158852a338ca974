#include "render/exports/flames.h"

#include <string.h>

#include "analysis/profile/rows.h"
#include "base/containers.h"

/* Returns the row's call in `tree`. A thread's name stands as a function. */
static call_id add_row(struct call_tree *tree, const struct profile *profile, const struct row *row)
{
	struct frame thread = { .function =
					profile->dictionary->threads[row->situation.thread].name };
	call_id call = call_tree_add(tree, 0, frame_function(&thread));
	AUTO_ARRAY function_id *functions = call_tree_list(&profile->tree, row->call);
	array_each(function, functions)
		call = call_tree_add(tree, call, *function);
	return call;
}

static void add_parts(struct flame *caller, const struct flame *callee)
{
	for (unsigned activity = 0; activity < ACTIVITY_COUNT; activity++) {
		caller->parts[activity] += callee->parts[activity];
		caller->estimated_parts[activity] += callee->estimated_parts[activity];
	}
}

static int compare_flames(const void *left, const void *right)
{
	const struct flame *a = left, *b = right;
	int order = COMPARE(a->caller, b->caller);
	order = order ?: strcmp(a->name, b->name);
	return order ?: COMPARE(a->id, b->id);
}

/* Siblings lie side by side from their caller's left edge, by name. */
static void place_flames(struct flame *flames, size_t calls)
{
	AUTO_FREE struct cursor {
		double start;
		uint32_t depth;
	} *cursors = xcalloc(calls, sizeof *cursors);
	qsort(flames + 1, arrlenu(flames) - 1, sizeof *flames, compare_flames);
	for (struct flame *flame = flames + 1; flame < flames + arrlen(flames); flame++) {
		struct cursor *caller = &cursors[flame->caller];
		flame->start = caller->start;
		flame->depth = caller->depth + 1;
		caller->start += flame->total;
		cursors[flame->id] = (struct cursor){ flame->start, flame->depth };
	}
}

struct flame *lay_out_flames(const struct profile *profile, double least)
{
	AUTO_ARRAY struct row *rows =
		profile_rows(profile, BY_THREAD_NAME | BY_WHOLE_STACK | BY_KIND);
	AUTO_FREE call_id *leaves = xcalloc(arrlenu(rows), sizeof *leaves);
	AUTO(call_tree_deinit) struct call_tree tree = { 0 };
	call_tree_add(&tree, 0, 0);
	array_each(row, rows)
		leaves[row - rows] = add_row(&tree, profile, row);

	size_t calls = call_tree_size(&tree);
	AUTO_FREE double *totals = xcalloc(calls, sizeof *totals);
	array_each(row, rows)
		totals[leaves[row - rows]] += times_total_ns(&row->times);
	for (call_id id = calls - 1; id; id--)
		totals[call_tree_get(&tree, id).caller] += totals[id];

	/* By call_id: its box, or that of the nearest caller that has one. */
	AUTO_FREE uint32_t *boxes = xcalloc(calls, sizeof *boxes);
	struct flame *flames = NULL;
	arrput(flames, ((struct flame){ .name = xstrdup("all"), .total = totals[0] }));
	for (call_id id = 1; id < calls; id++) {
		struct call call = call_tree_get(&tree, id);
		boxes[id] = totals[id] > least * totals[0] ? arrlenu(flames) : boxes[call.caller];
		if (boxes[id] == arrlenu(flames))
			arrput(flames, ((struct flame){ function_label(profile, call.function),
							call.function, id, call.caller,
							.total = totals[id] }));
	}
	array_each(row, rows) {
		struct flame *flame = &flames[boxes[leaves[row - rows]]];
		flame->parts[situation_activity(&row->situation)] += times_total_ns(&row->times);
		flame->estimated_parts[situation_activity(&row->situation)] +=
			row->times.estimated_ns;
	}
	for (size_t i = arrlenu(flames) - 1; i; i--)
		add_parts(&flames[boxes[flames[i].caller]], &flames[i]);
	place_flames(flames, calls);
	return flames;
}

void flames_cleanup(struct flame **flames)
{
	array_each(flame, *flames)
		free(flame->name);
	arrfree(*flames);
}
