#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "cli/read/reading.h"
#include "recording/block.h"

/* These are symbolic links, but nobody can have planted them. */
static bool is_descriptor_path(const char *path)
{
	return fnmatch("/@(dev/stdout|dev/stderr|dev/fd/+([0-9])|proc/self/fd/+([0-9]))", path,
		       FNM_EXTMATCH) == 0;
}

static struct error *refuse_recording(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(errno, "cannot tell whether %s is a recording", path);
	if (starts_as_recording(fd))
		return error_new("%s is a recording\nGive the output another name.", path);
	return NULL;
}

static struct error *examine(const char *path, bool *is_streamed)
{
	struct stat status;
	bool is_descriptor = is_descriptor_path(path);
	*is_streamed = false;
	if ((is_descriptor ? stat : lstat)(path, &status) < 0) {
		int errnum = errno;
		AUTO_FREE char *copy = xstrdup(path);
		if (errnum != ENOENT || !*path || is_descriptor)
			return error_errno(errnum, "cannot write to %s", path);
		return access(dirname(copy), W_OK) < 0
			       ? error_errno(errno, "cannot write to %s", path)
			       : NULL;
	}
	if (S_ISLNK(status.st_mode))
		return error_new("%s is a symbolic link\nGive the file's own name.", path);
	if (S_ISDIR(status.st_mode))
		return error_errno(EISDIR, "cannot write to %s", path);
	if (access(path, W_OK) < 0)
		return error_errno(errno, "cannot write to %s", path);
	*is_streamed = is_descriptor || !S_ISREG(status.st_mode);
	return S_ISREG(status.st_mode) && status.st_size ? refuse_recording(path) : NULL;
}

struct error *output_check(const char *path)
{
	bool is_streamed;
	return examine(path, &is_streamed);
}

struct error *output_open(struct output *output, const char *path)
{
	*output = (struct output){ .name = path ?: "standard output",
				   .stream = path ? NULL : stdout,
				   .file = { .fd = -1, .folder = -1 } };
	if (!path)
		return NULL;
	bool is_streamed;
	TRY(examine(path, &is_streamed));
	if (!is_streamed)
		TRY(output_file_init(&output->file, path));
	int flags = O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC;
	AUTO_CLOSE int fd =
		is_streamed ? open(path, flags | (is_descriptor_path(path) ? 0 : O_NOFOLLOW))
			    : fcntl(output->file.fd, F_DUPFD_CLOEXEC, 0);
	output->stream = fd < 0 ? NULL : fdopen(fd, "w");
	if (!output->stream)
		return error_errno(errno, "cannot write to %s", path);
	take_fd(&fd);
	return NULL;
}

struct error *output_finish(struct output *output)
{
	TRY(finish_output(output->stream, output->name));
	if (output->file.fd < 0)
		return NULL;
	TRY(output_check(output->name)); /* a recorder may have taken the name meanwhile */
	return output_file_replace(&output->file);
}

void output_deinit(struct output *output)
{
	if (output->stream != stdout)
		cleanup_fclose(&output->stream);
	output_file_deinit(&output->file);
}

static bool is_empty(int folder)
{
	AUTO_CLOSEDIR DIR *dir = fdopendir(fcntl(folder, F_DUPFD_CLOEXEC, 0));
	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			return false;
	return dir;
}

struct error *open_output_folder(const char *path, int *result)
{
	bool is_new = mkdir(path, 0700) == 0;
	if (!is_new && errno != EEXIST)
		return error_errno(errno, "cannot create %s", path);
	AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (folder < 0)
		return error_errno(errno, "cannot write to %s", path);
	if (!is_empty(folder))
		return error_new("%s is not empty\nRemove it, or give -o another name.", path);
	if (is_new)
		give_to_sudo_user(folder);
	*result = take_fd(&folder);
	return NULL;
}

struct error *fill_output_folder(const char *path, folder_filler *fill, const void *context)
{
	bool is_new = access(path, F_OK) < 0;
	AUTO_CLOSE int folder = -1;
	TRY(open_output_folder(path, &folder));
	struct error *error = fill(folder, context);
	if (!error)
		return NULL;
	AUTO_CLOSEDIR DIR *dir = fdopendir(openat(folder, ".", O_RDONLY | O_CLOEXEC));
	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		unlinkat(folder, entry->d_name, 0);
	if (is_new)
		rmdir(path);
	return error;
}
