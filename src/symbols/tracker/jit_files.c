#include "symbols/tracker/jit_files.h"

#include <fnmatch.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"

bool is_jitdump_path(const char *path)
{
	/* " (deleted)" may follow. */
	return fnmatch("jit-+([0-9]).dump?( *)", basename(path), FNM_EXTMATCH) == 0;
}

uid_t owner_of_process(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/status", pid);
	AUTO_FCLOSE FILE *status = fopen(path, "re");
	char line[256];
	/* The last of the line's four ids is the one for files. */
	while (status && fgets(line, sizeof line, status))
		if (strncmp(line, "Uid:\t", strlen("Uid:\t")) == 0)
			return strtoul(strrchr(line, '\t'), NULL, 10);
	return geteuid();
}

int open_perf_map(const struct module *module)
{
	if (!module->root)
		return -1; /* our own /tmp may hold the map of another process with that pid */
	struct stat status;
	AUTO_CLOSE int handle = locate_plain_file(module->root, module->mapping.path, &status);
	if (handle < 0 || status.st_nlink != 1 || (status.st_uid && status.st_uid != module->owner))
		return -1;
	uint64_t began_ns = realtime_ns() - (monotonic_ns() - module->mapping.time_ns);
	uint64_t written_ns = status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
	return written_ns + FILE_TICK_NS < began_ns ? -1 : open_located_file(handle);
}
