#include "experiment/input.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/clock.h"

/* --prepare may have started a writer that has yet to open the FIFO. */
#define WRITER_NS (200 * NS_PER_MS)

struct error *input_check(const char *name)
{
	struct stat status;
	if (strcmp(name, "null") == 0 || strcmp(name, "terminal") == 0)
		return NULL;
	if (stat(name, &status) < 0 || access(name, R_OK) < 0)
		return error_errno(
			errno, "--stdin takes null, terminal or a file, and cannot read %s", name);
	return S_ISDIR(status.st_mode) ? error_new("--stdin cannot be %s, a folder", name) : NULL;
}

/* It becomes the terminal of the keeper's session. */
static struct error *open_terminal(struct keeping *keeping, int *result)
{
	AUTO_CLOSE int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (master < 0 || unlockpt(master) < 0)
		return error_errno(errno, "cannot make a terminal");
	AUTO_CLOSE int slave = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (slave < 0 || ioctl(slave, TIOCSCTTY, 0) < 0)
		return error_errno(errno, "cannot make a terminal");
	ioctl(slave, TIOCSWINSZ, &(struct winsize){ .ws_row = 24, .ws_col = 80 });
	keeping->terminal = take_fd(&master);
	*result = take_fd(&slave);
	return NULL;
}

/* tee() takes nothing out, and gives 0 only where a read would: at the end of the file. */
static bool is_deserted_fifo(int fd)
{
	struct statfs system;
	int ends[2];
	if (fstatfs(fd, &system) < 0 || system.f_type == PIPEFS_MAGIC || pipe(ends) < 0)
		return false;
	bool is_deserted = tee(fd, ends[1], 1, SPLICE_F_NONBLOCK) == 0;
	close(ends[0]);
	close(ends[1]);
	return is_deserted;
}

struct error *input_open(struct keeping *keeping, const char *name, int *result)
{
	if (strcmp(name, "terminal") == 0)
		return open_terminal(keeping, result);
	const char *path = strcmp(name, "null") == 0 ? "/dev/null" : name;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || fcntl(fd, F_SETFL, 0) < 0)
		return error_errno(errno, "cannot read %s", path);
	uint64_t give_up_ns = monotonic_ns() + WRITER_NS;
	while (is_deserted_fifo(fd) && monotonic_ns() < give_up_ns)
		keeping_wait(keeping, monotonic_ns() + WRITER_NS / 20);
	if (is_deserted_fifo(fd) && open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC) < 0)
		return error_errno(errno, "cannot keep %s open", path);
	*result = take_fd(&fd);
	return NULL;
}
