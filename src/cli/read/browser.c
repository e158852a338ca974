#include "cli/read/browser.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "base/containers.h"
#include "target/account.h"

static const char *variable(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

/* Splits the command at its spaces. The path takes the place of a word "%s", or else comes last. */
static void execute(char *command, const char *path)
{
	AUTO_ARRAY const char **words = NULL;
	bool has_path = false;
	for (const char *word; (word = strsep(&command, " "));) {
		bool is_path = words && strcmp(word, "%s") == 0;
		has_path |= is_path;
		if (*word)
			arrput(words, is_path ? path : word);
	}
	if (!words)
		return;
	if (!has_path)
		arrput(words, path);
	arrput(words, NULL);
	execvp(words[0], (char **)words);
}

/* Returns only if none of the commands, which have colons between them, can be started. */
static void become_browser(const char *commands, const char *path, const struct account *account)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	if (nothing < 0 || setsid() < 0 || (account->name && !account_assume(account)))
		return;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(nothing, fd);
	signal(SIGPIPE, SIG_DFL);
	AUTO_FREE char *copy = xstrdup(commands);
	errno = ENOENT;
	for (char *rest = copy; rest;)
		execute(strsep(&rest, ":"), path);
}

struct error *open_in_browser(const char *path)
{
	if (!variable("DISPLAY") && !variable("WAYLAND_DISPLAY"))
		return NULL;
	AUTO(account_deinit) struct account account = { 0 };
	if (geteuid() == 0 && variable("SUDO_UID")) {
		AUTO_ERROR struct error *error = account_init(&account, variable("SUDO_UID"));
		if (error || account.uid == 0)
			return error_new("no browser is started as root: open the page yourself");
	}

	const char *commands = variable("BROWSER") ?: "xdg-open";
	int ends[2], failure = 0;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(errno, "cannot start %s", commands);
	pid_t child = fork();
	if (child == 0) {
		become_browser(commands, path, &account);
		(void)!write(ends[1], &errno, sizeof errno);
		_exit(EXIT_FAILURE);
	}
	if (child < 0)
		failure = errno;
	close(ends[1]);
	(void)!read(ends[0], &failure, sizeof failure); /* an exec closes the pipe */
	close(ends[0]);
	return failure ? error_errno(failure, "cannot start %s", commands) : NULL;
}
