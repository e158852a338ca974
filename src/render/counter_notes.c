#include "render/counter_notes.h"

#include <string.h>

#include "base/containers.h"

/* The counters that one thing is said of. */
struct note_group {
	const char *label, *reason;
	char *names;
};

static void say_of(struct note_group **groups, const char *name, const char *label,
		   const char *reason)
{
	array_each(group, *groups) {
		if (strcmp(group->label, label) == 0 && strcmp(group->reason, reason) == 0) {
			AUTO_FREE char *before = group->names;
			group->names = xasprintf("%s, %s", before, name);
			return;
		}
	}
	arrput(*groups, ((struct note_group){ label, reason, xstrdup(name) }));
}

static void judge_counter(const struct counts *counts, counter_id id, struct amount amount,
			  struct note_group **groups)
{
	const char *name = counter_name(counts->recording, id);
	enum count_domain domain = counts->recording->counters[id].domain;
	if (!amount_is_known(amount)) {
		say_of(groups, name, "Unavailable", counts_reason(counts, id, amount));
		return;
	}
	if (amount.marks & AMOUNT_SCALED)
		say_of(groups, name, "Scaled", "multiplexing left part of the time uncounted");
	if (amount.marks & AMOUNT_SHORT)
		say_of(groups, name, "Too low", "threads ran uncounted for part of the time");
	if (amount.marks & AMOUNT_ESTIMATED)
		say_of(groups, name, "Estimated",
		       "the range cuts counts, which are shared out by time");
	if (domain != DOMAIN_ALL)
		say_of(groups, name, domain == DOMAIN_USER ? "User mode only" : "Kernel mode only",
		       "");
}

/* Frees the groups. */
static char **word_notes(struct note_group *groups)
{
	char **notes = NULL;
	array_each(group, groups) {
		AUTO_FREE char *names = group->names;
		char *note = *group->reason
				     ? xasprintf("%s: %s; %s.", group->label, names, group->reason)
				     : xasprintf("%s: %s.", group->label, names);
		for (char *at = note; (at = strchr(at, '\n'));)
			*at = ' ';
		arrput(notes, note);
	}
	arrfree(groups);
	return notes;
}

char **list_counter_notes(const struct counts *counts, struct count_scope scope)
{
	struct note_group *groups = NULL;
	for (counter_id id = 0; id < counts->counters; id++)
		judge_counter(counts, id, counts_get(counts, scope, id), &groups);
	return word_notes(groups);
}

/* Frees the notes. */
static void print_notes(const struct screen *screen, char **notes)
{
	array_each(note, notes) {
		screen_paragraph(screen, INK_YELLOW, "%s", *note);
		free(*note);
	}
	arrfree(notes);
}

void print_notes_on(const struct screen *screen, const struct counts *counts, counter_id counter)
{
	struct note_group *groups = NULL;
	judge_counter(counts, counter, counts_get_whole(counts, SCOPE_ALL, counter), &groups);
	if (groups)
		fputc('\n', screen->out);
	print_notes(screen, word_notes(groups));
}

void print_counter_notes(const struct screen *screen, const struct counts *counts)
{
	print_notes(screen, list_counter_notes(counts, SCOPE_ALL));
}
