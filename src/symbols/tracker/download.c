#include "symbols/tracker/download.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/child.h"
#include "base/memory.h"

bool downloads_are_wanted(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	return urls && *urls;
}

char *download_cache_path(const char *build_id)
{
	static const char *const homes[][2] = {
		{ "DEBUGINFOD_CACHE_PATH", "" },
		{ "XDG_CACHE_HOME", "/debuginfod_client" },
		{ "HOME", "/.cache/debuginfod_client" },
	};
	for (size_t i = 0; i < sizeof homes / sizeof *homes; i++) {
		const char *home = getenv(homes[i][0]);
		if (home)
			return xasprintf("%s%s/%s/debuginfo", home, homes[i][1], build_id);
	}
	return NULL;
}

struct error *download_start(struct download *download, const char *build_id)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
		return error_errno(errno, "cannot download debug files");
	AUTO_CLOSE int ours = ends[0], theirs = ends[1];
	char *arguments[] = { "debuginfod-find", "debuginfo", (char *)build_id, NULL };
	struct child_program finder = { arguments, .fds = (int[]){ -1, theirs, -1 },
					.fd_count = 3 };
	pid_t pid;
	int errnum = child_spawn(&finder, &pid);
	if (errnum)
		return error_errno(errnum,
				   "DEBUGINFOD_URLS is set, but debuginfod-find cannot run");
	*download = (struct download){ pid, take_fd(&ours), xcalloc(PATH_MAX + 1, 1) };
	return NULL;
}

bool download_has_ended(struct download *download)
{
	size_t size = strlen(download->path);
	ssize_t got = read(download->output, download->path + size, PATH_MAX - size);
	if (got > 0 || (got < 0 && errno == EAGAIN))
		return false;
	download->path[strcspn(download->path, "\n")] = '\0';
	return true;
}

void download_deinit(struct download *download)
{
	if (!download->pid)
		return;
	child_kill(download->pid);
	close(download->output);
	free(download->path);
	*download = (struct download){ 0 };
}
