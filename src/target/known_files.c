#include "target/known_files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/memory.h"
#include "target/proc.h"

static bool is_cached(int folder, const char *path, unsigned long resolve)
{
	struct open_how how = { .flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
				.resolve = RESOLVE_CACHED | resolve };
	/* A mount anywhere on the machine makes a look-up that is under way fail like a miss. */
	for (int attempt = 0; attempt < 3; attempt++) {
		AUTO_CLOSE int fd = syscall(SYS_openat2, folder, path, &how, sizeof how);
		if (fd >= 0 || errno != EAGAIN)
			return fd >= 0;
	}
	return false;
}

/* The working folder goes by its path, since to open it could take a word with its server. */
static void look_at_process(struct known_files *files)
{
	AUTO_FREE char *root = xasprintf("/proc/%d/root", files->pid);
	files->has_looked = true;
	files->folder = proc_read_link(files->pid, "cwd");
	files->root = open(root, O_PATH | O_CLOEXEC);
}

bool known_files_have(struct known_files *files, const char *word)
{
	if (is_cached(AT_FDCWD, word, 0))
		return true;
	if (files->pid && !files->has_looked)
		look_at_process(files);
	if (!files->folder || !*word)
		return false;
	AUTO_FREE char *path = xasprintf("%s/%s", *word == '/' ? "" : files->folder, word);
	return is_cached(files->root < 0 ? AT_FDCWD : files->root, path,
			 files->root < 0 ? 0 : RESOLVE_IN_ROOT);
}

void known_files_deinit(struct known_files *files)
{
	if (files->has_looked)
		cleanup_close(&files->root);
	free(files->folder);
}
