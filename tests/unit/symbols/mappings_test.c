#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "scratch.h"

static void submit_in_copy(struct harness *h, pid_t pid)
{
	struct stack_copy stack = stack_in_copy();
	assert_true(symbolizer_submit(h->symbolizer, pid, &stack));
}

static const char *module_of(struct harness *h, int answer)
{
	assert_int_equal(arrlen(h->answers[answer].frames), 1);
	return h->symbols[h->answers[answer].frames[0]].module_path;
}

static struct mapping mapping_of(const char *path)
{
	struct stat status;
	assert_int_equal(stat(path, &status), 0);
	return (struct mapping){ MAPPED_AT,	2 * MAPPED_AT,	0,	     status.st_dev,
				 status.st_ino, monotonic_ns(), .path = path };
}

static void assert_no_binary(struct harness *h)
{
	struct answer answer = ask(h, NO_PROCESS, stack_in_copy());
	assert_int_equal(answer.end, STACK_NO_BINARY);
	assert_true(h->symbols[answer.frames[0]].unnamed);
}

HARNESS_TEST(a_stack_sees_the_mappings_of_its_moment)
{
	const char *first = copy_program(scratch_path()), *second = copy_program(scratch_path());
	pid_t parent = NO_PROCESS, child = NO_PROCESS + 1;
	map_file(h, parent, first, MAPPED_AT);
	submit_in_copy(h, parent);
	symbolizer_fork(h->symbolizer, parent, child);
	map_file(h, parent, second, MAPPED_AT);
	submit_in_copy(h, parent);
	submit_in_copy(h, child);
	symbolizer_exec(h->symbolizer, child);
	submit_in_copy(h, child);
	symbolizer_exit(h->symbolizer, parent);
	assert_string_equal(drain(h).user, ";");
	assert_string_equal(module_of(h, 0), first);
	assert_string_equal(module_of(h, 1), second);
	assert_string_equal(module_of(h, 2), first);
}

HARNESS_TEST(what_a_mapping_does_not_overlap_stays)
{
	map_file(h, NO_PROCESS, copy_program(scratch_path()), MAPPED_AT);
	struct mapping hole = { .start = MAPPED_AT + 16, .end = MAPPED_AT + 32, .path = "" };
	symbolizer_map(h->symbolizer, NO_PROCESS, &hole);
	assert_string_equal(ask(h, NO_PROCESS, stack_in_copy()).user, NAME_IN_COPY);
	assert_string_equal(ask(h, NO_PROCESS, stack_at(hole.start)).user, ";[generated code];");
}

HARNESS_TEST(a_file_deleted_after_it_was_mapped_keeps_its_names)
{
	const char *path = copy_program(scratch_path());
	map_file(h, NO_PROCESS, path, MAPPED_AT);
	unlink(path);
	assert_string_equal(ask(h, NO_PROCESS, stack_in_copy()).user, NAME_IN_COPY);
}

HARNESS_TEST(another_file_at_the_path_is_not_used)
{
	const char *path = copy_program(scratch_path()), *other = copy_program(scratch_path());
	struct mapping mapping = mapping_of(path);
	assert_int_equal(rename(other, path), 0);
	symbolizer_map(h->symbolizer, NO_PROCESS, &mapping);
	assert_no_binary(h);
}

HARNESS_TEST(a_file_written_after_it_was_mapped_is_not_used)
{
	struct mapping mapping = mapping_of(copy_program(scratch_path()));
	mapping.time_ns -= NS_PER_S;
	symbolizer_map(h->symbolizer, NO_PROCESS, &mapping);
	assert_no_binary(h);

	map_file(h, NO_PROCESS, mapping.path, MAPPED_AT);
	assert_string_equal(ask(h, NO_PROCESS, stack_in_copy()).user, NAME_IN_COPY);
}

HARNESS_TEST(a_process_that_has_gone_keeps_its_parents_root)
{
	struct mapping mapping = mapping_of(copy_program(scratch_path()));
	const char *inside = strrchr(mapping.path, '/');
	AUTO_FREE char *folder = xstrndup(mapping.path, inside - mapping.path);
	pid_t parent = fork();
	if (!parent)
		_exit(chroot(folder) || raise(SIGSTOP));
	int status;
	waitpid(parent, &status, WUNTRACED);
	if (!WIFSTOPPED(status))
		skip();
	map_process(h, parent);
	symbolizer_fork(h->symbolizer, parent, NO_PROCESS);
	kill(parent, SIGKILL);
	waitpid(parent, NULL, 0);
	symbolizer_exit(h->symbolizer, parent);

	symbolizer_exec(h->symbolizer, NO_PROCESS);
	mapping.path = inside;
	symbolizer_map(h->symbolizer, NO_PROCESS, &mapping);
	assert_string_equal(ask(h, NO_PROCESS, stack_in_copy()).user, NAME_IN_COPY);
}

HARNESS_TEST(a_fifo_is_not_opened)
{
	const char *path = scratch_path();
	assert_int_equal(mkfifo(path, 0600), 0);
	map_file(h, NO_PROCESS, path, MAPPED_AT);
	assert_int_equal(open(path, O_WRONLY | O_NONBLOCK), -1); /* as it has no reader */
	assert_int_equal(ask(h, NO_PROCESS, stack_at(MAPPED_AT)).end, STACK_NO_BINARY);
}

HARNESS_TEST(memory_in_place_of_a_file_keeps_its_names_only_if_it_is_a_copy)
{
	const char *path = copy_program(scratch_path());
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t size = mapping_of(path).end - MAPPED_AT;
	uint8_t *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ssize_t file_bytes = read(fd, memory, size);
	struct mapping anonymous = { (uint64_t)memory, (uint64_t)memory + file_bytes, .path = "" };
	uint64_t pc = stack_in_copy().registers[REGISTER_PC] - MAPPED_AT + anonymous.start;
	map_file(h, getpid(), path, anonymous.start);
	symbolizer_map(h->symbolizer, getpid(), &anonymous);
	assert_string_equal(ask(h, getpid(), stack_at(pc)).user, NAME_IN_COPY);
	memset(memory, 0xcc, file_bytes);
	symbolizer_map(h->symbolizer, getpid(), &anonymous);
	assert_string_equal(ask(h, getpid(), stack_at(pc)).user, ";[generated code];");
	munmap(memory, size);
}

static int count_descriptors(void)
{
	AUTO_CLOSEDIR DIR *folder = opendir("/proc/self/fd");
	int count = 0;
	while (folder && readdir(folder))
		count++;
	return count;
}

HARNESS_TEST(more_files_than_descriptors_are_all_named)
{
	enum {
		FILES = 160
	};
	for (int i = 0; i < FILES; i++) {
		map_file(h, NO_PROCESS + i, copy_program(scratch_path()), MAPPED_AT);
		submit_in_copy(h, NO_PROCESS + i);
		symbolizer_exit(h->symbolizer, NO_PROCESS + i);
	}
	assert_in_range(count_descriptors(), 1, 64);
	drain(h);
	/* By now the first files have been dropped, and their symbols' numbers are used again. */
	for (int i = 0; i < FILES; i++) {
		map_file(h, NO_PROCESS, module_of(h, i), MAPPED_AT);
		assert_string_equal(ask(h, NO_PROCESS, stack_in_copy()).user, NAME_IN_COPY);
		assert_string_equal(module_of(h, FILES + i), module_of(h, i));
	}
}

int main(int argc, char **argv)
{
	SERVE_IF_WORKER(argc, argv);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 128, 128 });
	const struct CMUnitTest tests[] = {
		harness_test(a_stack_sees_the_mappings_of_its_moment),
		harness_test(what_a_mapping_does_not_overlap_stays),
		harness_test(a_file_deleted_after_it_was_mapped_keeps_its_names),
		harness_test(another_file_at_the_path_is_not_used),
		harness_test(a_file_written_after_it_was_mapped_is_not_used),
		harness_test(a_process_that_has_gone_keeps_its_parents_root),
		harness_test(memory_in_place_of_a_file_keeps_its_names_only_if_it_is_a_copy),
		harness_test(a_fifo_is_not_opened),
		harness_test(more_files_than_descriptors_are_all_named),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
