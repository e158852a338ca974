#include "top/picture.h"

#include "analysis/requests/selection.h"
#include "base/containers.h"

static void note_presence(void *context, const struct event *event)
{
	struct picture *picture = context;
	const struct sample *sample = &event->sample;
	if (event->type == EVENT_SPAN) {
		picture->presences[event->span.thread].is_known = true;
		picture->presences[event->span.thread].state = event->span.next_state;
	} else if (event->type == EVENT_SAMPLE && (sample->flags & SAMPLE_OPEN) &&
		   sample->start_ns + sample->duration_ns >= picture->recording->end_ns) {
		picture->presences[sample->thread].kind = sample->kind;
	}
}

struct error *picture_create(struct recording *recording, const struct filter *filter,
			     struct picture **result)
{
	size_t threads = dictionary_size(&recording->dictionary, TABLE_THREAD);
	struct picture *picture = xcalloc(1, sizeof *picture);
	picture->recording = recording;
	picture->presences = xcalloc(threads, sizeof *picture->presences);
	picture->filter = *filter;
	struct error *error = select_requests(recording, &picture->filter) ?: profile_create(recording, &picture->filter, &picture->profile)
				      ?: recording_replay(recording, note_presence, picture);
	if (error) {
		picture_destroy(picture);
		return error;
	}
	for (thread_id id = 0; id < threads; id++) {
		struct presence *presence = &picture->presences[id];
		picture->has_survivors |= presence->is_known && presence->state != STATE_GONE;
		presence->kind = presence->state == STATE_BLOCKED ? presence->kind : KIND_NONE;
		presence->is_known &= picture->profile->window.to_ns == recording->end_ns;
	}
	*result = picture;
	return NULL;
}

void picture_destroy(struct picture *picture)
{
	if (!picture)
		return;
	profile_destroy(picture->profile);
	recording_close(picture->recording);
	arrfree(picture->filter.intervals);
	free(picture->presences);
	free(picture);
}
