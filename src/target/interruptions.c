#include "target/interruptions.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/cleanup.h"

bool signal_is_ignored(int signal)
{
	struct sigaction action;
	return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

struct error *interruptions_init(struct interruptions *interruptions, const struct command *command)
{
	*interruptions = (struct interruptions){ .fd = -1,
						 .command = command,
						 .keyboard_is_ignored = signal_is_ignored(SIGINT) };
	/* A closed pipe or a file size limit then shows as a failed write. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGQUIT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, STOP_SIGNAL);
	if (!signal_is_ignored(SIGHUP)) /* as under nohup */
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	interruptions->fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	if (interruptions->fd < 0)
		return error_errno(errno, "cannot wait for signals");
	return command ? group_signals_init(&interruptions->group) : NULL;
}

void interruptions_deinit(struct interruptions *interruptions)
{
	group_signals_deinit(&interruptions->group);
	cleanup_close(&interruptions->fd);
}

static void pass_on(const struct interruptions *interruptions, int signal, bool from_keyboard)
{
	pid_t pid = interruptions->command->pid, group = getpgid(pid);
	bool to_group = group_signals_saw(&interruptions->group, signal) || from_keyboard;
	if (!to_group)
		kill(pid, signal);
	else if (group == pid) /* without dwell, it would have led the group that was signalled */
		kill(-group, signal);
}

void interruptions_forget_command(struct interruptions *interruptions)
{
	group_signals_deinit(&interruptions->group);
	interruptions->command = NULL;
}

static bool is_key(int signal)
{
	return signal == SIGINT || signal == SIGQUIT;
}

int interruptions_next(struct interruptions *interruptions, bool *from_keyboard)
{
	for (struct signalfd_siginfo info; read(interruptions->fd, &info, sizeof info) > 0;) {
		bool is_typed = is_key(info.ssi_signo) && info.ssi_code == SI_KERNEL;
		if (info.ssi_signo == SIGCHLD || (is_typed && interruptions->keyboard_is_ignored))
			continue;
		if (from_keyboard)
			*from_keyboard = is_typed;
		return info.ssi_signo;
	}
	return 0;
}

void interruptions_take(struct interruptions *interruptions)
{
	bool from_keyboard;
	for (int signal; (signal = interruptions_next(interruptions, &from_keyboard));) {
		if (is_key(signal) && interruptions->command)
			pass_on(interruptions, signal, from_keyboard);
		if (signal == STOP_SIGNAL)
			interruptions->must_stop = true;
		else if (!interruptions_demand_exit(interruptions))
			interruptions->last = signal;
	}
}

bool interruptions_demand_exit(const struct interruptions *interruptions)
{
	return interruptions->last == SIGTERM || interruptions->last == SIGHUP;
}
