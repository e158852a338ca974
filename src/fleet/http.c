#include "fleet/http.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/containers.h"

#define STATUS_DIGITS 3

/* curl's descriptors, each a file in memory. */
enum {
	BODY_FD,
	REPLY_FD,
	MESSAGE_FD,
	SETTINGS_FD,
	FD_COUNT,
};

struct files {
	int fds[FD_COUNT];
};

static void files_close(struct files *files)
{
	for (int i = 0; i < FD_COUNT; i++)
		cleanup_close(&files->fds[i]);
}

static void put_setting(int fd, const char *name, const char *value)
{
	AUTO_FREE char *escaped = xcalloc(2 * strlen(value) + 1, 1);
	char *out = escaped;
	for (const char *at = value; *at; at++) {
		if (strchr("\\\"\n\r", *at))
			*out++ = '\\';
		*out++ = *at == '\n' ? 'n' : *at == '\r' ? 'r' : *at;
	}
	dprintf(fd, "%s = \"%s\"\n", name, escaped);
}

static struct error *prepare(struct files *files, const struct http_request *request)
{
	for (int i = 0; i < FD_COUNT; i++) {
		AUTO_CLOSE int fd = memfd_create("dwell-http", MFD_CLOEXEC);
		files->fds[i] = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, FD_COUNT);
		if (files->fds[i] < 0)
			return error_errno(errno, "cannot prepare the request");
	}
	put_setting(files->fds[SETTINGS_FD], "url", request->url);
	if (request->credentials)
		put_setting(files->fds[SETTINGS_FD], "user", request->credentials);
	dprintf(files->fds[SETTINGS_FD], "max-time = %u\n", request->timeout_s);
	if (pwrite(files->fds[BODY_FD], request->gzipped_body, request->size, 0) !=
	    (ssize_t)request->size)
		return error_errno(errno, "cannot prepare the request");
	return NULL;
}

/* Returns 0 or an errno. */
static int spawn_curl(const struct files *files, pid_t *pid)
{
	/* --disable, which must come first, keeps a .curlrc from turning verification off. */
	char *arguments[] = { "curl",
			      "--disable",
			      "--silent",
			      "--show-error",
			      "--globoff",
			      "--proto",
			      "=http,https",
			      "--connect-timeout",
			      "10",
			      "--config",
			      "/proc/self/fd/3",
			      "--data-binary",
			      "@-",
			      "--header",
			      "Content-Encoding: gzip",
			      "--header",
			      "Content-Type: application/octet-stream",
			      "--header",
			      "Expect:",
			      "--write-out",
			      "%{http_code}",
			      NULL };
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < FD_COUNT; i++)
		posix_spawn_file_actions_adddup2(&actions, files->fds[i], i);
	posix_spawn_file_actions_addclosefrom_np(&actions, FD_COUNT);
	int errnum = posix_spawnp(pid, arguments[0], &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	return errnum;
}

static uint8_t *read_whole(int fd)
{
	struct stat status;
	uint8_t *bytes = NULL;
	size_t size = fstat(fd, &status) == 0 ? status.st_size : 0, done = 0;
	arrsetlen(bytes, size);
	for (ssize_t got; done < size && (got = pread(fd, bytes + done, size - done, done)) > 0;)
		done += got;
	arrsetlen(bytes, done);
	arrput(bytes, '\0'); /* which stays, past its length */
	arrsetlen(bytes, done);
	return bytes;
}

struct error *http_post(const struct http_request *request, struct http_reply *reply)
{
	AUTO(files_close) struct files files = { { -1, -1, -1, -1 } };
	TRY(prepare(&files, request));
	signal(SIGCHLD, SIG_DFL); /* if it were ignored, curl's status would be lost */
	pid_t pid;
	int errnum = spawn_curl(&files, &pid), status = -1;
	if (errnum)
		return error_new("curl %s",
				 errnum == ENOENT ? "is not installed" : "cannot be run");
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	reply->body = read_whole(files.fds[REPLY_FD]);
	if (status != 0 || arrlen(reply->body) < STATUS_DIGITS) {
		AUTO_ARRAY uint8_t *message = read_whole(files.fds[MESSAGE_FD]);
		const char *text = (const char *)message, *cause = strstr(text, ") ");
		cause = cause ? cause + 2 : "curl failed"; /* after "curl: (7) " */
		return error_new("%.*s", (int)strcspn(cause, "\n"), cause);
	}
	size_t size = arrlenu(reply->body) - STATUS_DIGITS;
	reply->status = strtol((const char *)reply->body + size, NULL, 10);
	arrsetlen(reply->body, size);
	return NULL;
}
