#include "unit.h"

#include "recording/implied.h"

struct sums {
	uint64_t blocked_ns, waited_ns, waits;
};

#define CHUNK(time)                                                                                \
	{                                                                                          \
		.type = EVENT_CHUNK, .chunk.start_ns = (time)                                      \
	}
#define CHECKPOINT(time)                                                                           \
	{                                                                                          \
		.type = EVENT_CHECKPOINT, .checkpoint.time_ns = (time)                             \
	}
#define SPAN(start, running, blocked, next)                                                        \
	{                                                                                          \
		.type = EVENT_SPAN, .span = {                                                      \
			.thread = 1,                                                               \
			.start_ns = (start),                                                       \
			.next_state = (next),                                                      \
			.state_ns = { (running), 0, (blocked) }                                    \
		}                                                                                  \
	}
#define WAIT(start, duration, open)                                                                \
	{                                                                                          \
		.type = EVENT_SAMPLE, .sample = {                                                  \
			.thread = 1,                                                               \
			.state = STATE_BLOCKED,                                                    \
			.start_ns = (start),                                                       \
			.duration_ns = (duration),                                                 \
			.flags = (open)                                                            \
		}                                                                                  \
	}

static void add(void *context, const struct event *event)
{
	struct sums *sums = context;
	if (event->type == EVENT_SPAN)
		sums->blocked_ns += event->span.state_ns[STATE_BLOCKED];
	if (event->type == EVENT_SAMPLE) {
		sums->waited_ns += event->sample.duration_ns;
		sums->waits++;
	}
}

static void assert_one_wait(const struct event *events, size_t size, uint64_t blocked_ns,
			    uint64_t waited_ns)
{
	struct sums sums = { 0 };
	struct implied *implied = implied_create(2, add, &sums);
	for (size_t i = 0; i < size / sizeof *events; i++)
		implied_visit(implied, &events[i]);
	implied_finish(implied);
	assert_int_equal(sums.blocked_ns, blocked_ns);
	assert_int_equal(sums.waited_ns, waited_ns);
	assert_int_equal(sums.waits, 1);
}

TEST(an_open_wait_lasts_to_the_end_across_chunks)
{
	const struct event events[] = {
		CHUNK(100),
		SPAN(100, 10, 5, STATE_BLOCKED),
		WAIT(110, 5, SAMPLE_OPEN),
		CHECKPOINT(200),
		CHUNK(200),
		SPAN(200, 0, 0, STATE_BLOCKED),
		WAIT(110, 90, SAMPLE_OPEN),
		CHECKPOINT(900),
	};
	assert_one_wait(events, sizeof events, 790, 790);
}

TEST(its_end_supersedes_it)
{
	const struct event events[] = {
		CHUNK(100),
		SPAN(100, 10, 5, STATE_BLOCKED),
		WAIT(110, 5, SAMPLE_OPEN),
		CHECKPOINT(200),
		WAIT(110, 140, 0),
		SPAN(200, 30, 50, STATE_GONE),
		CHECKPOINT(900),
	};
	assert_one_wait(events, sizeof events, 140, 140);
}

TEST(if_its_end_is_lost_it_does_not_outlast_what_is_known)
{
	const struct event events[] = {
		CHUNK(100),	 SPAN(100, 10, 5, STATE_BLOCKED),  WAIT(110, 5, SAMPLE_OPEN),
		CHECKPOINT(200), SPAN(200, 30, 70, STATE_BLOCKED), CHECKPOINT(900),
	};
	assert_one_wait(events, sizeof events, 760, 90);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_open_wait_lasts_to_the_end_across_chunks),
		cmocka_unit_test(its_end_supersedes_it),
		cmocka_unit_test(if_its_end_is_lost_it_does_not_outlast_what_is_known),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
