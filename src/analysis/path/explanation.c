#include "analysis/path/explanation.h"

#include "analysis/profile/ranking.h"

struct error *explanation_init(struct explanation *explanation, struct recording *recording,
			       const struct profile *profile, const struct filter *part_filter,
			       const struct cut *cuts)
{
	*explanation = (struct explanation){ .profile = profile, .cuts = cuts };
	AUTO(query_deinit) struct query query;
	TRY(timeline_init_with_query(&explanation->timeline, recording, profile->window, &query,
				     part_filter));
	thread_id subject = choose_subject(profile, profile->filter);
	if (!subject)
		return NULL;
	path_init(&explanation->path, &explanation->timeline, subject);
	AUTO(slice_index_deinit) struct slice_index index;
	slice_index_init(&index, &query);
	explanation->parts = find_parts(&explanation->path, &index);
	array_each(part, explanation->parts)
		explanation->passed_over_ns += part->passed_over_ns;
	explanation->has_prediction = cuts && path_is_traced(&explanation->path);
	if (explanation->has_prediction)
		explanation->prediction = predict(&explanation->path, cuts);
	return NULL;
}

void explanation_deinit(struct explanation *explanation)
{
	arrfree(explanation->parts);
	path_deinit(&explanation->path);
	timeline_deinit(&explanation->timeline);
}

/* A waiter never took less than what it waited for, so it is always kept first. */
static int compare_lengths(const void *left, const void *right)
{
	const struct link *a = *(struct link *const *)left, *b = *(struct link *const *)right;
	return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns) : COMPARE(a, b);
}

static int compare_starts_falling(const void *left, const void *right)
{
	const struct link *a = *(struct link *const *)left, *b = *(struct link *const *)right;
	return COMPARE(b->first_ns, a->first_ns);
}

uint32_t *list_chain(const struct path *path, size_t limit, uint64_t shortest_ns)
{
	AUTO_ARRAY const struct link **kept = NULL;
	map_each(link, path->links)
		if (link->depth && link->total_ns >= MAX(shortest_ns, 1))
			arrput(kept, link);
	array_sort(kept, compare_lengths);
	if (arrlenu(kept) >= limit)
		arrsetlen(kept, limit - 1);
	array_sort(kept, compare_starts_falling);

	AUTO_FREE struct {
		uint32_t first_child, next_sibling;
	} *nodes = xcalloc(hmlenu(path->links), sizeof *nodes);
	array_each(link, kept) {
		uint32_t index = *link - path->links, waiter = (*link)->key.waiter;
		nodes[index].next_sibling = nodes[waiter].first_child;
		nodes[waiter].first_child = index;
	}
	uint32_t *order = NULL, at = 0;
	do {
		arrput(order, at);
		uint32_t next = nodes[at].first_child;
		for (; !next && at; at = path->links[at].key.waiter)
			next = nodes[at].next_sibling;
		at = next;
	} while (at);
	return order;
}
