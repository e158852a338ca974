#include "recording/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/memory.h"

pid_t output_file_holder(int fd)
{
	struct flock lock = { .l_type = F_RDLCK };
	if (fcntl(fd, F_GETLK, &lock) < 0 || lock.l_type == F_UNLCK)
		return 0;
	return lock.l_pid > 0 ? lock.l_pid : -1;
}

bool output_file_is_held(int fd)
{
	return output_file_holder(fd) != 0;
}

void give_to_sudo_user(int fd)
{
	const char *uid = getenv("SUDO_UID"), *gid = getenv("SUDO_GID");
	/* This fails on a file system without owners, where it does not matter. */
	if (geteuid() == 0 && uid && gid)
		(void)!fchown(fd, strtoul(uid, NULL, 10), strtoul(gid, NULL, 10));
}

/* Whether what has the name now may be replaced. */
static struct error *check_existing(struct output_file *file)
{
	struct stat status;
	if (fstatat(file->folder, file->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? NULL : error_errno(errno, "cannot create %s", file->path);
	if (S_ISLNK(status.st_mode))
		return error_new("%s is a symbolic link\nName the file itself with -o.",
				 file->path);
	file->is_device = S_ISCHR(status.st_mode) && file->fd < 0;
	if (file->is_device)
		return NULL;
	if (!S_ISREG(status.st_mode))
		return error_new("%s is not a regular file", file->path);

	AUTO_FREE char *old = xasprintf("%s.old", file->name);
	if (fstatat(file->folder, old, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISDIR(status.st_mode))
		return error_new("cannot keep %s as %s, which is a folder", file->path, old);

	AUTO_CLOSE int fd =
		openat(file->folder, file->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd >= 0 && output_file_is_held(fd))
		return error_new("%s is being recorded to\nChoose another file with -o.",
				 file->path);
	return NULL;
}

static char *temporary_name(void)
{
	return xasprintf(".dwell-%d-%jx", getpid(), (uintmax_t)monotonic_ns());
}

static struct error *claim(const struct output_file *file)
{
	fchmod(file->fd, 0600); /* whatever the umask */
	give_to_sudo_user(file->fd);
	if (fcntl(file->fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0)
		return error_errno(errno, "cannot lock %s", file->path);
	return NULL;
}

/* It is opened again by that name, since only then does /proc tell where it is moved to. */
static struct error *give_name(struct output_file *file, const char *name)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", file->fd);
	if (linkat(AT_FDCWD, link, file->folder, name, AT_SYMLINK_FOLLOW) < 0)
		return error_errno(errno, "cannot create %s", file->path);
	int named =
		openat(file->folder, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat ours, opened;
	if (named >= 0 && fstat(file->fd, &ours) == 0 && fstat(named, &opened) == 0 &&
	    ours.st_dev == opened.st_dev && ours.st_ino == opened.st_ino &&
	    lseek(named, 0, SEEK_END) >= 0)
		dup3(named, file->fd, O_CLOEXEC);
	cleanup_close(&named);
	return claim(file);
}

struct error *output_file_init(struct output_file *file, const char *path)
{
	const char *slash = strrchr(path, '/');
	AUTO_FREE char *folder = slash ? xstrndup(path, slash + 1 - path) : xstrdup(".");
	*file = (struct output_file){ .fd = -1,
				      .folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC),
				      .path = path,
				      .name = slash ? slash + 1 : path };
	if (file->folder < 0)
		return error_errno(errno, "cannot create %s", path);
	if (!*file->name)
		return error_new("'%s' does not name a file", path);
	TRY(check_existing(file));

	const int flags = O_RDWR | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC;
	if (file->is_device) {
		struct stat status;
		file->fd = openat(file->folder, file->name, flags | O_NONBLOCK);
		if (file->fd < 0 || fstat(file->fd, &status) < 0)
			return error_errno(errno, "cannot open %s", path);
		if (!S_ISCHR(status.st_mode) || isatty(file->fd))
			return error_new("%s cannot hold a recording", path);
		return NULL;
	}

	/* With no name, nothing is left behind if dwell is killed. Not every file system can. */
	file->fd = openat(file->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (file->fd >= 0)
		return claim(file);
	AUTO_FREE char *temporary = temporary_name();
	file->fd = openat(file->folder, temporary, flags | O_CREAT | O_EXCL, 0600);
	if (file->fd < 0)
		return error_errno(errno, "cannot create %s", path);
	file->temporary = TAKE(temporary);
	return claim(file);
}

struct error *output_file_name_temporarily(struct output_file *file)
{
	if (file->is_device || file->temporary)
		return NULL;
	file->temporary = temporary_name();
	return give_name(file, file->temporary);
}

struct error *output_file_replace(struct output_file *file)
{
	TRY(output_file_name_temporarily(file));
	if (renameat(file->folder, file->temporary, file->folder, file->name) < 0)
		return error_errno(errno, "cannot create %s", file->path);
	free(TAKE(file->temporary));
	return NULL;
}

struct error *output_file_place(struct output_file *file)
{
	if (file->is_device)
		return NULL;
	TRY(check_existing(file));
	AUTO_FREE char *old = xasprintf("%s.old", file->name);
	if (renameat(file->folder, file->name, file->folder, old) < 0 && errno != ENOENT)
		return error_errno(errno, "cannot keep %s as %s", file->path, old);
	return file->temporary ? output_file_replace(file) : give_name(file, file->name);
}

struct error *output_file_restore(const struct output_file *file)
{
	struct stat status;
	if (file->is_device || fstat(file->fd, &status) < 0 || status.st_nlink)
		return NULL;
	AUTO(output_file_deinit) struct output_file copy;
	AUTO_ERROR struct error *error = output_file_init(&copy, file->path);
	if (error)
		return error_new("the recording was deleted meanwhile: %s", error->message);
	for (off_t at = 0; at < status.st_size;)
		if (sendfile(copy.fd, file->fd, &at, status.st_size - at) <= 0)
			return error_errno(errno, "cannot write %s again", file->path);
	return output_file_place(&copy);
}

void output_file_deinit(struct output_file *file)
{
	if (file->temporary)
		unlinkat(file->folder, file->temporary, 0);
	free(file->temporary);
	cleanup_close(&file->fd);
	cleanup_close(&file->folder);
	*file = (struct output_file){ .fd = -1, .folder = -1 };
}
