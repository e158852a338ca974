#include "fleet/http.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/containers.h"

/* curl's descriptors, each a file in memory. */
enum {
	BODY_FD,
	OUTCOME_FD, /* the status, a space, and the cause of a failure */
	UNREAD_FD,
	SETTINGS_FD,
	REPLY_FD,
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
		files->fds[i] = memfd_create("dwell-http", MFD_CLOEXEC);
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
			      "--globoff",
			      "--proto",
			      "=http,https",
			      "--connect-timeout",
			      "10",
			      "--config",
			      "/proc/self/fd/3",
			      "--output",
			      "/proc/self/fd/4",
			      "--data-binary",
			      "@-",
			      "--header",
			      "Content-Encoding: gzip",
			      "--header",
			      "Content-Type: application/octet-stream",
			      "--header",
			      "Expect:",
			      "--write-out",
			      "%{http_code} %{errormsg}",
			      NULL };
	struct child_program curl = { arguments, .fds = files->fds, .fd_count = FD_COUNT };
	return child_spawn(&curl, pid);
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
	AUTO(files_close) struct files files = { { -1, -1, -1, -1, -1 } };
	TRY(prepare(&files, request));
	signal(SIGCHLD, SIG_DFL); /* if it were ignored, curl's status would be lost */
	pid_t pid;
	int errnum = spawn_curl(&files, &pid), status = -1;
	if (errnum)
		return error_new("curl %s",
				 errnum == ENOENT ? "is not installed" : "cannot be run");
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	reply->body = read_whole(files.fds[REPLY_FD]);
	AUTO_ARRAY uint8_t *outcome = read_whole(files.fds[OUTCOME_FD]);
	char *cause;
	reply->status = strtol((const char *)outcome, &cause, 10);
	if (status == 0)
		return NULL;
	cause += strspn(cause, " ");
	if (*cause) /* which curl tells from 7.75 on */
		return error_new("%.*s", (int)strcspn(cause, "\n"), cause);
	return WIFEXITED(status) ? error_new("curl failed with status %d", WEXITSTATUS(status))
				 : error_new("curl was killed");
}
