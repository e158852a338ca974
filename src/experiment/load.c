#include "experiment/load.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include "base/memory.h"

static void set_number(const char *variable, unsigned number)
{
	AUTO_FREE char *text = xasprintf("%u", number);
	setenv(variable, text, true);
}

static __attribute__((noreturn)) void generate(const struct load *load, const struct cell *cell,
					       unsigned index)
{
	if (cell->load_session == SESSION_NEW)
		setsid();
	else
		setpgid(0, 0); /* its `kill 0` is its own affair */
	set_number("DWELL_LOAD_INDEX", index + 1);
	set_number("DWELL_LOAD_COUNT", load->count);
	/* Nobody reads the byte, so it wakes them all. Without one, the keeper has died. */
	struct pollfd gate = { .fd = load->gate[0], .events = POLLIN };
	if (TEMP_FAILURE_RETRY(poll(&gate, 1, -1)) > 0 && gate.revents & POLLIN)
		child_run_script(cell->hooks[HOOK_LOAD]);
	_exit(1);
}

/* A session can only be joined by a fork from within it. Returns an errno. */
static int fork_generators(const struct load *load, const struct cell *cell, struct streams streams)
{
	close(load->gate[1]);
	if (cell->load_session == SESSION_OTHER)
		setsid();
	child_settle(streams);
	for (unsigned i = 0; i < load->count; i++) {
		pid_t pid = fork();
		if (pid < 0)
			return errno;
		if (pid == 0)
			generate(load, cell, i);
		load->generators[i].pid = pid;
	}
	return 0;
}

struct error *load_hold(struct load *load, struct keeping *keeping, const struct cell *cell,
			struct streams streams)
{
	load->count = cell->generators;
	if (!load->count)
		return NULL;
	pid_t parent = pipe2(load->gate, O_CLOEXEC) < 0 ? -1 : fork();
	if (parent == 0)
		_exit(fork_generators(load, cell, streams));
	int status;
	if (parent < 0 || waitpid(parent, &status, 0) < 0)
		return error_errno(errno, "cannot start the load");
	if (status)
		return error_errno(WIFEXITED(status) ? WEXITSTATUS(status) : EINTR,
				   "cannot start %u load generators", load->count);
	for (unsigned i = 0; i < load->count; i++)
		keeping_watch(keeping, &load->generators[i]);
	return NULL;
}

void load_release(const struct load *load)
{
	if (load->count)
		(void)!write(load->gate[1], "", 1);
}

bool load_has_exited(const struct load *load)
{
	for (unsigned i = 0; i < load->count; i++)
		if (!load->generators[i].exit_ns)
			return false;
	return true;
}
