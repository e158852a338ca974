#include "experiment/logs.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "recording/output_file.h"

#define TAIL_BYTES 300

struct error *log_create(const struct plan *plan, const char *path, int *result)
{
	*result = -1;
	if (plan->shows_output)
		return NULL;
	*result = open(path, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (*result < 0)
		return error_errno(errno, "cannot create %s", path);
	give_to_sudo_user(*result);
	return NULL;
}

void log_tidy(const char *path)
{
	struct stat status;
	if (lstat(path, &status) == 0 && !status.st_size)
		unlink(path);
}

char *log_explain(const char *what, const char *path)
{
	char tail[TAIL_BYTES + 1] = "";
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0
			      : pread(fd, tail, TAIL_BYTES,
				      MAX(lseek(fd, 0, SEEK_END), TAIL_BYTES) - TAIL_BYTES);
	while (size > 0 && isspace((unsigned char)tail[size - 1]))
		tail[--size] = '\0';
	/* An indented line goes on from the one before it. */
	char *newline;
	while ((newline = strrchr(tail, '\n')) && isblank((unsigned char)newline[1]))
		*newline = ';';
	const char *line = newline ? newline + 1 : tail;
	return *line ? xasprintf("%s (%s)", what, line) : xstrdup(what);
}
