#include "capture/polling/other_end.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "capture/polling/allowance.h"
#include "target/proc.h"

#define LINKS_BETWEEN_CLOCK_READS 64

static bool has_end(pid_t pid, const struct other_end *end, uint64_t until_cpu_ns)
{
	char path[32], target[48];
	snprintf(path, sizeof path, "/proc/%d/fd", pid);
	AUTO_CLOSEDIR DIR *folder = opendir(path);
	size_t length = strlen(end->link), count = 0;
	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		/* The mode of the link itself tells how the file is open. */
		struct stat link;
		if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target) ==
			    (ssize_t)length &&
		    memcmp(target, end->link, length) == 0 &&
		    fstatat(dirfd(folder), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
		    link.st_mode & end->access)
			return true;
		if (++count % LINKS_BETWEEN_CLOCK_READS == 0 && own_cpu_ns() > until_cpu_ns)
			break;
	}
	return false;
}

/* Of two that are as near, the later is more likely a child or a sibling than a shell. */
static int compare_distances(const void *left, const void *right)
{
	pid_t a = *(const pid_t *)left, b = *(const pid_t *)right;
	return COMPARE(abs(a), abs(b)) ?: COMPARE(b, a);
}

pid_t find_other_end(pid_t pid, const struct other_end *end, uint64_t most_cpu_ns)
{
	AUTO_ARRAY pid_t *distances = proc_list("/proc");
	array_each(distance, distances)
		*distance -= pid;
	array_sort(distances, compare_distances);
	uint64_t until_ns = own_cpu_ns() + most_cpu_ns;
	pid_t dwell = getpid(); /* which shares its standard streams with a command */
	array_each(distance, distances) {
		if (own_cpu_ns() > until_ns)
			break;
		if (*distance && pid + *distance != dwell &&
		    has_end(pid + *distance, end, until_ns))
			return pid + *distance;
	}
	return has_end(pid, end, own_cpu_ns() + most_cpu_ns) ? pid : 0;
}
