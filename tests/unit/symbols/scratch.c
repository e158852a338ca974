#include "scratch.h"

#include <fcntl.h>
#include <link.h>
#include <sys/sendfile.h>

static char folder[] = "/tmp/dwell-test-XXXXXX";
static char **paths;

static void remove_folder(void)
{
	array_each(path, paths)
		remove(*path);
	rmdir(folder);
}

const char *scratch_path(void)
{
	if (!paths) {
		assert_non_null(mkdtemp(folder));
		atexit(remove_folder);
	}
	char *path = xasprintf("%s/file%td", folder, arrlen(paths));
	arrput(paths, path);
	return path;
}

const char *copy_program(const char *path)
{
	AUTO_CLOSE int from = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int to = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0700);
	assert_true(sendfile(to, from, NULL, INT32_MAX) > 0);
	return path;
}

struct stack_copy stack_in_copy(void)
{
	extern const ElfW(Ehdr) __ehdr_start;
	uint64_t base = (uint64_t)&__ehdr_start;
	const ElfW(Phdr) *segment = (const ElfW(Phdr) *)(base + __ehdr_start.e_phoff);
	while (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
		segment++;
	uint64_t address = (uint64_t)stack_in_copy - base;
	return stack_at(MAPPED_AT + address - segment->p_vaddr + segment->p_offset);
}
