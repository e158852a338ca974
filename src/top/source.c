#include "top/source.h"

#include <string.h>

#include "analysis/requests/traffic.h"
#include "base/clock.h"
#include "base/containers.h"
#include "render/text/caveats.h"

#define FIRST_INTERVAL_NS (50 * NS_PER_MS)
#define INTERVAL_NS (400 * NS_PER_MS) /* half of the time between a recorder's checkpoints */
#define REST_PER_READING 9	      /* so that reading takes at most a tenth of a CPU */
#define LONG_SILENCE_NS (3 * NS_PER_S)

static void drop_picture(struct source *source)
{
	if (source->traffic)
		traffic_deinit(source->traffic);
	free(source->traffic);
	picture_destroy(source->picture);
}

void source_deinit(struct source *source)
{
	drop_picture(source);
	error_destroy(source->trouble);
}

static bool may_have_changed(struct source *source)
{
	struct stat before = source->file, *now = &source->file;
	return stat(source->path, now) < 0 || !source->picture || source->trouble ||
	       source->picture->recording->in_progress || now->st_ino != before.st_ino ||
	       now->st_size != before.st_size ||
	       memcmp(&now->st_mtim, &before.st_mtim, sizeof before.st_mtim) != 0;
}

/* `result` stays NULL if there is nothing new. */
static struct error *read_picture(const struct source *source, struct picture **result)
{
	const struct filter *filter = source->filter;
	AUTO(recording_cleanup) struct recording *recording = NULL;
	/* Offsets count from the recording's start, which a tail may lack. */
	TRY(filter->from.base || filter->to.base
		    ? recording_open(source->path, &recording)
		    : recording_open_tail(source->path, filter->last_ns, &recording));
	const struct recording *old = source->picture ? source->picture->recording : NULL;
	if (recording->in_progress &&
	    (old ? old->in_progress && old->end_ns == recording->end_ns
		 : source->feed && recording->end_ns == recording->start_ns))
		return NULL;
	return picture_create(TAKE(recording), filter, result);
}

/* Takes over the picture. */
static struct error *take_picture(struct source *source, struct picture *picture)
{
	drop_picture(source);
	source->picture = picture;
	source->traffic = xcalloc(1, sizeof *source->traffic);
	return traffic_init(source->traffic, picture->profile);
}

bool source_refresh(struct source *source)
{
	uint64_t start_ns = monotonic_ns();
	if (start_ns < source->due_ns)
		return false;
	/* Asked first, so that an end is never told before its last data is read. */
	if (source->feed)
		feed_poll(source->feed);
	struct picture *picture = NULL;
	if (may_have_changed(source)) {
		error_destroy(source->trouble);
		source->trouble = read_picture(source, &picture);
	}
	if (picture)
		source->trouble = take_picture(source, picture);
	uint64_t now_ns = monotonic_ns();
	source->changed_ns = picture ? now_ns : source->changed_ns;
	source->silent_ns = now_ns - source->changed_ns;
	source->due_ns = now_ns + MAX(source->picture ? INTERVAL_NS : FIRST_INTERVAL_NS,
				      REST_PER_READING * (now_ns - start_ns));
	return picture;
}

struct source_status source_status(const struct source *source)
{
	if (!source->picture)
		return (struct source_status){ "attaching", NULL };
	const struct recording *recording = source->picture->recording;
	AUTO_ERROR struct error *failure = source->feed ? feed_failure(source->feed) : NULL;
	if (failure || source->trouble)
		return (struct source_status){ "failed",
					       xasprintf("No more updates: %s",
							 (failure ?: source->trouble)->message) };
	if (recording->in_progress && source->silent_ns > LONG_SILENCE_NS)
		return (struct source_status){
			"stalled", xasprintf("The recorder has added nothing for %.0f s.",
					     source->silent_ns / 1e9)
		};
	AUTO_FREE char *incomplete = describe_incomplete(recording);
	if (recording->damaged_bytes)
		return (struct source_status){ recording->in_progress ? "live" : "damaged",
					       xasprintf("The recording %s.", incomplete) };
	if (recording->in_progress)
		return (struct source_status){ "live", NULL };
	if (!recording->complete)
		return (struct source_status){
			"cut short", xstrdup("The recording has no end: its recorder died, or this "
					     "is a partial copy.")
		};
	if (source->feed && !source->picture->has_survivors)
		return (struct source_status){
			"exited", xstrdup("The target has exited. This is its last picture.")
		};
	return (struct source_status){ "finished", NULL };
}
