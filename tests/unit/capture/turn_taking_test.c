/* Scripted connections, with times in milliseconds. */
#include "unit.h"

#include <stdio.h>
#include <string.h>

#include "base/containers.h"
#include "capture/bpf/request_protocol.h"
#include "capture/bpf/turn_taking.h"

#define MS UINT64_C(1000000)
#define STEP(sort, ms, ...)                                                                        \
	{                                                                                          \
		.type = STEP_##sort, .time_ns = (ms)*MS, .thread_key = 1, __VA_ARGS__              \
	}
#define READ(arrival, ms, size) STEP(READ, ms, .arrival_ns = (arrival)*MS, .bytes = (size))
#define SEND(ms, size) STEP(SEND, ms, .bytes = (size))
#define SEND_OVERTAKEN(ms) STEP(SEND, ms, .bytes = 100, .has_unread = true)
#define LOOK(ms) STEP(LOOK, ms)
#define CLOSE(ms) STEP(END, ms, .has_hung_up = true)

#define assert_finds(is_call, expected, ...)                                                       \
	do {                                                                                       \
		const struct step steps[] = { __VA_ARGS__ };                                       \
		assert_string_equal(play(is_call, steps, COUNT_OF(steps)), expected);              \
	} while (0)
#define assert_requests(...) assert_finds(false, __VA_ARGS__)
#define assert_calls(...) assert_finds(true, __VA_ARGS__)

/* "START-END" for each, with a letter for each flag. */
static const char *play(bool is_call, const struct step *steps, size_t count)
{
	static const char letters[] = " uoawrx";
	static char text[256];
	char *end = text;
	struct conversation talk = { .is_call = is_call };
	for (size_t i = 0; i < count; i++) {
		struct observed_request found;
		if (!take_step(&talk, &steps[i], &found))
			continue;
		end += sprintf(end, "%s%ju-%ju", end == text ? "" : " ", found.start_ns / MS,
			       found.end_ns / MS);
		for (size_t bit = 1; letters[bit]; bit++)
			if (found.flags >> bit & 1)
				*end++ = letters[bit];
	}
	*end = '\0';
	return text;
}

TEST(a_request_runs_from_its_first_arrival_to_its_last_send)
{
	assert_requests("1-9 20-22", READ(1, 3, 100), READ(4, 5, 100), SEND(6, 100), SEND(9, 100),
			READ(20, 21, 100), SEND(22, 100), CLOSE(30));
	assert_requests("3-6a", READ(0, 3, 100), SEND(6, 100), CLOSE(7));
	assert_requests("1-1000", READ(1, 2, 100), READ(0, 900, 100), SEND(1000, 100), CLOSE(1001));
}

TEST(a_call_runs_from_its_first_send_to_its_last_arrival)
{
	assert_calls("1-8 20-21", SEND(1, 100), SEND(2, 100), READ(5, 6, 100), READ(8, 9, 100),
		     READ(0, 15, 100), SEND(20, 100), READ(21, 22, 100), CLOSE(30));
}

TEST(a_sender_that_is_held_up_does_not_reach_into_the_next_request)
{
	assert_requests("1-5 5-11", READ(1, 2, 100), SEND(9, 100), READ(5, 10, 100), SEND(11, 100),
			CLOSE(12));
}

TEST(silence_ends_a_request_once)
{
	assert_requests("", READ(1, 2, 100), SEND(50, 100), LOOK(540));
	assert_requests("1-50", READ(1, 2, 100), SEND(50, 100), LOOK(560), LOOK(900), CLOSE(999));
}

TEST(a_keep_alive_that_expires_extends_nothing)
{
	assert_requests("1-3", READ(1, 2, 100), SEND(3, 100), LOOK(600), SEND(75000, 24),
			CLOSE(75000));
	assert_requests("1-3", READ(1, 2, 100), SEND(3, 100), SEND(75000, 31), CLOSE(75000));
	assert_requests("1-3", READ(1, 2, 100), SEND(3, 100), SEND(200, 24), READ(201, 202, 5),
			READ(0, 202, 19), CLOSE(900));
	assert_calls("1-2", SEND(1, 100), READ(2, 3, 100), READ(200, 201, 5), READ(0, 201, 19),
		     SEND(202, 24), CLOSE(203));
}

TEST(a_reply_may_end_with_as_many_bytes_as_an_alert)
{
	assert_requests("1-9 20-21", READ(1, 2, 100), SEND(3, 100), SEND(9, 24), READ(20, 20, 100),
			SEND(21, 24), CLOSE(22));
}

TEST(a_clients_farewell_is_no_request)
{
	assert_requests("1-3", READ(1, 2, 100), SEND(3, 100), READ(90, 91, 24), SEND(92, 24),
			CLOSE(93));
	assert_requests("1-3", READ(1, 2, 100), SEND(3, 100), READ(90, 91, 5), CLOSE(91));
}

TEST(a_client_that_times_out_leaves_a_lower_bound)
{
	assert_requests("1-3 10-300u", READ(1, 2, 8), SEND(3, 8), READ(10, 11, 8), CLOSE(300));
	assert_requests("1-2000u", READ(1, 2, 100), READ(2000, 2000, 24), CLOSE(2000));
	assert_requests("1-3000", READ(1, 2, 100), SEND_OVERTAKEN(3000), READ(2000, 3001, 24),
			CLOSE(3002));
}

TEST(a_long_poll_is_reported_while_open_and_at_its_end)
{
	assert_requests("1-600uo 1-30000", READ(1, 2, 100), LOOK(600), LOOK(800), SEND(30000, 100),
			CLOSE(30001));
}

TEST(a_push_never_extends_a_request)
{
	assert_requests("1-3 1-9000r", READ(1, 2, 100), SEND(3, 100), SEND(5000, 100),
			SEND(9000, 100), CLOSE(9001));
	assert_requests("10-12", SEND(1, 100), READ(10, 11, 100), SEND(12, 100), CLOSE(13));
	assert_calls("10-11", READ(1, 2, 100), SEND(10, 100), READ(11, 12, 100), CLOSE(13));
}

TEST(a_slow_download_does)
{
	assert_requests("1-4000", READ(1, 2, 100),
			STEP(SEND, 3, .bytes = 100, .is_backed_up = true),
			STEP(LOOK, 600, .is_backed_up = true), SEND(4000, 100), CLOSE(4001));
	assert_requests("1-600", READ(1, 2, 100), SEND(3, 100), SEND(600, 1 << 20), CLOSE(601));
}

TEST(pipelining_is_never_trusted_again)
{
	assert_requests("1-3x 4-5ax 10-12x", READ(1, 2, 100), SEND_OVERTAKEN(3), READ(0, 4, 100),
			SEND(5, 100), READ(10, 11, 100), SEND(12, 100), CLOSE(13));
	assert_calls("1-2x 4-6x", SEND(1, 100), READ(2, 3, 100), SEND_OVERTAKEN(4), READ(6, 7, 100),
		     CLOSE(8));
}

TEST(session_tickets_are_no_pipelining_but_a_second_overlap_is)
{
	assert_requests("1-3 4-7 6-9 10-12x 11-14x", READ(1, 2, 500), SEND(3, 900), READ(4, 5, 80),
			SEND_OVERTAKEN(7), READ(6, 8, 100), SEND(9, 100), READ(10, 10, 100),
			SEND_OVERTAKEN(12), READ(11, 13, 100), SEND(14, 100), CLOSE(15));
}

TEST(messages_that_want_no_answer_have_no_latency)
{
	assert_requests("1-1w 5000-5002", READ(1, 2, 100), READ(5000, 5001, 100), SEND(5002, 100),
			CLOSE(5003));
	assert_requests("1-900w", READ(1, 2, 100), READ(400, 400, 100), READ(800, 800, 100),
			CLOSE(900));
}

TEST(each_length_lies_in_its_bar)
{
	for (uint32_t bar = 0; bar < BAR_COUNT; bar++) {
		uint64_t low_ns = bar_low_ns(bar), width_ns = UINT64_C(1) << bar_width_shift(bar);
		assert_int_equal(bar_low_ns(bar + 1), low_ns + width_ns);
		assert_int_equal(bar_of(low_ns), bar);
		assert_int_equal(bar_of(low_ns + width_ns - 1), bar);
		assert_true(width_ns <= MAX(256, low_ns / 16));
	}
}

TEST(only_common_lengths_are_thinned)
{
	assert_int_equal(thinning_of(7), 1);
	assert_int_equal(thinning_of(8), 2);
	assert_int_equal(thinning_of(100000), 16384);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_request_runs_from_its_first_arrival_to_its_last_send),
		cmocka_unit_test(a_call_runs_from_its_first_send_to_its_last_arrival),
		cmocka_unit_test(a_sender_that_is_held_up_does_not_reach_into_the_next_request),
		cmocka_unit_test(silence_ends_a_request_once),
		cmocka_unit_test(a_keep_alive_that_expires_extends_nothing),
		cmocka_unit_test(a_reply_may_end_with_as_many_bytes_as_an_alert),
		cmocka_unit_test(a_clients_farewell_is_no_request),
		cmocka_unit_test(a_client_that_times_out_leaves_a_lower_bound),
		cmocka_unit_test(a_long_poll_is_reported_while_open_and_at_its_end),
		cmocka_unit_test(a_push_never_extends_a_request),
		cmocka_unit_test(a_slow_download_does),
		cmocka_unit_test(pipelining_is_never_trusted_again),
		cmocka_unit_test(session_tickets_are_no_pipelining_but_a_second_overlap_is),
		cmocka_unit_test(messages_that_want_no_answer_have_no_latency),
		cmocka_unit_test(each_length_lies_in_its_bar),
		cmocka_unit_test(only_common_lengths_are_thinned),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
