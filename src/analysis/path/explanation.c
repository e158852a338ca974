#include "analysis/path/explanation.h"

#include "analysis/profile/processes.h"
#include "analysis/profile/ranking.h"

#define VERY_OFTEN 50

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

struct joining {
	const struct dictionary *dictionary;
	thread_id *main_threads; /* by process_id */
	/* stb_ds maps. The keys are a link, and a name or a process. */
	struct {
		struct link_key key;
		uint32_t value;
	} * commands, *counted;
};

static string_id command_of(const struct joining *joining, process_id process)
{
	return joining->dictionary->threads[joining->main_threads[process]].name;
}

static uint32_t find_link(struct joined_links *joined, struct link_key key, const struct link *link)
{
	if (hmgeti(joined->path.links, key) < 0) {
		uint32_t depth = link->depth ? joined->path.links[key.waiter].depth + 1 : 0;
		hmputs(joined->path.links,
		       ((struct link){ key, depth, .first_ns = link->first_ns }));
		arrput(joined->processes, 0);
	}
	return hmgeti(joined->path.links, key);
}

static uint32_t join_link(struct joining *joining, struct joined_links *joined, uint32_t waiter,
			  const struct link *link)
{
	process_id process = joining->dictionary->threads[link->key.thread].process;
	struct link_key command = { waiter, command_of(joining, process) };
	uint32_t index = hmget(joining->commands, command);
	if (!index) {
		index = find_link(
			joined, (struct link_key){ waiter, joining->main_threads[process] }, link);
		hmput(joining->commands, command, index);
	}
	struct link_key run = { index, process };
	joined->processes[index] += hmgeti(joining->counted, run) < 0;
	hmput(joining->counted, run, 1);
	return index;
}

void joined_links_init(struct joined_links *joined, const struct path *path,
		       const struct dictionary *dictionary, uint64_t short_ns)
{
	*joined = (struct joined_links){ 0 };
	AUTO_FREE thread_id *main_threads = find_main_threads(dictionary);
	AUTO_FREE uint32_t *runs = xcalloc(dictionary_size(dictionary, TABLE_STRING), sizeof *runs);
	struct joining joining = { dictionary, .main_threads = main_threads };
	for (process_id id = 1; id < dictionary_size(dictionary, TABLE_PROCESS); id++)
		runs[command_of(&joining, id)]++;

	/* By link: the joined link that it is in, and the one that its children go under. */
	AUTO_FREE struct {
		uint32_t own, childrens;
	} *places = xcalloc(hmlenu(path->links) + 1, sizeof *places);
	map_each(link, path->links) {
		typeof(*places) waiter = places[link->key.waiter],
				*place = &places[link - path->links];
		process_id process = dictionary->threads[link->key.thread].process;
		process_id parent =
			dictionary->threads[path->links[link->key.waiter].key.thread].process;
		string_id command = command_of(&joining, process);
		bool is_short = link->total_ns < (runs[command] >= VERY_OFTEN ? 5 : 1) * short_ns;
		uint64_t total_ns = link->total_ns;
		if (process == parent && link->depth && joined->processes[waiter.own]) {
			*place = waiter; /* another thread of a joined process */
			total_ns = 0;
		} else if (process != parent && link->key.thread == main_threads[process] &&
			   is_short) {
			place->own = join_link(&joining, joined, waiter.childrens, link);
			/* What a subshell runs, its script runs. */
			place->childrens = command == command_of(&joining, parent)
						   ? waiter.childrens
						   : place->own;
		} else {
			struct link_key key = { waiter.childrens, link->key.thread };
			place->own = place->childrens = find_link(joined, key, link);
		}
		struct link *sum = &joined->path.links[place->own];
		sum->own_ns += link->own_ns;
		sum->total_ns += place->own == place->childrens ? total_ns : link->own_ns;
		sum->first_ns = MIN(sum->first_ns, link->first_ns);
		sum->last_ns = MAX(sum->last_ns, link->last_ns);
	}
	hmfree(joining.commands);
	hmfree(joining.counted);
}

void joined_links_deinit(struct joined_links *joined)
{
	hmfree(joined->path.links);
	arrfree(joined->processes);
}
