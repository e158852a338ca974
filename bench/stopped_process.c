#include "stopped_process.h"

#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/containers.h"

enum {
	PAGE_BYTES = 4096,
	COPIED_PAGES = 64,
	RED_ZONE_BYTES = 128,
};

struct region *regions_of(pid_t pid)
{
	AUTO_FREE char *name = xasprintf("/proc/%d/maps", pid);
	AUTO_FCLOSE FILE *maps = fopen(name, "re");
	struct region *regions = NULL;
	for (char line[PATH_MAX]; maps && fgets(line, sizeof line, maps);) {
		char *at = line;
		struct region region = { .start = strtoull(at, &at, 16) };
		region.end = strtoull(at + 1, &at, 16);
		if (at[3] != 'x')
			continue;
		region.file_offset = strtoull(at + 5, &at, 16);
		at[strcspn(at, "\n")] = 0;
		const char *path = strchr(at, '/') ?: strstr(at, VDSO_PATH);
		if (path)
			region.binary =
				binary_create(NULL, arrlen(regions) + 1, path, ACCESS_ALL,
					      *path == '/' ? open(path, O_RDONLY | O_CLOEXEC) : -1);
		arrput(regions, region);
	}
	return regions;
}

/* Page by page, as a read stops at the first part that fails. */
static struct stack_segment copy_from(pid_t tid, uint64_t address)
{
	address &= -(uint64_t)PAGE_BYTES;
	struct iovec pages[COPIED_PAGES];
	for (size_t i = 0; i < COPIED_PAGES; i++)
		pages[i] = (struct iovec){ (void *)(address + i * PAGE_BYTES), PAGE_BYTES };
	struct iovec copy = { xcalloc(COPIED_PAGES, PAGE_BYTES),
			      (size_t)COPIED_PAGES * PAGE_BYTES };
	ssize_t size = process_vm_readv(tid, &copy, 1, pages, COPIED_PAGES, 0);
	return (struct stack_segment){ address, MAX(size, 0), copy.iov_base };
}

static struct stack_copy stack_of(pid_t tid)
{
	struct user_regs_struct r;
	if (ptrace(PTRACE_SEIZE, tid, 0, 0) || ptrace(PTRACE_INTERRUPT, tid, 0, 0) ||
	    waitpid(tid, NULL, __WALL) < 0 || ptrace(PTRACE_GETREGS, tid, 0, &r))
		err(EXIT_FAILURE, "thread %d", tid);
	ptrace(PTRACE_DETACH, tid, 0, 0);
	return (struct stack_copy){
		.registers = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
			       r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip },
		.known_registers = (1U << REGISTER_COUNT) - 1,
		.segments = { copy_from(tid, r.rsp - RED_ZONE_BYTES) },
		.in_system_call = (int64_t)r.orig_rax >= 0,
	};
}

struct stack_copy *stacks_of(pid_t pid)
{
	AUTO_FREE char *name = xasprintf("/proc/%d/task", pid);
	AUTO_CLOSEDIR DIR *tasks = opendir(name);
	struct stack_copy *stacks = NULL;
	for (struct dirent *entry; tasks && (entry = readdir(tasks));)
		if (entry->d_name[0] != '.')
			arrput(stacks, stack_of((pid_t)strtol(entry->d_name, NULL, 10)));
	return stacks;
}
