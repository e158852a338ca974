#include "symbols/tracker/files.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/containers.h"
#include "target/proc.h"

struct root {
	int fd;
	unsigned references;
	uint64_t mount_id, inode;
};

static int open_root(pid_t tid)
{
	char path[32];
	snprintf(path, sizeof path, "/proc/%d/root", tid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Once the main thread has exited, only the others' folders in /proc lead to files. */
static pid_t live_thread(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
	AUTO_CLOSEDIR DIR *threads = opendir(path);
	for (const struct dirent *entry; threads && (entry = readdir(threads));) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
		AUTO_CLOSE int root = tid ? open_root(tid) : -1;
		if (root >= 0)
			return tid;
	}
	return pid;
}

struct root *root_of_process(struct root_table *table, pid_t pid)
{
	AUTO_CLOSE int fd = open_root(pid);
	if (fd < 0)
		fd = open_root(live_thread(pid));
	struct statx status;
	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status) != 0)
		return NULL;
	array_each(known, table->roots)
		if ((*known)->mount_id == status.stx_mnt_id && (*known)->inode == status.stx_ino)
			return root_retain(*known);
	if (arrlenu(table->roots) >= table->limit)
		return NULL;
	struct root *root = xcalloc(1, sizeof *root);
	*root = (struct root){ take_fd(&fd), 1, status.stx_mnt_id, status.stx_ino };
	arrput(table->roots, root);
	return root;
}

struct root *root_retain(struct root *root)
{
	if (root)
		root->references++;
	return root;
}

void root_release(struct root_table *table, struct root *root)
{
	if (!root || --root->references)
		return;
	for (ptrdiff_t i = 0; i < arrlen(table->roots); i++)
		if (table->roots[i] == root)
			arrdelswap(table->roots, i);
	close(root->fd);
	free(root);
}

/* Without a root, the path is resolved in ours. */
static int locate_regular_file(const struct root *root, const char *path, int flags,
			       struct stat *status)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC | flags,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	AUTO_CLOSE int handle = root ? syscall(SYS_openat2, root->fd, path, &how, sizeof how)
				     : open(path, (int)how.flags);
	if (handle < 0 || fstat(handle, status) != 0 || !S_ISREG(status->st_mode))
		return -1;
	return take_fd(&handle);
}

int locate_plain_file(const struct root *root, const char *path, struct stat *status)
{
	return locate_regular_file(root, path, O_NOFOLLOW, status);
}

static bool has_path(int handle, const char *path)
{
	char link[32], target[PATH_MAX];
	snprintf(link, sizeof link, "/proc/self/fd/%d", handle);
	ssize_t size = readlink(link, target, sizeof target);
	return size == (ssize_t)strlen(path) && memcmp(target, path, size) == 0;
}

/*
 * A mapping on overlayfs gives the inode of the layer's own file: in /proc until Linux 6.8, and to
 * perf until 6.18. That is not st_ino once the file was copied up, or under xino. But whatever took
 * its path since, by a write or a rename, has a later ctime.
 */
static bool is_unchanged_overlay_file(int handle, const struct stat *status,
				      const struct mapping *mapping)
{
	struct statfs system;
	if (fstatfs(handle, &system) != 0 || system.f_type != OVERLAYFS_SUPER_MAGIC)
		return false;
	uint64_t changed_ns = status->st_ctim.tv_sec * NS_PER_S + status->st_ctim.tv_nsec;
	return !mapping->time_ns ||
	       changed_ns <= realtime_ns() - (monotonic_ns() - mapping->time_ns);
}

static int locate_through_thread(pid_t pid, const struct root *root, const struct mapping *mapping,
				 struct stat *status)
{
	char by_range[80], program[32];
	snprintf(by_range, sizeof by_range, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
		 mapping->start, mapping->end);
	snprintf(program, sizeof program, "/proc/%d/exe", pid);
	const struct {
		const struct root *root;
		const char *path;
		bool is_link; /* of the target's, to a file whose path the kernel tells */
	} places[] = {
		{ NULL, by_range, true },
		{ root, mapping->path, false },
		{ NULL, mapping->path, false }, /* /proc/PID/maps spells a chroot's from outside */
		{ NULL, program, true },	/* unlike map_files, it needs no capability */
	};
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		AUTO_CLOSE int handle =
			locate_regular_file(places[i].root, places[i].path, 0, status);
		if (handle < 0)
			continue;
		/* On overlayfs and btrfs, st_dev is not the device that the mapping reports. */
		if (status->st_ino == mapping->inode)
			return take_fd(&handle);
		bool is_at_targets_path = places[i].is_link ? has_path(handle, mapping->path)
							    : places[i].root != NULL;
		if (is_at_targets_path && is_unchanged_overlay_file(handle, status, mapping))
			return take_fd(&handle);
	}
	return -1;
}

/* Without a capability, a file that has no path can be reached only while the process has it open.
 */
static int locate_through_descriptor(pid_t pid, const struct mapping *mapping, struct stat *status)
{
	enum {
		MOST_TRIED = 256
	};
	for (int fd = 0; fd < MOST_TRIED; fd++) {
		char path[48];
		snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
		AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
		/* Only then is it asked for its status, which a file server could keep us waiting
		 * for. */
		if (handle >= 0 && has_path(handle, mapping->path) && fstat(handle, status) == 0 &&
		    S_ISREG(status->st_mode) && status->st_ino == mapping->inode)
			return take_fd(&handle);
	}
	return -1;
}

int locate_mapped_file(pid_t pid, const struct root *root, const struct mapping *mapping,
		       struct stat *status)
{
	/* Nearly always the path still leads to it, and that is cheaper than going through /proc.
	 */
	AUTO_CLOSE int by_path = locate_regular_file(root, mapping->path, 0, status);
	if (by_path >= 0 && status->st_ino == mapping->inode && status->st_dev == mapping->device)
		return take_fd(&by_path);
	int handle = locate_through_thread(pid, root, mapping, status);
	pid_t tid = handle < 0 ? live_thread(pid) : pid;
	if (tid != pid)
		handle = locate_through_thread(tid, root, mapping, status);
	return handle < 0 && strstr(mapping->path, " (deleted)")
		       ? locate_through_descriptor(tid, mapping, status)
		       : handle;
}

int open_located_file(int handle)
{
	char path[32];
	snprintf(path, sizeof path, "/proc/self/fd/%d", handle);
	/* Without O_NONBLOCK, a lease on the file would hold us up. */
	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

int open_elf_file(const struct root *root, const char *path)
{
	struct stat status;
	AUTO_CLOSE int handle = locate_regular_file(root, path, 0, &status);
	/* Files in /proc have no size, and reading some of them blocks or has effects. */
	if (handle < 0 || status.st_size < (off_t)sizeof(Elf64_Ehdr))
		return -1;
	AUTO_CLOSE int fd = open_located_file(handle);
	return is_elf_file(fd) ? take_fd(&fd) : -1;
}

bool is_elf_file(int fd)
{
	char magic[SELFMAG];
	return fd >= 0 && pread(fd, magic, SELFMAG, 0) == SELFMAG &&
	       memcmp(magic, ELFMAG, SELFMAG) == 0;
}

enum likeness compare_with_file(pid_t pid, const struct mapping *mapping, int fd)
{
	enum {
		PLACES = 16,
		BYTES = 256
	};
	static const uint8_t blank[BYTES];
	enum likeness likeness = LIKENESS_UNKNOWN;
	for (uint64_t i = 0; i < PLACES; i++) {
		uint64_t at = (mapping->end - mapping->start) / PLACES * i & -BYTES;
		uint8_t theirs[BYTES], files[BYTES] = { 0 };
		if (proc_read_memory(pid, mapping->start + at, theirs, BYTES) != BYTES ||
		    memcmp(theirs, blank, BYTES) == 0)
			continue;
		if (pread(fd, files, BYTES, mapping->file_offset + at) <= 0 ||
		    memcmp(theirs, files, BYTES) != 0)
			return LIKENESS_DIFFERENT;
		likeness = LIKENESS_SAME;
	}
	return likeness;
}
