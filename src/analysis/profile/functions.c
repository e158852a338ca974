#include "analysis/profile/functions.h"

#include "base/containers.h"

static int compare_functions(const void *left, const void *right)
{
	const struct function_row *a = left, *b = right;
	int order = COMPARE(times_total_ns(&b->times), times_total_ns(&a->times));
	return order ? order : COMPARE(a->function, b->function);
}

/* A row for every function_id. */
static struct function_row *open_table(const struct profile *profile)
{
	return xcalloc(function_count(profile->dictionary), sizeof(struct function_row));
}

static struct function_row *close_table(const struct profile *profile, struct function_row *table)
{
	const struct dictionary *dictionary = profile->dictionary;
	for (frame_id id = dictionary_size(dictionary, TABLE_FRAME); id-- > 1;)
		table[frame_function(&dictionary->frames[id])].frame = id;
	struct function_row *rows = NULL;
	for (function_id id = 0, end = function_count(dictionary); id < end; id++) {
		table[id].function = id;
		if (times_total_ns(&table[id].times) > 0)
			arrput(rows, table[id]);
	}
	free(table);
	array_sort(rows, compare_functions);
	return rows;
}

struct node {
	struct times times;
	call_id first_callee, next;
};

static struct node *weigh_tree(const struct profile *profile)
{
	size_t calls = call_tree_size(&profile->tree);
	struct node *nodes = xcalloc(calls, sizeof *nodes);
	array_each(share, profile->shares)
		times_add_share(&nodes[share->call].times, share);
	for (call_id id = calls; id-- > 1;) {
		struct node *caller = &nodes[call_tree_get(&profile->tree, id).caller];
		times_add(&caller->times, &nodes[id].times);
		nodes[id].next = caller->first_callee;
		caller->first_callee = id;
	}
	return nodes;
}

struct function_row *profile_functions(const struct profile *profile)
{
	struct function_row *table = open_table(profile);
	AUTO_FREE struct node *nodes = weigh_tree(profile);
	AUTO_FREE uint32_t *depths = xcalloc(function_count(profile->dictionary), sizeof *depths);

	/* Depth first, so that only a function's outermost call on each path counts. */
	for (call_id id = nodes[0].first_callee; id;) {
		function_id function = call_tree_get(&profile->tree, id).function;
		if (!depths[function]++)
			times_add(&table[function].times, &nodes[id].times);
		call_id next = nodes[id].first_callee;
		for (; !next && id; id = call_tree_get(&profile->tree, id).caller) {
			depths[call_tree_get(&profile->tree, id).function]--;
			next = nodes[id].next;
		}
		id = next;
	}
	array_each(share, profile->shares)
		table[call_tree_get(&profile->tree, share->self_call).function].self_ns +=
			share->ns;
	return close_table(profile, table);
}

struct neighbours {
	bool in_focus; /* somewhere on the path */
	function_id caller, callee;
};

static struct neighbours *find_neighbours(const struct profile *profile)
{
	size_t calls = call_tree_size(&profile->tree);
	struct neighbours *all = xcalloc(calls, sizeof *all);
	for (call_id id = 1; id < calls; id++) {
		struct call call = call_tree_get(&profile->tree, id);
		struct neighbours *these = &all[id];
		*these = all[call.caller];
		if (profile->in_focus[call.function]) {
			if (!these->in_focus)
				these->caller = call_tree_get(&profile->tree, call.caller).function;
			these->in_focus = true;
			these->callee = 0;
		} else if (these->in_focus && !these->callee) {
			these->callee = call.function;
		}
	}
	return all;
}

struct function_row *profile_callers(const struct profile *profile)
{
	struct function_row *table = open_table(profile);
	AUTO_FREE struct neighbours *neighbours = find_neighbours(profile);
	array_each(share, profile->shares)
		times_add_share(&table[neighbours[share->call].caller].times, share);
	return close_table(profile, table);
}

struct function_row *profile_callees(const struct profile *profile)
{
	struct function_row *table = open_table(profile);
	AUTO_FREE struct neighbours *neighbours = find_neighbours(profile);
	array_each(share, profile->shares) {
		call_id call =
			neighbours[share->self_call].in_focus ? share->self_call : share->call;
		times_add_share(&table[neighbours[call].callee].times, share);
	}
	return close_table(profile, table);
}

static int compare_self(const void *left, const void *right)
{
	const struct function_row *a = *(void *const *)left, *b = *(void *const *)right;
	int order = COMPARE(b->self_ns, a->self_ns);
	return order ? order : COMPARE(a, b);
}

size_t keep_telling_functions(const struct profile *profile, struct function_row *rows,
			      size_t limit)
{
	AUTO_ARRAY struct function_row **by_total = NULL;
	AUTO_ARRAY struct function_row **by_self = NULL;
	array_each(row, rows) {
		if (profile->sites.owners[row->frame] >= OWNER_HELPER ||
		    row->self_ns > times_total_ns(&row->times) / 100) {
			arrput(by_total, row);
			arrput(by_self, row);
		}
	}
	array_sort(by_self, compare_self);
	AUTO_FREE bool *chosen = xcalloc(arrlenu(rows) + 1, sizeof *chosen);
	for (size_t turn = 0; turn < 2 * arrlenu(by_total) && limit; turn++) {
		bool *is_chosen = &chosen[(turn % 2 ? by_self : by_total)[turn / 2] - rows];
		limit -= !*is_chosen;
		*is_chosen = true;
	}
	size_t kept = 0;
	array_each(row, rows)
		if (chosen[row - rows])
			rows[kept++] = *row;
	if (rows)
		arrdeln(rows, kept, arrlenu(rows) - kept);
	return arrlenu(by_total);
}
