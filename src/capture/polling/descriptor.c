#include "capture/polling/descriptor.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/containers.h"

static void set_path(struct waited_file *file, const char *path)
{
	size_t length = strlen(path), room = sizeof file->path - 1;
	memcpy(file->path, path + length - MIN(length, room), MIN(length, room) + 1);
	if (length > room)
		memset(file->path, '.', strlen("..."));
}

static bool describe_nameless(const char *target, struct waited_file *file)
{
	static const struct {
		const char *prefix;
		enum file_type type;
	} nameless[] = { { "socket:[", FILE_SOCKET },
			 { "pipe:[", FILE_PIPE },
			 { "anon_inode:[timerfd]", FILE_TIMER },
			 { "anon_inode:[eventfd]", FILE_EVENT },
			 { "anon_inode:", FILE_OTHER } };
	for (size_t i = 0; i < COUNT_OF(nameless); i++) {
		size_t length = strlen(nameless[i].prefix);
		if (strncmp(target, nameless[i].prefix, length) != 0)
			continue;
		file->type = nameless[i].type;
		if (file->type == FILE_OTHER)
			set_path(file, target + length);
		else
			file->inode = strtoull(target + length, NULL, 10);
		return true;
	}
	return false;
}

void describe_descriptor(pid_t tid, int fd, struct waited_file *file)
{
	char link[64], target[PATH_MAX];
	snprintf(link, sizeof link, "/proc/%d/fd/%d", tid, fd);
	ssize_t size = readlink(link, target, sizeof target - 1);
	if (size < 0)
		return;
	target[size] = '\0';
	/* From the cache alone: the server of a network file system may be what hangs. */
	struct statx status;
	if (describe_nameless(target, file) ||
	    statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status) < 0)
		return;
	file->type = file_type_of(status.stx_mode, status.stx_rdev_major);
	file->inode = status.stx_ino;
	set_path(file, target);
}
