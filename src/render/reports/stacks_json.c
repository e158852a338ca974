#include "analysis/profile/groups.h"
#include "analysis/profile/tasks.h"
#include "base/containers.h"
#include "render/reports/stacks.h"
#include "render/reports/tables.h"
#include "render/text/advice.h"

#define SCHEMA 1

static void put_awaited(struct table *table, const struct dictionary *dictionary,
			const struct awaited *awaited)
{
	put_string(table, "object", dictionary, awaited->object);
	put_string(table, "operation", dictionary, awaited->operation);
	if (!awaited->holder_tid) {
		table_json(table, "holder", json_null());
		return;
	}
	table_enter(table, "holder");
	table_id(table, "tid", awaited->holder_tid);
	put_string(table, "name", dictionary, awaited->holder_name);
	table_leave(table);
}

static void put_stack(struct table *table, const struct dump *dump, const struct activity *activity)
{
	const struct dictionary *dictionary = &dump->dictionary;
	table_name(table, "truncated", truncation_key(activity_end(dump, activity)));
	if (activity->no_stack) {
		table_json(table, "stack", json_null());
		table_json(table, "frames", json_null());
		return;
	}
	AUTO_ARRAY frame_id *ids = dictionary_list_frames(dictionary, activity->stack);
	AUTO_ARRAY string_id *names = NULL;
	array_each(id, ids)
		arrput(names, dictionary->frames[*id].function);
	table_json(table, "stack", json_strings(dictionary, names));
	struct table frames = table_within(table, "frames", SIZE_MAX);
	array_each(id, ids) {
		const struct frame *frame = &dictionary->frames[*id];
		table_row(&frames);
		put_string(&frames, "function", dictionary, frame->function);
		put_string(&frames, "file", dictionary, frame->file);
		table_id(&frames, "line", frame->line);
		put_string(&frames, "module", dictionary, dictionary->modules[frame->module].path);
		table_flag(&frames, "inlined", frame->flags & FRAME_INLINED);
	}
	table_end(&frames);
}

static void put_member(struct table *table, const struct dump *dump, uint32_t index,
		       const struct awaited *awaited)
{
	const struct dumped_thread *thread = &dump->threads[index];
	table_row(table);
	table_id(table, "pid", dump->pid);
	table_id(table, "tid", thread->tid);
	put_string(table, "name", &dump->dictionary, thread->name);
	table_json(table, "never_moved",
		   dump->rounds > 1 ? json_boolean(thread->never_moved) : json_null());
	put_awaited(table, &dump->dictionary, awaited);
}

static void put_group(struct table *table, const struct dump *dump, const struct group *group)
{
	static const char *const reasons[NO_STACK_COUNT] = { NULL, "ptrace_never", "ptrace_refused",
							     "no_answer" };
	const struct activity *activity = &group->activity;
	table_row(table);
	table_count(table, "threads", arrlen(group->threads));
	table_count(table, "sightings", group->samples);
	put_activity(table, activity->state, activity->kind, true);
	struct table objects = table_within(table, "objects", SIZE_MAX);
	array_each(each, group->objects) {
		table_row(&objects);
		table_count(&objects, "threads", each->threads);
		put_awaited(&objects, &dump->dictionary, &each->key);
	}
	table_end(&objects);
	table_flag(table, "uninterruptible", activity->is_uninterruptible);
	table_name(table, "no_stack", reasons[activity->no_stack]);
	put_stack(table, dump, activity);
	struct table members = table_within(table, "members", SIZE_MAX);
	for (size_t i = 0; i < arrlenu(group->threads); i++)
		put_member(&members, dump, group->threads[i], &group->awaited[i]);
	table_end(&members);
}

static void put_deadlocks(struct table *document, const struct dump *dump)
{
	struct table deadlocks = table_within(document, "deadlocks", SIZE_MAX);
	array_each(cycle, dump->deadlocks) {
		table_row(&deadlocks);
		struct table threads = table_within(&deadlocks, "cycle", SIZE_MAX);
		array_each(link, *cycle) {
			put_member(&threads, dump, link->thread, &link->awaited);
			put_stack(&threads, dump, &link->activity);
		}
		table_end(&threads);
	}
	table_end(&deadlocks);
}

static void put_tasks(struct table *document, const struct dump *dump)
{
	struct table table = table_within(document, "tasks", SIZE_MAX);
	array_each(group, dump->tasks) {
		table_row(&table);
		table_json(&table, "at_once", json_real(group->tasks / dump->rounds));
		table_flag(&table, "estimated", group->is_estimated);
		table_name(&table, "reason",
			   task_reason(&dump->dictionary, group->key.stack, group->key.kind));
		put_activity(&table, group->key.state, group->key.kind, true);
		put_stack(&table, dump, &group->key);
	}
	table_end(&table);
}

void render_dump_json(FILE *out, const struct dump *dump)
{
	static const char *const ends[] = { [DUMP_FINISHED] = "finished",
					    [DUMP_INTERRUPTED] = "interrupted",
					    [DUMP_TARGET_EXITED] = "exited" };
	struct table document = table_document(out);
	table_count(&document, "schema", SCHEMA);
	table_id(&document, "pid", dump->pid);
	table_json(&document, "argv", json_words(&dump->dictionary, dump->argv));
	table_flag(&document, "complete", dump_is_complete(dump));
	table_name(&document, "ended", ends[dump->end]);
	table_count(&document, "rounds", dump->rounds);
	table_time(&document, "duration_s", dump->duration_ns, 0);
	table_count(&document, "threads", arrlen(dump->threads));
	table_id(&document, "debugger_pid", dump->debugger_pid);
	table_json(&document, "notes", json_strings(&dump->dictionary, dump->notes));
	put_deadlocks(&document, dump);
	AUTO(groups_deinit) struct group *groups = group_dump(dump);
	struct table table = table_within(&document, "groups", SIZE_MAX);
	array_each(group, groups)
		put_group(&table, dump, group);
	table_end(&table);
	put_tasks(&document, dump);
	table_end(&document);
}
