#include "runtimes/task_census.h"

#include "base/containers.h"

#define MOST_KNOWN_TASKS (1 << 16)
/* Of a crowd, only about so many polls' worth are remembered, and always the same ones. */
#define KNOWN_POLLS 4

/* The tasks so far that look alike, and the last of them that was copied. */
struct alike {
	uint64_t key;
	size_t count, uncopied; /* of all, and of those since that copy */
	struct polled_task copied;
	uint8_t *bytes;
};

void task_census_deinit(struct task_census *census)
{
	hmfree(census->known);
}

static enum task_motion note_wait(struct task_census *census, uint64_t task, uint64_t wait,
				  double scale)
{
	if ((task * 0x9e3779b97f4a7c15 >> 32) * scale > KNOWN_POLLS * (double)UINT32_MAX)
		return MOTION_UNKNOWN;
	uint32_t now = census->polls;
	struct known_task *known = hmgetp_null(census->known, task);
	if (!known) {
		if (hmlen(census->known) < MOST_KNOWN_TASKS)
			hmputs(census->known, ((struct known_task){ task, wait, now, now }));
		return MOTION_UNKNOWN;
	}
	known->wait_poll = known->wait == wait ? known->wait_poll : now;
	known->wait = wait;
	return now - known->wait_poll > known->wait_poll - known->first_poll ? MOTION_STILL
									     : MOTION_MOVING;
}

static void hand_over(const struct census_poll *poll, struct alike *alike)
{
	if (!alike->bytes)
		return;
	alike->copied.stands_for = poll->scale * (1 + alike->uncopied);
	poll->visit(poll->context, &alike->copied);
	alike->uncopied = 0;
	arrfree(alike->bytes);
}

void task_census_take(struct task_census *census, const struct census_poll *poll)
{
	struct alike *groups = NULL;
	census->polls++;
	array_each(task, poll->tasks) {
		struct task_glance glance;
		if (!poll->type->glance_at_task(poll->memory, poll->plan, *task, &glance))
			continue;
		if (hmgeti(groups, glance.likeness) < 0)
			hmputs(groups, (struct alike){ .key = glance.likeness });
		struct alike *alike = hmgetp(groups, glance.likeness);
		struct polled_task next = { .motion = note_wait(census, *task, glance.wait,
								poll->scale),
					    .is_ready = glance.is_ready };
		AUTO_ARRAY uint8_t *bytes = NULL;
		bool is_due = !alike->bytes || (alike->uncopied + 2) * poll->detail > alike->count;
		alike->count++;
		if (!is_due || !poll->type->copy_task(poll->memory, poll->plan, *task, glance,
						      &bytes, &next.stack)) {
			alike->uncopied++;
			continue;
		}
		hand_over(poll, alike);
		alike->copied = next;
		alike->bytes = TAKE(bytes);
	}
	map_each(alike, groups)
		hand_over(poll, alike);
	hmfree(groups);
}
