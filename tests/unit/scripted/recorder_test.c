/* What the recorder writes of what an engine tells it. */
#include "unit.h"

#include <string.h>

#include "base/containers.h"
#include "recording/recording.h"
#include "scripted/scripted.h"

#define MS(count) ((count)*NS_PER_MS)
#define SHOP "process 10 /bin/shop\nthread 10 shop\n"

struct played {
	struct recording *recording;
	struct event *events; /* stb_ds array */
};

static void played_deinit(struct played *played)
{
	recording_close(played->recording);
	arrfree(played->events);
}

static void keep(void *played, const struct event *event)
{
	arrput(((struct played *)played)->events, *event);
}

static struct played play(const char *script)
{
	char folder[] = "/tmp/dwell-scripted-XXXXXX";
	assert_non_null(mkdtemp(folder));
	AUTO_FREE char *path = xasprintf("%s/dwell.rec", folder);
	struct played played = { 0 };
	assert_ok(scripted_record(script, path));
	assert_ok(recording_open(path, &played.recording));
	assert_ok(recording_replay(played.recording, keep, &played));
	assert_int_equal(unlink(path) | rmdir(folder), 0);
	assert_true(played.recording->complete);
	return played;
}

static uint64_t accounted_ns(const struct played *played, enum thread_state state)
{
	uint64_t sum_ns = 0;
	array_each(event, played->events)
		sum_ns += event->type == EVENT_SPAN ? event->span.state_ns[state] : 0;
	return sum_ns;
}

static uint64_t sampled_ns(const struct played *played, enum thread_state state)
{
	uint64_t sum_ns = 0;
	array_each(event, played->events)
		if (event->type == EVENT_SAMPLE && event->sample.state == state)
			sum_ns += sample_weight_ns(&event->sample);
	return sum_ns;
}

static struct sample only_wait(const struct played *played)
{
	struct sample found = { 0 };
	array_each(event, played->events) {
		if (event->type == EVENT_SAMPLE && event->sample.state == STATE_BLOCKED) {
			assert_int_equal(found.thread, 0);
			found = event->sample;
		}
	}
	assert_int_not_equal(found.thread, 0);
	return found;
}

static const char *text(const struct played *played, string_id id)
{
	return dictionary_text(&played->recording->dictionary, id);
}

TEST(spans_and_samples_both_add_up_to_each_state)
{
	AUTO(played_deinit)
	struct played played = play(SHOP "repeat 100\n"
					 "run 7.5ms main;work\n"
					 "wait 21ms main;nap on=sleep by=timer\n"
					 "ready 2ms main;nap\n"
					 "end");
	const uint64_t expected_ns[] = {
		[STATE_RUNNING] = MS(750), [STATE_RUNNABLE] = MS(200), [STATE_BLOCKED] = MS(2100)
	};
	for (int each = 0; each < STATE_COUNT; each++) {
		assert_int_equal(accounted_ns(&played, each), expected_ns[each]);
		assert_int_equal(sampled_ns(&played, each), expected_ns[each]);
	}
	assert_int_equal(played.recording->end_ns - played.recording->start_ns, MS(3050));
}

TEST(a_wait_over_many_checkpoints_comes_once_with_its_waker)
{
	AUTO(played_deinit)
	struct played played = play(SHOP "wait 5s main;take on=lock:ledger by=11:keep;give\n"
					 "thread 11 keeper\n"
					 "run 6s keep");
	const struct dictionary *dictionary = &played.recording->dictionary;
	struct sample wait = only_wait(&played);
	assert_int_equal(wait.duration_ns, MS(5000));
	assert_int_equal(wait.flags, 0);
	assert_int_equal(wait.kind, KIND_LOCK);
	assert_string_equal(text(&played, wait.object), "ledger");
	assert_int_equal(dictionary->threads[wait.waker.thread].tid, 11);
	frame_id leaf = dictionary->stacks[wait.waker.stack].leaf;
	assert_string_equal(text(&played, dictionary->frames[leaf].function), "give");
}

TEST(a_wait_that_outlasts_the_recording_is_open_at_both_ends)
{
	AUTO(played_deinit)
	struct played played =
		play("recording attached=yes cut=2.5s\n" SHOP "wait 1h main on=poll");
	struct sample wait = only_wait(&played);
	assert_int_equal(wait.duration_ns, MS(2500));
	assert_int_equal(wait.flags, SAMPLE_OPEN | SAMPLE_BEGAN_EARLIER);
	assert_int_equal(accounted_ns(&played, STATE_BLOCKED), MS(2500));
}

TEST(a_wait_keeps_its_stack_when_the_chunk_that_it_began_in_is_dropped)
{
	AUTO(played_deinit)
	struct played played = play("recording keep=2s cut=15s\n" SHOP "wait 1h main on=disk:/log");
	assert_in_range(accounted_ns(&played, STATE_BLOCKED), MS(2000), MS(6000));
	assert_string_equal(text(&played, only_wait(&played).object), "/log");
}

TEST(each_kind_of_wait_is_told_from_what_the_kernel_shows)
{
	for (enum wait_kind kind = KIND_OTHER; kind <= KIND_STOPPED; kind++) {
		AUTO_FREE char *script =
			xasprintf(SHOP "wait 1ms main on=%s", wait_kind_name(kind));
		AUTO(played_deinit) struct played played = play(script);
		assert_int_equal(only_wait(&played).kind, kind);
	}
}

TEST(a_kernel_frame_overrules_the_system_call)
{
	AUTO(played_deinit)
	struct played played =
		play(SHOP "wait 1ms main;handle_mm_fault_[k];io_schedule_[k] on=pipe");
	assert_int_equal(only_wait(&played).kind, KIND_PAGE_FAULT);
}

TEST(of_an_outsider_only_pid_and_name_are_kept)
{
	AUTO(played_deinit) struct played played = play(SHOP "wait 1ms main on=pipe by=77:secret");
	struct sample wait = only_wait(&played);
	assert_int_equal(wait.waker.type, WAKER_OUTSIDER);
	assert_int_equal(wait.waker.pid, 77);
	assert_int_equal(wait.waker.stack, 0);
	assert_string_equal(text(&played, wait.object), "pipe with outsider");
}

TEST(turns_are_numbered_without_gaps_and_meet_end_to_end)
{
	AUTO(played_deinit)
	struct played played = play(SHOP "repeat 50\n"
					 "run 3ms main\n"
					 "wait 20ms main by=timer\n"
					 "ready 1ms main\n"
					 "end");
	uint64_t turns = 0;
	array_each(event, played.events) {
		if (event->type != EVENT_TURN)
			continue;
		assert_int_equal(event->turn.wait, turns);
		assert_int_equal(event->turn.start_ns, SCRIPTED_START_NS + turns * MS(24));
		assert_int_equal(event->turn.blocked_ns, turns++ ? MS(20) : 0);
	}
	assert_int_equal(turns, 51);
}

TEST(a_mistake_in_a_script_is_named_with_its_line)
{
	AUTO_ERROR struct error *error =
		scripted_record(SHOP "wait 1ms main bye=timer", "/dev/null");
	assert_string_equal(error->message, "line 3: 'bye=timer' has no place here");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spans_and_samples_both_add_up_to_each_state),
		cmocka_unit_test(a_wait_over_many_checkpoints_comes_once_with_its_waker),
		cmocka_unit_test(a_wait_that_outlasts_the_recording_is_open_at_both_ends),
		cmocka_unit_test(a_wait_keeps_its_stack_when_the_chunk_that_it_began_in_is_dropped),
		cmocka_unit_test(each_kind_of_wait_is_told_from_what_the_kernel_shows),
		cmocka_unit_test(a_kernel_frame_overrules_the_system_call),
		cmocka_unit_test(of_an_outsider_only_pid_and_name_are_kept),
		cmocka_unit_test(turns_are_numbered_without_gaps_and_meet_end_to_end),
		cmocka_unit_test(a_mistake_in_a_script_is_named_with_its_line),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
