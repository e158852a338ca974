#include "fleet/pusher.h"

#include <string.h>

#include "base/clock.h"
#include "base/containers.h"

#define BUCKET_NS (BUCKET_SECONDS * NS_PER_S)
/* A wait that was brief at one checkpoint gets its stack by the next. */
#define SETTLING_NS NS_PER_S
#define SMALLEST_STEP_NS (100 * NS_PER_MS)

void pusher_deinit(struct pusher *pusher)
{
	sender_deinit(&pusher->sender);
	free(pusher->services);
	free(pusher->own_service);
}

/* The command's name, or that of the program, cgroup or container that was attached to. */
static char *name_service(const struct recording *recording)
{
	const struct dictionary *dictionary = &recording->dictionary;
	AUTO_ARRAY const char **title =
		dictionary_list_words(dictionary, recording->first_chunk.title);
	const char *name = !title	      ? ""
			   : *title[0] == '-' ? arrlast(title) + strspn(arrlast(title), "-")
					      : title[0];
	for (process_id id = dictionary_size(dictionary, TABLE_PROCESS);
	     title && strcmp(title[0], "-p") == 0 && --id;)
		if (dictionary->processes[id].flags & PROCESS_TARGET)
			name = dictionary_text(dictionary, dictionary->processes[id].executable);
	return xstrdup(*basename(name) ? basename(name) : "unnamed");
}

static struct error *spool_batch(void *context, enum batch_kind kind, const uint8_t *batch,
				 size_t size)
{
	return spool_add(&((struct sender *)context)->spool, kind, batch, size);
}

static struct error *send_batch(void *context, enum batch_kind kind, const uint8_t *batch,
				size_t size)
{
	TRY(spool_batch(context, kind, batch, size));
	sender_flush(context, UINT64_MAX);
	return NULL;
}

static struct error *push_range(struct pusher *pusher, struct recording *recording,
				const struct filter *range, batch_taker *take)
{
	AUTO(profile_cleanup) struct profile *profile = NULL;
	TRY(profile_create(recording, range, &profile));
	struct origin_labels labels = pusher->labels;
	AUTO_FREE char *own = name_service(recording), *before = pusher->services;
	labels.service = labels.service ?: pusher->own_service ?: own;
	pusher->services =
		xstrdup(!before || strcmp(before, labels.service) == 0 ? labels.service
								       : "several services");
	return make_batches(profile, &labels, take, &pusher->sender, &pusher->buckets);
}

struct error *push_file(struct pusher *pusher, const char *path)
{
	AUTO(recording_cleanup) struct recording *whole = NULL;
	TRY(recording_open(path, &whole));
	if (!recording_has(whole, HAS_SAMPLES))
		return error_new("%s was pulled from a server, and would count twice there", path);
	if (whole->damaged_bytes)
		return error_new("%s is damaged, and on the server that would not show", path);
	if (recording_realtime_ns(whole, whole->end_ns) / NS_PER_S > INT32_MAX * 2U)
		return error_new("%s has an impossible time of day", path);
	uint64_t start_ns = recording_realtime_ns(whole, whole->start_ns);
	pusher->oldest_ns = MIN(pusher->oldest_ns ?: start_ns, start_ns);
	for (size_t i = 0; i < arrlenu(whole->members); i++) {
		AUTO(recording_cleanup) struct recording *member = NULL;
		if (arrlen(whole->members) > 1)
			TRY(recording_open_member(path, whole->members[i].offset,
						  member_end(whole, i), &member));
		TRY(push_range(pusher, member ?: whole, &(struct filter){ 0 }, send_batch));
	}
	return NULL;
}

/*
 * Each chunk tells the time of day anew, so a step of the clock shows once the chunks before it are
 * dropped. One backwards is not followed, since new buckets would then replace older ones.
 */
static void follow_clock(struct pusher *pusher, struct recording *recording)
{
	int64_t boot_ns = recording->first_chunk.realtime_ns - recording->start_ns;
	if (!pusher->pushed_until_ns || boot_ns > pusher->boot_ns + (int64_t)SMALLEST_STEP_NS)
		pusher->boot_ns = boot_ns;
	recording->first_chunk.realtime_ns = pusher->boot_ns + recording->start_ns;
}

struct error *push_news(struct pusher *pusher, const char *path, bool is_last)
{
	uint64_t from_ns = pusher->pushed_until_ns, now_ns = monotonic_ns();
	AUTO(recording_cleanup) struct recording *recording = NULL;
	TRY(recording_open_tail(
		path, from_ns && from_ns < now_ns ? now_ns - from_ns + BUCKET_NS : UINT64_MAX,
		&recording));
	pusher->identity = pusher->identity ?: recording->first_chunk.identity;
	if (recording->first_chunk.identity != pusher->identity)
		return error_new("%s is now another recording, so nothing more is pushed", path);
	pusher->own_service = pusher->own_service ?: name_service(recording);
	follow_clock(pusher, recording);
	uint64_t start_ns = recording->start_ns, to_ns = recording->end_ns;
	if (!is_last) {
		uint64_t settled_ns = recording_realtime_ns(recording, to_ns) - SETTLING_NS;
		to_ns -= MIN(to_ns, SETTLING_NS + settled_ns % BUCKET_NS);
	}
	if (to_ns <= MAX(from_ns, start_ns))
		return NULL;
	struct filter range = {
		.from = { MOMENT_REALTIME, recording_realtime_ns(recording, from_ns) },
		.to = { MOMENT_REALTIME, recording_realtime_ns(recording, to_ns) }
	};
	TRY(push_range(pusher, recording, &range, spool_batch));
	pusher->missed_ns +=
		from_ns ? start_ns - MIN(start_ns, from_ns) : recording->first_chunk.earlier_ns;
	pusher->pushed_until_ns = to_ns;
	return NULL;
}
