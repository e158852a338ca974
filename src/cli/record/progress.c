#include "cli/record/progress.h"

#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/messages.h"

#define REDRAW_NS (200 * NS_PER_MS)

static bool owns_terminal(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	return foreground < 0 ? isatty(STDERR_FILENO) : foreground == getpgrp();
}

void progress_init(struct progress *progress, bool wanted, bool beside_command, const char *path)
{
	*progress = (struct progress){ .is_live = wanted && !beside_command };
	if (wanted && beside_command && owns_terminal())
		say("Recording to %s until the command exits, or Ctrl-C.", path);
}

void progress_update(struct progress *progress, const struct recorder_status *status)
{
	uint64_t now_ns = monotonic_ns();
	if (!progress->is_live || now_ns < progress->next_ns)
		return;
	progress->next_ns = now_ns + REDRAW_NS;
	/* A write to a terminal that is paused would hold up the recording. */
	if (!owns_terminal() ||
	    poll(&(struct pollfd){ .fd = STDERR_FILENO, .events = POLLOUT }, 1, 0) <= 0)
		return;

	char lost[40] = "";
	if (status->lost_samples)
		snprintf(lost, sizeof lost, " (%ju lost)", (uintmax_t)status->lost_samples);
	char line[160];
	snprintf(line, sizeof line,
		 "Recording: %.1f s, %zu thread%s, %ju samples%s, %ju KB. Ctrl-C ends it.",
		 (double)(now_ns - status->start_ns) / NS_PER_S, status->threads,
		 status->threads == 1 ? "" : "s", (uintmax_t)status->samples, lost,
		 (uintmax_t)(status->file_bytes + 999) / 1000);
	struct winsize size = { 0 };
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	fprintf(stderr, "\r%.*s\033[K", (size.ws_col ?: 80) - 1, line);
	progress->is_drawn = true;
}

void progress_erase(struct progress *progress)
{
	if (progress->is_drawn)
		fputs("\r\033[K", stderr);
	progress->is_drawn = false;
}
