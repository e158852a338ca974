#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "scratch.h"
#include "symbols/channel.h"
#include "symbols/protocol.h"

HARNESS_TEST(the_worker_has_no_privileges)
{
	ask(h, getpid(), capture_stack());
	AUTO_FREE char *path = xasprintf("/proc/%d/status", worker_pid());
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	char status[8192] = "";
	assert_true(read(fd, status, sizeof status - 1) > 0);
	assert_null(strstr(status, "\nUid:\t0"));
	assert_contains(status, "\nCapPrm:\t0000000000000000\n");
	assert_contains(status, "\nNoNewPrivs:\t1\n");

	struct stat owner; /* is root for a process that is not dumpable */
	assert_int_equal(fstat(fd, &owner), 0);
	assert_int_equal(owner.st_uid, 0);
}

HARNESS_TEST(every_stack_is_answered_in_order_across_a_kill)
{
	enum {
		STACKS = 2000
	};
	struct stack_copy stacks[] = { capture_stack(), stack_at(0) };
	for (int i = 0; i < STACKS; i++)
		assert_true(symbolizer_submit(h->symbolizer, getpid(), &stacks[i % 2]));
	free_stack(&stacks[0]);
	kill(worker_pid(), SIGSTOP);
	symbolizer_pump(h->symbolizer);
	kill(worker_pid(), SIGKILL);
	drain(h);
	assert_int_equal(arrlen(h->answers), STACKS);
	for (int i = 0; i < STACKS; i++)
		assert_int_equal(h->answers[i].end, i % 2 ? STACK_NO_BINARY : STACK_WHOLE);
	assert_contains(h->notes, "restarted");
}

HARNESS_TEST(a_file_that_crashes_the_worker_costs_only_its_own_names)
{
	const char *path = copy_program(scratch_path());
	map_file(h, getpid(), path, MAPPED_AT);
	ask(h, getpid(), capture_stack());
	assert_int_equal(truncate(path, 0), 0); /* reading its mapping now raises SIGBUS */

	assert_int_equal(ask(h, getpid(), stack_in_copy()).end, STACK_NO_BINARY);
	assert_contains(h->notes, path);
	assert_int_equal(ask(h, getpid(), capture_stack()).end, STACK_WHOLE);
}

/* Most of the damage goes to the headers at either end, where it matters most. */
static void damage(const char *path, unsigned *seed)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY);
	off_t size = lseek(fd, 0, SEEK_END);
	for (int i = 0; i < 300; i++) {
		off_t at = rand_r(seed) % (i < 20 ? 2048 : size);
		uint8_t byte = rand_r(seed);
		assert_int_equal(pwrite(fd, &byte, 1, i % 2 ? at : size - 1 - at), 1);
	}
}

HARNESS_TEST(corrupt_files_are_survived)
{
	for (unsigned round = 0, seed = 1; round < 40; round++) {
		const char *path = copy_program(scratch_path());
		damage(path, &seed);
		map_file(h, NO_PROCESS, path, MAPPED_AT);
		ask(h, NO_PROCESS, stack_in_copy());
	}
	assert_int_equal(ask(h, getpid(), capture_stack()).end, STACK_WHOLE);
	assert_int_equal(arrlen(h->answers), 41);
}

HARNESS_TEST(the_backlog_is_bounded)
{
	enum {
		MEGABYTE = 1 << 20
	};
	AUTO_FREE uint8_t *bytes = xcalloc(MEGABYTE, 1);
	struct stack_copy stack = { .segments = { { 0, MEGABYTE, bytes } } };
	int accepted = 0;
	while (accepted < 1000 && symbolizer_submit(h->symbolizer, getpid(), &stack))
		accepted++;
	assert_in_range(accepted, 100, 130);
	drain(h);
	assert_int_equal(arrlen(h->answers), accepted);
	assert_true(symbolizer_submit(h->symbolizer, getpid(), &stack));
}

/* Answers with a symbol that it never announced. */
static int lie(void)
{
	struct channel channel = { .socket = STDIN_FILENO };
	put_bytes(channel_begin(&channel, REPLY_STACK), (uint8_t[]){ STACK_WHOLE, 0, 1, 99 }, 4);
	channel_end(&channel);
	channel_flush(&channel);
	return pause();
}

static void lies_are_not_passed_on(void **state)
{
	const char *liar = scratch_path();
	assert_int_equal(symlink("/proc/self/exe", liar), 0);
	struct harness *h = *state = harness_create(liar);
	for (int i = 0; i < 3; i++) {
		struct answer answer = ask(h, getpid(), capture_stack());
		assert_int_equal(answer.end, STACK_NO_BINARY);
		assert_string_equal(answer.user, ";");
	}
}

static void a_worker_that_never_works_is_given_up(void **state)
{
	struct harness *h = *state = harness_create("/bin/false");
	for (int i = 0; i < 20; i++)
		assert_int_equal(ask(h, getpid(), capture_stack()).end, STACK_NO_BINARY);
	assert_contains(h->notes, "keeps failing");
}

int main(int argc, char **argv)
{
	if (argc > 1 && strncmp(basename(argv[0]), "file", strlen("file")) == 0)
		return lie();
	SERVE_IF_WORKER(argc, argv);
	const struct CMUnitTest tests[] = {
		harness_test(the_worker_has_no_privileges),
		harness_test(every_stack_is_answered_in_order_across_a_kill),
		harness_test(a_file_that_crashes_the_worker_costs_only_its_own_names),
		harness_test(corrupt_files_are_survived),
		harness_test(the_backlog_is_bounded),
		cmocka_unit_test_teardown(lies_are_not_passed_on, harness_teardown),
		cmocka_unit_test_teardown(a_worker_that_never_works_is_given_up, harness_teardown),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
