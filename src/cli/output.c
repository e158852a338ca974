#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "cli/read/reading.h"
#include "recording/output_file.h"

static bool is_same_file(const char *one, const char *other)
{
	struct stat a, b;
	return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

struct error *check_not_recording(const char *path, const char *recording_path)
{
	if (is_same_file(path, recording_path))
		return error_new("%s is the recording itself\nGive -o another name.", path);
	return NULL;
}

/* These are symbolic links, but nobody can have planted them. */
static bool is_descriptor_path(const char *path)
{
	return fnmatch("/@(dev/stdout|dev/stderr|dev/fd/+([0-9])|proc/self/fd/+([0-9]))", path,
		       FNM_EXTMATCH) == 0;
}

struct error *open_output(const char *path, const char *recording_path, FILE **result)
{
	if (recording_path)
		TRY(check_not_recording(path, recording_path));
	int flags = O_WRONLY | O_NOCTTY | O_CLOEXEC;
	AUTO_CLOSE int fd = open(path, flags | O_CREAT | O_EXCL, 0600);
	if (fd >= 0)
		give_to_sudo_user(fd);
	else if (errno == EEXIST)
		fd = open(path, flags | O_TRUNC | (is_descriptor_path(path) ? 0 : O_NOFOLLOW));
	if (fd < 0 && errno == ELOOP)
		return error_new("%s is a symbolic link\nGive -o the file's own name.", path);
	*result = fd < 0 ? NULL : fdopen(fd, "w");
	if (!*result)
		return error_errno(errno, "cannot write to %s", path);
	take_fd(&fd);
	return NULL;
}

static struct error *write_all(FILE *file, const char *path, const char *bytes, size_t size)
{
	fwrite(bytes, 1, size, file);
	return finish_output(file, path);
}

struct error *replace_output(const char *path, const char *recording_path, const char *bytes,
			     size_t size)
{
	AUTO_FCLOSE FILE *file = NULL;
	struct stat status;
	bool exists = lstat(path, &status) == 0;
	/* A pipe or a device is written to as it is. The rest of these are refused. */
	if (exists && (!S_ISREG(status.st_mode) || access(path, W_OK) < 0 ||
		       (recording_path && is_same_file(path, recording_path)))) {
		TRY(open_output(path, recording_path, &file));
		return write_all(file, path, bytes, size);
	}

	const char *name = basename(path);
	AUTO_FREE char *temporary = xasprintf("%.*s.dwell-XXXXXX", (int)(name - path), path);
	AUTO_CLOSE int fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return error_errno(errno, "cannot write to %s", path);
	give_to_sudo_user(fd);
	file = fdopen(fd, "w");
	if (file)
		take_fd(&fd);
	struct error *error = file ? write_all(file, path, bytes, size)
				   : error_errno(errno, "cannot write to %s", path);
	if (!error && rename(temporary, path) < 0)
		error = error_errno(errno, "cannot write to %s", path);
	if (error)
		unlink(temporary);
	return error;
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
