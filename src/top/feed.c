#include "top/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/containers.h"

#define PATIENCE_MS 3000
#define MESSAGE_PREFIX "dwell: "

static void remove_folder(const char *path)
{
	AUTO_CLOSEDIR DIR *folder = opendir(path);
	for (struct dirent *entry; folder && (entry = readdir(folder));)
		unlinkat(dirfd(folder), entry->d_name, 0);
	rmdir(path);
}

static pid_t start_recorder(const char *const *argv)
{
	pid_t keeper = getpid(), pid = fork();
	if (pid)
		return pid;
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGTERM, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	/* By its own path, so that the recorder is not named "exe" where it shows as a waker. */
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	if (getppid() == keeper)
		execv(program ?: "/proc/self/exe", (char *const *)argv);
	dprintf(STDERR_FILENO, "cannot start the recorder: %s\n", strerror(errno));
	_exit(1);
}

/* Out of the terminal's session, neither a key nor a hang-up reaches the two. */
static void leave_terminal(int messages)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);
	dup2(messages, STDERR_FILENO);
}

static void keep(const struct feed *feed, int socket, const char *const *argv)
{
	leave_terminal(feed->messages);
	prctl(PR_SET_NAME, "top-keeper");
	sigaction(SIGCHLD, &(struct sigaction){ .sa_flags = SA_NOCLDSTOP }, NULL);
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	struct pollfd ends[] = { { signalfd(-1, &child, SFD_CLOEXEC), POLLIN, 0 },
				 { socket, POLLIN, 0 } };
	pid_t recorder = ends[0].fd < 0 ? -1 : start_recorder(argv);
	int status = W_EXITCODE(1, 0);
	if (recorder < 0) {
		dprintf(STDERR_FILENO, "cannot start the recorder: %s\n", strerror(errno));
	} else {
		poll(ends, 2, -1);
		kill(recorder, SIGTERM);
		kill(recorder, SIGCONT);
		poll(ends, 1, PATIENCE_MS);
		kill(recorder, SIGKILL);
		waitpid(recorder, &status, 0);
	}
	send(socket, &status, sizeof status, MSG_NOSIGNAL);
	poll(&ends[1], 1, -1);
	remove_folder(feed->folder);
}

static struct error *start(struct feed *feed, const char *const *options)
{
	const char *base = secure_getenv("TMPDIR");
	base = base && *base ? base : "/tmp";
	AUTO_FREE char *folder = xasprintf("%s/dwell-top-XXXXXX", base);
	if (!mkdtemp(folder))
		return error_new("cannot make a folder in %s: %s\nSet TMPDIR to another.", base,
				 strerror(errno));
	feed->folder = TAKE(folder);
	feed->path = xasprintf("%s/top.rec", feed->folder);

	AUTO_ARRAY const char **argv = NULL;
	const char *const first[] = { "dwell", "record", "-o", feed->path };
	for (size_t i = 0; i < COUNT_OF(first); i++)
		arrput(argv, first[i]);
	array_each(option, options)
		arrput(argv, *option);
	arrput(argv, NULL);

	feed->messages = memfd_create("messages", MFD_CLOEXEC);
	feed->keeper = feed->messages < 0 ? -1 : fork_with_socket(SOCK_SEQPACKET, &feed->socket);
	if (feed->keeper == 0) {
		keep(feed, feed->socket, argv);
		_exit(0);
	}
	return feed->keeper < 0 ? error_errno(errno, "cannot start the recorder") : NULL;
}

struct error *feed_create(const char *const *options, struct feed **result)
{
	struct feed *feed = xcalloc(1, sizeof *feed);
	feed->socket = feed->messages = -1;
	struct error *error = start(feed, options);
	if (error)
		feed_destroy(feed);
	else
		*result = feed;
	return error;
}

void feed_destroy(struct feed *feed)
{
	if (!feed)
		return;
	cleanup_close(&feed->socket);
	cleanup_close(&feed->messages);
	if (feed->keeper > 0)
		TEMP_FAILURE_RETRY(waitpid(feed->keeper, NULL, 0));
	if (feed->folder) /* in case the keeper was killed, or never ran */
		remove_folder(feed->folder);
	free(feed->folder);
	free(feed->path);
	free(feed);
}

bool feed_poll(struct feed *feed)
{
	if (!feed->has_ended) {
		feed->wait_status = -1;
		feed->has_ended = recv(feed->socket, &feed->wait_status, sizeof feed->wait_status,
				       MSG_DONTWAIT) >= 0;
	}
	return feed->has_ended;
}

struct error *feed_failure(const struct feed *feed)
{
	if (!feed->has_ended || !feed->wait_status)
		return NULL;
	if (feed->wait_status == -1)
		return error_new("the process that kept the recorder was killed");
	if (WIFSIGNALED(feed->wait_status))
		return error_new("the recorder died: %s", strsignal(WTERMSIG(feed->wait_status)));

	char said[4096] = "", words[sizeof said] = "", *out = words;
	if (pread(feed->messages, said, sizeof said - 1, 0) <= 0)
		return error_new("the recorder failed with status %d",
				 WEXITSTATUS(feed->wait_status));
	for (char *rest = said, *line; (line = strsep(&rest, "\n")) && *line;) {
		bool is_first = strncmp(line, MESSAGE_PREFIX, strlen(MESSAGE_PREFIX)) == 0;
		line += is_first ? strlen(MESSAGE_PREFIX) : strspn(line, " ");
		out = stpcpy(stpcpy(out, out == words ? "" : "\n"), line);
	}
	return error_new("%s", words);
}
