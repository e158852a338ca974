#include "analysis/path/path.h"

/* Wakers followed at one instant. More than this is a cycle, which only a false recording has. */
#define MOST_HOPS 64
#define DEEPEST_LINK 32

/* A thread that is followed back as far as floor_ns. */
struct pursuit {
	thread_id thread;
	uint32_t link;
	uint64_t floor_ns;
	uint32_t within; /* as in its steps */
};

struct walk {
	struct path *path;
	uint64_t at_ns;		  /* only ever falls */
	struct pursuit *pursuits; /* a stack, with the subject at the bottom */
	int hops;		  /* since at_ns last fell */
	path_guide *guide;	  /* or NULL */
	void *context;
};

/* Threads that wait for each other in turn would make the tree as deep as the path is long. */
static uint32_t find_link(struct path *path, uint32_t waiter, thread_id thread)
{
	for (uint32_t at = waiter;; at = path->links[at].key.waiter) {
		if (path->links[at].key.thread == thread)
			return at;
		if (!at)
			break;
	}
	if (path->links[waiter].depth == DEEPEST_LINK)
		waiter = path->links[waiter].key.waiter;
	struct link link = { .key = { waiter, thread },
			     .depth = path->links[waiter].depth + 1,
			     .first_ns = UINT64_MAX };
	if (hmgeti(path->links, link.key) < 0)
		hmputs(path->links, link);
	return hmgeti(path->links, link.key);
}

static void take_step(struct walk *walk, const struct lane_slice *slice, uint64_t start_ns)
{
	struct path *path = walk->path;
	const struct pursuit *pursuit = &arrlast(walk->pursuits);
	struct step step = { start_ns, walk->at_ns, pursuit->thread,
			     slice - path->timeline->lanes[pursuit->thread].slices,
			     pursuit->within };
	arrput(path->steps, step);
	struct link *link = &path->links[pursuit->link];
	link->own_ns += step.end_ns - start_ns;
	link->first_ns = start_ns;
	link->last_ns = MAX(link->last_ns, step.end_ns);
	path->untraced_ns += slice->is_traced ? 0 : step.end_ns - start_ns;
	walk->at_ns = start_ns;
	walk->hops = 0;
}

/* Before a thread's birth, its parent is what it waited for. */
static void leave_lane(struct walk *walk)
{
	struct pursuit *pursuit = &arrlast(walk->pursuits);
	const struct lane *lane = &walk->path->timeline->lanes[pursuit->thread];
	if (lane->parent && walk->at_ns <= lane->start_ns && walk->hops++ < MOST_HOPS) {
		pursuit->thread = lane->parent;
		pursuit->link = find_link(walk->path, walk->path->links[pursuit->link].key.waiter,
					  lane->parent);
		return;
	}
	/* The trail ends, so the rest of the wait is on the path itself. */
	arrsetlen(walk->pursuits, arrlenu(walk->pursuits) - 1);
	walk->hops = MOST_HOPS;
}

static void walk_on(struct walk *walk)
{
	struct pursuit pursuit = arrlast(walk->pursuits);
	const struct lane *lanes = walk->path->timeline->lanes, *lane = &lanes[pursuit.thread];
	if (walk->at_ns <= pursuit.floor_ns) {
		arrsetlen(walk->pursuits, arrlenu(walk->pursuits) - 1);
		return;
	}
	if (walk->at_ns <= lane->start_ns || walk->at_ns > lane->end_ns) {
		leave_lane(walk);
		return;
	}
	const struct lane_slice *slice = lane_slice_at(lane, walk->at_ns - 1);
	uint64_t start_ns = MAX(slice->start_ns, pursuit.floor_ns);
	thread_id waker = walk->guide && slice->state == STATE_BLOCKED
				  ? walk->guide(walk->context, pursuit.thread, slice)
				  : slice->waker;
	if (!waker || walk->hops++ >= MOST_HOPS) {
		take_step(walk, slice, start_ns);
	} else if (lanes[waker].end_ns < walk->at_ns) {
		take_step(walk, slice, MAX(start_ns, lanes[waker].end_ns));
	} else {
		struct step wait = { start_ns, walk->at_ns, pursuit.thread, slice - lane->slices,
				     pursuit.within };
		arrput(walk->path->followed, wait);
		struct pursuit next = { waker, find_link(walk->path, pursuit.link, waker),
					MAX(slice->follow_ns, pursuit.floor_ns),
					arrlenu(walk->path->followed) };
		arrput(walk->pursuits, next);
	}
}

static void sum_links(struct path *path)
{
	for (size_t i = hmlenu(path->links); i-- > 0;) {
		struct link *link = &path->links[i], *waiter = &path->links[link->key.waiter];
		link->total_ns += link->own_ns;
		if (!i)
			break;
		waiter->total_ns += link->total_ns;
		waiter->first_ns = MIN(waiter->first_ns, link->first_ns);
		waiter->last_ns = MAX(waiter->last_ns, link->last_ns);
	}
}

void path_init_guided(struct path *path, const struct timeline *timeline, thread_id subject,
		      struct window window, path_guide *guide, void *context)
{
	const struct lane *lane = &timeline->lanes[subject];
	uint64_t from_ns = MAX(window.from_ns, lane->start_ns);
	uint64_t to_ns = MAX(MIN(window.to_ns, lane->end_ns), from_ns);
	*path = (struct path){ timeline, subject, .window = { from_ns, to_ns } };
	hmputs(path->links, ((struct link){ .key = { 0, subject }, .first_ns = from_ns }));

	struct walk walk = { .path = path, .at_ns = to_ns, .guide = guide, .context = context };
	arrput(walk.pursuits, ((struct pursuit){ .thread = subject, .floor_ns = from_ns }));
	while (arrlen(walk.pursuits))
		walk_on(&walk);
	arrfree(walk.pursuits);
	sum_links(path);
}

void path_init_within(struct path *path, const struct timeline *timeline, thread_id subject,
		      struct window window)
{
	path_init_guided(path, timeline, subject, window, NULL, NULL);
}

void path_init(struct path *path, const struct timeline *timeline, thread_id subject)
{
	path_init_within(path, timeline, subject, timeline->window);
}

void path_deinit(struct path *path)
{
	arrfree(path->followed);
	arrfree(path->steps);
	hmfree(path->links);
}
