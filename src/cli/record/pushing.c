#include "cli/record/pushing.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <syslog.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/containers.h"
#include "cli/messages.h"
#include "render/text/figures.h"

struct round {
	const struct record_options *options;
	struct pusher *pusher;
	bool cannot_read, cannot_send; /* and has said so */
};

static void tell(const struct round *round, const char *message)
{
	if (round->options->detach)
		syslog(LOG_WARNING, "%s: %s", round->options->output_path, message);
	else
		say("%s", message);
}

static void tell_if_new(const struct round *round, bool *is_failing, const struct error *error)
{
	if (!!error != *is_failing)
		tell(round, error ? error->message : "Pushing works again.");
	*is_failing = error;
}

static void tell_losses(struct round *round)
{
	struct pusher *pusher = round->pusher;
	size_t *dropped = &pusher->sender.spool.dropped;
	AUTO_FREE char *batches =
		xasprintf("%s lost: the spool is full.",
			  figure_count(*dropped, "batch was", "batches were").text);
	AUTO_FREE char *time = xasprintf(
		"%s left the file before it could be pushed.\nRaise --keep or --max-size.",
		figure_time(pusher->missed_ns).text);
	if (*dropped)
		tell(round, batches);
	if (pusher->missed_ns)
		tell(round, time);
	*dropped = pusher->missed_ns = 0;
}

/* Returns whether the recorder has ended, or died, by then. */
static bool await_end(uint64_t until_ns)
{
	uint64_t left_ns = until_ns - MIN(until_ns, monotonic_ns());
	return poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1,
		    left_ns / NS_PER_MS + 1) > 0;
}

static void deliver(struct round *round)
{
	const struct record_options *options = round->options;
	struct sender *sender = &round->pusher->sender;
	uint64_t next_ns = monotonic_ns() + options->push_interval_ns;
	for (bool is_sent = false, is_last = false; !is_last;) {
		is_last = await_end(is_sent ? next_ns : MIN(next_ns, sender->retry_ns));
		if (is_last || monotonic_ns() >= next_ns) {
			next_ns = monotonic_ns() + options->push_interval_ns;
			AUTO_ERROR struct error *error =
				push_news(round->pusher, options->output_path, is_last);
			tell_if_new(round, &round->cannot_read, error);
			tell_losses(round);
		}
		is_sent = is_last || sender_flush(sender, next_ns);
		tell_if_new(round, &round->cannot_send, sender->failure ?: sender->held);
	}
	AUTO_ERROR struct error *error = finish_pushing(round->pusher, &options->push);
	if (error)
		tell(round, error->message);
	else if (sender->held)
		tell_if_new(round, &round->cannot_send, sender->held);
}

/* It keeps the recorder's blocked signals, so only the end of its socket ends it. */
static __attribute__((noreturn)) void push_until_the_end(int socket, struct round *round)
{
	setsid();
	prctl(PR_SET_NAME, "dwell-push");
	dup2(socket, STDIN_FILENO);
	dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
	if (round->options->detach)
		dup2(STDOUT_FILENO, STDERR_FILENO);
	close_range(STDERR_FILENO + 1, ~0U, 0);
	if (read(STDIN_FILENO, &(char){ 0 }, 1) == 1)
		deliver(round);
	_exit(0);
}

struct error *pushing_init(struct pushing *pushing, const struct record_options *options)
{
	AUTO(pusher_deinit) struct pusher pusher;
	TRY(open_pusher(&pusher, &options->push));
	int socket;
	pid_t pid = fork_with_socket(SOCK_STREAM, &socket);
	if (pid < 0)
		return error_errno(errno, "cannot start to push");
	if (pid == 0)
		push_until_the_end(socket,
				   &(struct round){ .options = options, .pusher = &pusher });
	*pushing = (struct pushing){ pid, socket };
	return NULL;
}

void pushing_begin(const struct pushing *pushing)
{
	if (pushing->pid)
		send(pushing->socket, "", 1, MSG_NOSIGNAL);
}

void pushing_finish(struct pushing *pushing)
{
	if (!pushing->pid)
		return;
	close(pushing->socket);
	TEMP_FAILURE_RETRY(waitpid(pushing->pid, NULL, 0));
	pushing->pid = 0;
}
