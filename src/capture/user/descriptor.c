#include "capture/user/descriptor.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/containers.h"

static enum file_type type_of_file(const char *link)
{
	/* From the cache alone: the server of a network file system may be what hangs. */
	struct statx status;
	if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE, &status) < 0)
		return FILE_UNKNOWN;
	return file_type_of(status.stx_mode, status.stx_rdev_major);
}

void describe_descriptor(const struct task *task, struct wait_facts *facts)
{
	static const struct {
		const char *prefix;
		enum file_type type;
	} nameless[] = { { "socket:", FILE_SOCKET },
			 { "pipe:", FILE_PIPE },
			 { "anon_inode:[timerfd]", FILE_TIMER },
			 { "anon_inode:[eventfd]", FILE_EVENT },
			 { "anon_inode:", FILE_OTHER } };
	if (facts->system_call < 0 || facts->arguments[0] > INT_MAX)
		return;
	char link[64], target[32] = "";
	snprintf(link, sizeof link, "/proc/%d/fd/%d", task->tid, (int)facts->arguments[0]);
	if (readlink(link, target, sizeof target - 1) < 0)
		return;
	for (size_t i = 0; i < COUNT_OF(nameless) && !facts->file.type; i++)
		if (strncmp(target, nameless[i].prefix, strlen(nameless[i].prefix)) == 0)
			facts->file.type = nameless[i].type;
	facts->file.type = facts->file.type ?: type_of_file(link);
}
