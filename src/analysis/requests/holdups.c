#include "analysis/requests/holdups.h"

#include "analysis/profile/waits.h"

#define MOST 0.75

/* Adds up time by a key, and keeps the leading key's longest part. */
struct tally {
	struct doing key;
	double ns;
	const struct request_part **parts; /* stb_ds array, the longest first */
};

typedef struct doing tally_key(const struct handlers *handlers, const struct request_part *part);

static int compare_tallies(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;
	return COMPARE(b->ns, a->ns) ?: COMPARE(a->parts[0], b->parts[0]);
}

/* The longest first. */
static struct tally *count_by(tally_key *key_of, const struct request_part *const *parts,
			      const struct handlers *handlers)
{
	struct tally *map = NULL, *list = NULL;
	array_each(part, parts) {
		struct doing key = key_of(handlers, *part);
		if (hmgeti(map, key) < 0)
			hmputs(map, (struct tally){ .key = key });
		struct tally *tally = hmgetp(map, key);
		tally->ns += (*part)->part.ns;
		arrput(tally->parts, *part);
	}
	map_each(tally, map)
		arrput(list, *tally);
	hmfree(map);
	array_sort(list, compare_tallies);
	return list;
}

static void tallies_cleanup(struct tally **tallies)
{
	array_each(tally, *tallies)
		arrfree(tally->parts);
	arrfree(*tallies);
}

/* Where a thread is when it loses its CPU is of no interest. */
static struct doing site_of(const struct handlers *handlers, const struct doing *doing)
{
	struct doing site = doing_group(handlers->profile, *doing, PARTS_BY_SITE);
	if (doing->state == STATE_RUNNABLE)
		return (struct doing){ .state = STATE_RUNNABLE };
	return (struct doing){
		.stack = site.stack, .state = site.state, .kind = site.kind, .gap = site.gap
	};
}

static struct doing by_site(const struct handlers *handlers, const struct request_part *part)
{
	return site_of(handlers, served_doing(part));
}

static struct doing by_handler(const struct handlers *handlers, const struct request_part *part)
{
	return (struct doing){ .stack = handler_of_stack(handlers, served_doing(part)->stack) };
}

static struct doing by_object(const struct handlers *handlers __attribute__((unused)),
			      const struct request_part *part)
{
	return (struct doing){ .object = served_doing(part)->object };
}

static struct doing by_waker(const struct handlers *handlers, const struct request_part *part)
{
	struct doing key = site_of(handlers, &part->part.key);
	key.thread = handlers->profile->dictionary->threads[part->part.key.thread].name;
	return part->wait.thread ? key : (struct doing){ 0 };
}

static struct doing by_cpu_holder(const struct handlers *handlers, const struct request_part *part)
{
	const struct doing *doing = served_doing(part);
	if (doing->state != STATE_RUNNABLE)
		return (struct doing){ 0 };
	return (struct doing){ .waker = { doing->waker.type,
					  .name = waker_name(handlers->profile->dictionary,
							     &doing->waker) } };
}

/* To be ready to read is to wait for a CPU like any other thread, and not for other work. */
static bool is_behind_work(const struct handlers *handlers, const struct request_part *part)
{
	return part->is_queued &&
	       (served_doing(part)->state != STATE_RUNNABLE || by_handler(handlers, part).stack);
}

static struct doing by_holdup(const struct handlers *handlers, const struct request_part *part)
{
	struct doing handler = by_handler(handlers, part);
	bool is_queued = is_behind_work(handlers, part), is_by_handler = is_queued && handler.stack;
	struct doing key = is_by_handler ? handler : by_site(handlers, part);
	key.thread = is_queued + 2 * part->is_parked + 4 * is_by_handler + 8 * part->is_unfollowed;
	key.object = part->peer;
	return key;
}

/* The longest part of the leading key, if that has more than a share of the time; or NULL. */
static const struct request_part *find_leader(tally_key *key_of, const struct tally *whole,
					      const struct handlers *handlers, double share)
{
	AUTO(tallies_cleanup) struct tally *tallies = count_by(key_of, whole->parts, handlers);
	return tallies[0].ns > share * whole->ns ? tallies[0].parts[0] : NULL;
}

/* Work that is spread over many small functions is known by the one that they are all under. */
static function_id find_innermost(const struct tally *whole, const struct profile *profile)
{
	const struct dictionary *dictionary = profile->dictionary;
	struct {
		call_id key;
		double value;
	} *sums = NULL;
	call_id innermost = 0;
	array_each(part, whole->parts) {
		for (stack_id id = served_doing(*part)->stack; id;
		     id = dictionary->stacks[id].callers) {
			frame_id frame = dictionary->stacks[id].leaf;
			call_id call = profile->tree.of_stacks[id];
			if (profile->sites.owners[frame] != OWNER_PROGRAM ||
			    dictionary->frames[frame].flags & FRAME_UNNAMED)
				continue;
			double ns = hmget(sums, call) + (*part)->part.ns;
			hmput(sums, call, ns);
			innermost = ns > MOST * whole->ns ? MAX(innermost, call) : innermost;
		}
	}
	hmfree(sums);
	return call_tree_get(&profile->tree, innermost).function;
}

static struct holdup sum_holdup(const struct tally *tally, const struct handlers *handlers)
{
	const struct request_part *site = find_leader(by_site, tally, handlers, -1);
	const struct request_part *handler = find_leader(by_handler, tally, handlers, MOST);
	const struct request_part *object = find_leader(by_object, tally, handlers, MOST);
	const struct request_part *waker = find_leader(by_waker, tally, handlers, 0.5);
	const struct request_part *holder = find_leader(by_cpu_holder, tally, handlers, 0.5);
	struct holdup holdup = {
		.ns = tally->ns,
		.is_queued = is_behind_work(handlers, site),
		.is_parked = site->is_parked,
		.is_unfollowed = site->is_unfollowed,
		.handler = handler ? by_handler(handlers, handler).stack : 0,
		.object = object ? served_doing(object)->object : 0,
		.innermost = find_innermost(tally, handlers->profile),
		.is_behind_client = waker && waker->awaits_client,
		.cpu_holder = holder && by_cpu_holder(handlers, holder).waker.type
				      ? served_doing(holder)->waker
				      : (struct waker){ 0 },
		.doing = *served_doing(site),
		.behind = waker && waker->wait.thread ? waker->part.key : (struct doing){ 0 },
	};
	array_each(part, tally->parts)
		holdup.estimated_ns += (*part)->part.estimated_ns;
	return holdup;
}

struct holdup *list_holdups(const struct request_part *path, const struct handlers *handlers)
{
	AUTO_ARRAY const struct request_part **parts = NULL;
	array_each(part, path)
		arrput(parts, part);
	AUTO(tallies_cleanup) struct tally *tallies = count_by(by_holdup, parts, handlers);
	struct holdup *holdups = NULL;
	array_each(tally, tallies)
		arrput(holdups, sum_holdup(tally, handlers));
	return holdups;
}
