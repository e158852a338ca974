#include "cli/record/survivors.h"

#include "base/containers.h"
#include "base/text.h"
#include "cli/messages.h"
#include "cli/record/summary.h"
#include "target/proc.h"

#define MOST_NAMED 3

static bool has_parent_among(const struct survivor *survivor, const struct survivor *survivors)
{
	struct proc_status status;
	if (!proc_read_status(survivor->pid, &status))
		return false;
	array_each(other, survivors)
		if (other->pid == status.ppid)
			return true;
	return false;
}

static int compare_pids(const void *a, const void *b)
{
	return COMPARE(((const struct survivor *)a)->pid, ((const struct survivor *)b)->pid);
}

/* Those that the others descend from, as an stb_ds array. */
static struct survivor *find_roots(const struct survivor *survivors)
{
	struct survivor *roots = NULL;
	array_each(survivor, survivors)
		if (!has_parent_among(survivor, survivors))
			arrput(roots, *survivor);
	array_sort(roots, compare_pids);
	return roots;
}

/* "postgres (812) and 5 more processes" */
static char *name_them(const struct survivor *survivors)
{
	AUTO_ARRAY struct survivor *roots = find_roots(survivors);
	size_t named = MIN(arrlenu(roots), MOST_NAMED), more = arrlenu(survivors) - named;
	AUTO_FREE char *list = xstrdup("");
	for (size_t i = 0; i < named; i++) {
		AUTO_FREE char *before = list, *name = text_printable(roots[i].name);
		list = xasprintf("%s%s%s (%d)", before, i ? ", " : "", name, roots[i].pid);
	}
	return more ? xasprintf("%s and %zu more process%s", list, more, more == 1 ? "" : "es")
		    : TAKE(list);
}

static const char *sudo(void)
{
	return geteuid() == 0 && getenv("SUDO_UID") ? "sudo " : "";
}

void announce_left_behind(const struct survivor *survivors)
{
	if (!arrlen(survivors))
		return;
	AUTO_ARRAY struct survivor *roots = find_roots(survivors);
	AUTO_FREE char *names = name_them(survivors), *pids = xstrdup("");
	array_each(root, roots) {
		AUTO_FREE char *before = pids;
		pids = xasprintf("%s%s%d", before, *before ? "," : "", root->pid);
	}
	say("The command left %s running.\n"
	    "To record on from now: %sdwell record -p %s\n"
	    "To record on without a break, add --follow or --detach next time.",
	    names, sudo(), pids);
}

void announce_following(const struct survivor *survivors, const char *path, bool is_detached)
{
	AUTO_FREE char *names = arrlen(survivors) ? name_them(survivors) : xstrdup("on");
	AUTO_FREE char *file = recording_argument(path);
	say("Recording %s%s.\n"
	    "To read it meanwhile: dwell report%s, dwell top%s\n"
	    "To end it, and leave them running: %s%sdwell stop%s",
	    names, is_detached ? " in the background" : "", file, file,
	    is_detached ? "" : "Ctrl-C, or ", sudo(), file);
}
