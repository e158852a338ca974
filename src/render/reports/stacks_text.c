#include <math.h>
#include <string.h>

#include "analysis/profile/groups.h"
#include "analysis/profile/processes.h"
#include "analysis/profile/site.h"
#include "analysis/profile/tasks.h"
#include "base/containers.h"
#include "render/reports/stacks.h"
#include "render/text/phrases.h"
#include "render/text/stack_lines.h"

#define MOST_NAMES 4
#define MOST_TIDS 3
#define MOST_OBJECTS 3
#define MOST_TASK_GROUPS 10
/* Over several rounds, a busy thread has ever new stacks. */
#define MOST_SEEN_ONCE 5

static const char *const no_stack_reasons[NO_STACK_COUNT] = {
	[NO_STACK_FORBIDDEN] = "no stack: that takes perf events; use sudo, or see 'dwell doctor'",
	[NO_STACK_REFUSED] = "no stack: it may not be stopped; see 'dwell doctor'",
	[NO_STACK_NO_ANSWER] = "no stack: for a second it had no CPU, or stayed in the kernel",
};

static const char *const endings[STACK_END_COUNT] = {
	[STACK_IN_EXEC] = "no stack: in exec",
	[STACK_IN_EXIT] = "no stack: exiting",
	[STACK_KERNEL_THREAD] = "no stack: a worker of the kernel",
	[STACK_OVER_LIMIT] = "truncated: deeper than --stack-limit",
	[STACK_UNREADABLE] = "truncated: stack memory could not be read",
	[STACK_NO_UNWIND_INFO] = "truncated: code with no unwind tables",
	[STACK_NO_BINARY] = "truncated: a binary could not be read",
	[STACK_GENERATED_CODE] = "truncated: generated code, whose frame pointer is not known",
	[STACK_NO_REGISTER] = "truncated: needs a register that only waking the thread would give",
	[STACK_BAD_FRAME] = "truncated: the next frame is not plausible",
	[STACK_FOREIGN_ABI] = "truncated: 32-bit code",
	[STACK_MOVED_ON] = "no stack: it kept moving on while being read",
	[STACK_NO_ACCESS] = "no stack: this user may not read its memory; see 'dwell doctor'",
	[STACK_IN_KERNEL] = "no stack: it runs in the kernel; use sudo, or see 'dwell doctor'",
};

static void print_title(const struct screen *screen, const struct dump *dump)
{
	AUTO_FREE char *facts =
		xasprintf(" (pid %u): %s", dump->pid,
			  figure_count(arrlen(dump->threads), "thread", "threads").text);
	if (dump->rounds > 1)
		phrase_add(&facts, ", %u rounds in %s", dump->rounds,
			   figure_time(dump->duration_ns).text);
	AUTO_FREE char *words = join_words(&dump->dictionary, dump->argv);
	AUTO_FREE char *title = screen_fit(screen, *words ? words : "A process",
					   MAX(screen->width - text_columns(facts) - 1, 20), false);
	screen_paragraph(screen, INK_PLAIN, "%s%s.", title, facts);
}

static void print_states(const struct screen *screen, const struct dump *dump,
			 const struct group *groups)
{
	static const char *const names[STATE_COUNT] = { "running", "waiting for a CPU", "blocked" };
	double samples[STATE_COUNT] = { 0 }, total = 0;
	array_each(group, groups) {
		samples[group->activity.state] += group->samples;
		total += group->samples;
	}
	AUTO_FREE char *line = NULL;
	for (int state = 0; state < STATE_COUNT; state++) {
		if (samples[state] > 0 && dump->rounds > 1)
			phrase_add(&line, "%s%s %s", line ? ", " : "",
				   figure_percent(samples[state], total).text, names[state]);
		else if (samples[state] > 0)
			phrase_add(&line, "%s%.0f %s", line ? ", " : "", samples[state],
				   names[state]);
	}
	size_t never_moved = 0;
	array_each(thread, dump->threads)
		never_moved += thread->never_moved;
	if (dump->rounds > 1 && never_moved)
		phrase_add(&line, ". %s never moved",
			   figure_count(never_moved, "thread", "threads").text);
	screen_paragraph(screen, INK_PLAIN, "%s.%s", line ?: "No stacks",
			 dump->rounds > 1 ? "" : " Innermost calls come first.");
}

static void print_heading(const struct screen *screen, const struct dump *dump,
			  const struct group *group)
{
	const struct activity *activity = &group->activity;
	size_t threads = arrlenu(group->threads);
	AUTO_FREE char *line = xasprintf("%s %s", figure_count(threads, "thread", "threads").text,
					 thread_state_name(activity->state));
	if (activity->kind)
		phrase_add(&line, " (%s%s)", wait_kind_name(activity->kind),
			   activity->is_uninterruptible ? ", uninterruptible" : "");
	if (group->never_moved == threads)
		phrase_add(&line, ", never moved");
	else if (dump->rounds > 1 && threads == 1)
		phrase_add(&line, " in %.0f of %u rounds", (double)group->samples, dump->rounds);
	else if (dump->rounds > 1)
		phrase_add(&line, ", %.1f at a time", (double)group->samples / dump->rounds);
	if (group->never_moved && group->never_moved < threads)
		phrase_add(&line, "; %zu never moved", group->never_moved);
	screen_paragraph(screen, state_ink(activity->state), "%s", line);
}

/* "worker 12 13 14 and 5 more", for each name. */
static char *list_threads(const struct dump *dump, const struct group *group, bool is_full)
{
	struct {
		string_id key;
		const struct dumped_thread **value;
	} *names = NULL;
	array_each(index, group->threads) {
		const struct dumped_thread *thread = &dump->threads[*index];
		const struct dumped_thread **alike = hmget(names, thread->name);
		arrput(alike, thread);
		hmput(names, thread->name, alike);
	}
	char *text = NULL;
	size_t size, listed = 0;
	FILE *out = open_memstream(&text, &size);
	map_each(name, names) {
		size_t count = arrlenu(name->value);
		count = is_full || count <= MOST_TIDS + 1 ? count : MOST_TIDS;
		if (is_full || name - names < MOST_NAMES) {
			fprintf(out, "%s%s", listed ? ", " : "",
				dictionary_text(&dump->dictionary, name->key));
			for (size_t i = 0; i < count; i++, listed++)
				fprintf(out, " %u%s", name->value[i]->tid,
					name->value[i]->tid == dump->pid ? " (main)" : "");
		}
		arrfree(name->value);
	}
	if (listed < arrlenu(group->threads))
		fprintf(out, " and %zu more", arrlenu(group->threads) - listed);
	fclose(out);
	hmfree(names);
	return text;
}

/* "ledger_lock, held by bookkeeper 7", or "tcp 10.0.0.1:80 (receive)". */
static char *describe_awaited(const struct dictionary *dictionary, const struct awaited *awaited)
{
	char *text =
		xstrdup(awaited->object ? dictionary_text(dictionary, awaited->object) : "a lock");
	if (awaited->operation)
		phrase_add(&text, " (%s)", dictionary_text(dictionary, awaited->operation));
	if (awaited->holder_tid)
		phrase_add(&text, ", held by %s %u",
			   dictionary_text(dictionary, awaited->holder_name), awaited->holder_tid);
	return text;
}

static void print_objects(const struct screen *screen, const struct dump *dump,
			  const struct group *group, bool is_full)
{
	size_t total = arrlenu(group->objects);
	size_t shown = is_full || total <= MOST_OBJECTS + 1 ? total : MOST_OBJECTS;
	for (size_t i = 0; i < shown; i++) {
		const struct group_object *object = &group->objects[i];
		AUTO_FREE char *name = describe_awaited(&dump->dictionary, &object->key);
		AUTO_FREE char *line =
			object->threads == arrlenu(group->threads)
				? xasprintf("waiting for %s", name)
				: xasprintf("%zu waiting for %s", object->threads, name);
		screen_indented(screen, INK_PLAIN, 2, line);
	}
	if (shown < total)
		fprintf(screen->out, "  and for %zu more; --full lists them\n", total - shown);
}

static void print_activity(const struct screen *screen, const struct dump *dump,
			   const uint8_t *owners, const struct activity *activity)
{
	print_stack(screen, &dump->dictionary, owners, activity->stack);
	const char *remark =
		no_stack_reasons[activity->no_stack] ?: endings[activity_end(dump, activity)];
	if (activity->no_stack == NO_STACK_REFUSED && dump->debugger_pid)
		remark = "no stack: a debugger holds it";
	if (remark)
		fprintf(screen->out, "    [%s]\n", remark);
}

static void print_deadlock(const struct screen *screen, const struct dump *dump,
			   const uint8_t *owners, const struct thread_activity *cycle)
{
	fputc('\n', screen->out);
	if (arrlenu(cycle) == 1)
		screen_paragraph(screen, INK_YELLOW,
				 "Deadlock: a thread waits for a mutex that it holds itself");
	else
		screen_paragraph(screen, INK_YELLOW, "Deadlock: %zu threads wait for each other",
				 arrlenu(cycle));
	array_each(link, cycle) {
		const struct dumped_thread *thread = &dump->threads[link->thread];
		AUTO_FREE char *name = describe_awaited(&dump->dictionary, &link->awaited);
		AUTO_FREE char *line = xasprintf("%s %u waits for %s",
						 dictionary_text(&dump->dictionary, thread->name),
						 thread->tid, name);
		screen_indented(screen, INK_BOLD, 2, line);
		print_activity(screen, dump, owners, &link->activity);
	}
}

static bool is_shown_as_deadlock(const struct dump *dump, const struct group *group)
{
	array_each(index, group->threads)
		if (!dump->threads[*index].is_deadlocked)
			return false;
	return group->samples == arrlenu(group->threads) * dump->rounds;
}

static void print_group(const struct screen *screen, const struct dump *dump, const uint8_t *owners,
			const struct group *group)
{
	fputc('\n', screen->out);
	print_heading(screen, dump, group);
	AUTO_FREE char *threads = list_threads(dump, group, !owners);
	screen_indented(screen, INK_BOLD, 2, threads);
	print_objects(screen, dump, group, !owners);
	print_activity(screen, dump, owners, &group->activity);
}

static void print_tasks(const struct screen *screen, const struct dump *dump, const uint8_t *owners)
{
	size_t total = arrlenu(dump->tasks), shown = owners ? MIN(total, MOST_TASK_GROUPS) : total;
	for (size_t i = 0; i < shown; i++) {
		const struct task_group *group = &dump->tasks[i];
		const struct activity *key = &group->key;
		const char *reason = task_reason(&dump->dictionary, key->stack, key->kind);
		bool is_go = is_goroutine(&dump->dictionary, key->stack);
		struct figure count =
			figure_count(MAX(round(group->tasks / dump->rounds), 1),
				     is_go ? "goroutine" : "task", is_go ? "goroutines" : "tasks");
		AUTO_FREE char *how =
			key->kind ? xasprintf("parked (%s%s%s)", wait_kind_name(key->kind),
					      reason ? ", " : "", reason ?: "")
				  : xstrdup("waiting for a thread");
		fputc('\n', screen->out);
		screen_paragraph(screen, state_ink(key->state), "%s%s %s",
				 group->is_estimated || dump->rounds > 1 ? "About " : "",
				 count.text, how);
		print_activity(screen, dump, owners, &group->key);
	}
	if (shown < total)
		fprintf(screen->out, "\nTasks have %zu more stacks. --full shows all.\n",
			total - shown);
}

static void print_remarks(const struct screen *screen, const struct dump *dump, size_t left_out)
{
	if (left_out || dump->end || dump->debugger_pid || dump->notes)
		fputc('\n', screen->out);
	if (left_out)
		screen_paragraph(screen, INK_PLAIN, "%s seen only once. --full shows all.",
				 figure_count(left_out, "more stack was", "more stacks were").text);
	if (dump->debugger_pid)
		screen_paragraph(screen, INK_PLAIN,
				 "A debugger or tracer (pid %u) holds the process.",
				 dump->debugger_pid);
	array_each(note, dump->notes)
		screen_paragraph(screen, INK_PLAIN, "%s",
				 dictionary_text(&dump->dictionary, *note));
	if (dump->end)
		screen_paragraph(screen, INK_YELLOW, "This is partial: %s after %s.",
				 dump->end == DUMP_INTERRUPTED ? "dwell was interrupted"
							       : "the process exited",
				 figure_count(dump->rounds, "round", "rounds").text);
}

void render_dump_text(const struct screen *screen, const struct dump *dump, bool is_full)
{
	AUTO(groups_deinit) struct group *groups = group_dump(dump);
	AUTO_FREE uint8_t *owners = is_full ? NULL : find_owners(&dump->dictionary);
	print_title(screen, dump);
	print_states(screen, dump, groups);
	array_each(cycle, dump->deadlocks)
		print_deadlock(screen, dump, owners, *cycle);
	/* A Go program's own code is in its goroutines, and most of its threads only wait for them.
	 */
	bool tasks_lead = dump->tasks && is_goroutine(&dump->dictionary, dump->tasks[0].key.stack);
	if (tasks_lead)
		print_tasks(screen, dump, owners);
	size_t seen_once = 0;
	array_each(group, groups) {
		if (!is_full && is_shown_as_deadlock(dump, group))
			continue;
		bool is_rare = !is_full && dump->rounds > 1 && group->samples == 1;
		seen_once += is_rare;
		if (!is_rare || seen_once <= MOST_SEEN_ONCE)
			print_group(screen, dump, owners, group);
	}
	if (!tasks_lead)
		print_tasks(screen, dump, owners);
	print_remarks(screen, dump, seen_once - MIN(seen_once, MOST_SEEN_ONCE));
}
