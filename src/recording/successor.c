#include "recording/successor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/containers.h"
#include "recording/block.h"

#define SLICE_BYTES (8 << 20)

struct successor {
	int original, fd, folder;
	char *temporary; /* its name in the folder, while it has that */
	uint64_t copied_to, end;
	int errnum;
	pthread_t thread;
	bool has_thread;
	atomic_bool is_ready, is_unwanted;
};

/* Where a file is. */
struct location {
	int folder;
	char name[NAME_MAX + 1]; /* "" if it has been deleted */
};

static void location_deinit(struct location *location)
{
	cleanup_close(&location->folder);
}

static bool is_at(int fd, int folder, const char *name)
{
	struct stat ours, named;
	return fstat(fd, &ours) == 0 && fstatat(folder, name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
	       ours.st_dev == named.st_dev && ours.st_ino == named.st_ino;
}

static struct location locate(const struct output_file *file)
{
	struct location location = { .folder = -1 };
	char path[PATH_MAX] = "";
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", file->fd);
	bool is_in_place = is_at(file->fd, file->folder, file->name);
	if (!is_in_place && readlink(link, path, sizeof path - 1) > 0 &&
	    is_at(file->fd, AT_FDCWD, path)) {
		char *name = basename(path);
		snprintf(location.name, sizeof location.name, "%s", name);
		*name = '\0';
		location.folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		return location;
	}
	snprintf(location.name, sizeof location.name, "%s", is_in_place ? file->name : "");
	location.folder = fcntl(file->folder, F_DUPFD_CLOEXEC, 0);
	return location;
}

static char *temporary_name(void)
{
	return xasprintf(".dwell-%d-%jx", getpid(), (uintmax_t)monotonic_ns());
}

static void copy_up_to(struct successor *successor, uint64_t end)
{
	while (successor->copied_to < end && !successor->errnum && !successor->is_unwanted) {
		off_t at = successor->copied_to;
		ssize_t sent = sendfile(successor->fd, successor->original, &at,
					MIN(end - successor->copied_to, SLICE_BYTES));
		if (sent > 0)
			successor->copied_to += sent;
		else if (!sent || errno != EINTR)
			successor->errnum = sent ? errno : ENODATA;
	}
}

static void *copy_most(void *context)
{
	struct successor *successor = context;
	copy_up_to(successor, successor->end);
	/* Some file systems would otherwise write it out during the rename, and hold up capture. */
	if (!successor->is_unwanted && successor->end > SLICE_BYTES)
		fdatasync(successor->fd);
	successor->is_ready = true;
	return NULL;
}

/* Returns 0 or an errno, like the functions below. */
static int begin(struct successor *successor)
{
	/* With no name, nothing is left behind if dwell is killed. Not every file system can. */
	successor->fd = openat(successor->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (successor->fd < 0) {
		AUTO_FREE char *name = temporary_name();
		successor->fd = openat(successor->folder, name,
				       O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
		if (successor->fd < 0)
			return errno;
		successor->temporary = TAKE(name);
	}
	AUTO_ARRAY uint8_t *header = NULL;
	put_file_header(&header);
	ssize_t wrote = write(successor->fd, header, arrlenu(header));
	if (wrote != arrlen(header))
		return wrote < 0 ? errno : ENOSPC;
	int errnum = pthread_create(&successor->thread, NULL, copy_most, successor);
	successor->has_thread = !errnum;
	return errnum;
}

static struct error *failure(int errnum, const struct output_file *file)
{
	return error_errno(errnum, "cannot write %s again without its oldest data", file->path);
}

struct error *successor_create(const struct output_file *file, uint64_t from, uint64_t to,
			       struct successor **result)
{
	struct successor *successor = xcalloc(1, sizeof *successor);
	successor->original = file->fd;
	successor->folder = locate(file).folder;
	successor->copied_to = from;
	successor->end = to;
	int errnum = begin(successor);
	if (errnum) {
		successor_destroy(successor);
		return failure(errnum, file);
	}
	*result = successor;
	return NULL;
}

static void join(struct successor *successor)
{
	if (successor->has_thread)
		pthread_join(successor->thread, NULL);
	successor->has_thread = false;
}

void successor_destroy(struct successor *successor)
{
	if (!successor)
		return;
	successor->is_unwanted = true;
	join(successor);
	if (successor->temporary)
		unlinkat(successor->folder, successor->temporary, 0);
	free(successor->temporary);
	cleanup_close(&successor->fd);
	cleanup_close(&successor->folder);
	free(successor);
}

bool successor_is_ready(const struct successor *successor)
{
	return successor->is_ready;
}

/* It is opened again by that name, since only then does /proc tell where it is moved to. */
static int give_temporary_name(struct successor *successor)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", successor->fd);
	AUTO_FREE char *name = temporary_name();
	if (fchmod(successor->fd, 0600) < 0 ||
	    linkat(AT_FDCWD, link, successor->folder, name, AT_SYMLINK_FOLLOW) < 0)
		return errno;
	successor->temporary = TAKE(name);
	AUTO_CLOSE int named = openat(successor->folder, successor->temporary,
				      O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat ours, opened;
	if (named < 0 || fstat(successor->fd, &ours) < 0 || fstat(named, &opened) < 0)
		return errno;
	if (ours.st_dev != opened.st_dev || ours.st_ino != opened.st_ino)
		return EEXIST;
	close(successor->fd);
	successor->fd = take_fd(&named);
	return lseek(successor->fd, 0, SEEK_END) < 0 ? errno : 0;
}

static int inherit(struct successor *successor)
{
	struct stat status;
	if (fstat(successor->original, &status) < 0)
		return errno;
	/* Where the owner cannot be kept, the mode would let in other people than it did. */
	if (fchown(successor->fd, status.st_uid, status.st_gid) == 0)
		fchmod(successor->fd, status.st_mode & ACCESSPERMS);
	return fcntl(successor->fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0 ? errno : 0;
}

static int put_in_place(struct successor *successor, const struct output_file *file)
{
	AUTO(location_deinit) struct location location = locate(file);
	int errnum = *location.name && !successor->temporary ? give_temporary_name(successor) : 0;
	errnum = errnum ?: inherit(successor);
	if (errnum || !*location.name)
		return errnum;
	if (renameat(successor->folder, successor->temporary, location.folder, location.name) < 0)
		return errno;
	free(TAKE(successor->temporary));
	return 0;
}

struct error *successor_take_over(struct successor *successor, struct output_file *file,
				  uint64_t to)
{
	join(successor);
	copy_up_to(successor, to);
	int errnum = successor->errnum ?: put_in_place(successor, file);
	if (errnum)
		return failure(errnum, file);
	file->fd = take_fd(&successor->fd);
	return NULL;
}
