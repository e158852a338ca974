#include "analysis/profile/groups.h"
#include "base/containers.h"
#include "render/caveats.h"
#include "render/dump.h"
#include "render/json_tables.h"

#define SCHEMA 1

static json_t *text_or_null(const struct dictionary *dictionary, string_id id)
{
	return id ? json_text(dictionary_text(dictionary, id)) : json_null();
}

static json_t *json_frame(const struct dictionary *dictionary, const struct frame *frame)
{
	return json_pack("{so so so so sb}", "function", text_or_null(dictionary, frame->function),
			 "file", text_or_null(dictionary, frame->file), "line",
			 frame->line ? json_integer(frame->line) : json_null(), "module",
			 text_or_null(dictionary, dictionary->modules[frame->module].path),
			 "inlined", frame->flags & FRAME_INLINED);
}

/* Adds to `object`, and returns it. */
static json_t *with_awaited(const struct dictionary *dictionary, json_t *object,
			    const struct awaited *awaited)
{
	json_t *holder = awaited->holder_tid
				 ? json_pack("{si so}", "tid", awaited->holder_tid, "name",
					     text_or_null(dictionary, awaited->holder_name))
				 : json_null();
	json_object_set_new(object, "object", text_or_null(dictionary, awaited->object));
	json_object_set_new(object, "operation", text_or_null(dictionary, awaited->operation));
	json_object_set_new(object, "holder", holder);
	return object;
}

/* Adds to `object`, and returns it. */
static json_t *with_stack(const struct dump *dump, json_t *object, const struct pose *pose)
{
	const struct dictionary *dictionary = &dump->dictionary;
	AUTO_ARRAY frame_id *ids = dictionary_list_frames(dictionary, pose->stack);
	json_t *names = pose->unstopped ? json_null() : json_array();
	json_t *frames = pose->unstopped ? json_null() : json_array();
	array_each(id, ids) {
		const struct frame *frame = &dictionary->frames[*id];
		json_array_append_new(names, text_or_null(dictionary, frame->function));
		json_array_append_new(frames, json_frame(dictionary, frame));
	}
	const char *truncation = truncation_key(pose_end(dump, pose));
	json_object_set_new(object, "truncated",
			    truncation ? json_string(truncation) : json_null());
	json_object_set_new(object, "stack", names);
	json_object_set_new(object, "frames", frames);
	return object;
}

static json_t *json_member(const struct dump *dump, uint32_t index, const struct awaited *awaited)
{
	const struct dumped_thread *thread = &dump->threads[index];
	json_t *never_moved = dump->rounds > 1 ? json_boolean(thread->never_moved) : json_null();
	json_t *member = json_pack("{si si so so}", "pid", dump->pid, "tid", thread->tid, "name",
				   text_or_null(&dump->dictionary, thread->name), "never_moved",
				   never_moved);
	return with_awaited(&dump->dictionary, member, awaited);
}

static json_t *json_group(const struct dump *dump, const struct group *group)
{
	static const char *const reasons[UNSTOPPED_COUNT] = { NULL, "ptrace_never",
							      "ptrace_refused", "no_answer" };
	const struct pose *pose = &group->pose;
	json_t *objects = json_array(), *members = json_array();
	array_each(each, group->objects) {
		json_t *count = json_pack("{sI}", "threads", (json_int_t)each->threads);
		json_array_append_new(objects, with_awaited(&dump->dictionary, count, &each->key));
	}
	for (size_t i = 0; i < arrlenu(group->threads); i++)
		json_array_append_new(members,
				      json_member(dump, group->threads[i], &group->awaited[i]));
	json_t *object = json_pack(
		"{sI sI ss ss? so sb ss?}", "threads", (json_int_t)arrlen(group->threads),
		"sightings", (json_int_t)group->sightings, "state", thread_state_name(pose->state),
		"kind", pose->kind ? wait_kind_name(pose->kind) : NULL, "objects", objects,
		"uninterruptible", pose->is_uninterruptible, "no_stack", reasons[pose->unstopped]);
	json_object_set_new(with_stack(dump, object, pose), "members", members);
	return object;
}

static json_t *json_deadlocks(const struct dump *dump)
{
	json_t *deadlocks = json_array();
	array_each(cycle, dump->deadlocks) {
		json_t *threads = json_array();
		array_each(link, *cycle) {
			json_t *member = json_member(dump, link->thread, &link->awaited);
			json_array_append_new(threads, with_stack(dump, member, &link->pose));
		}
		json_array_append_new(deadlocks, json_pack("{so}", "cycle", threads));
	}
	return deadlocks;
}

void render_dump_json(FILE *out, const struct dump *dump)
{
	static const char *const ends[] = { [DUMP_FINISHED] = "finished",
					    [DUMP_INTERRUPTED] = "interrupted",
					    [DUMP_TARGET_EXITED] = "exited" };
	AUTO(groups_deinit) struct group *groups = group_dump(dump);
	json_t *notes = json_array(), *list = json_array();
	array_each(note, dump->notes)
		json_array_append_new(notes, text_or_null(&dump->dictionary, *note));
	array_each(group, groups)
		json_array_append_new(list, json_group(dump, group));
	json_auto_t *root = json_pack(
		"{si si so sb ss si so sI so so so so}", "schema", SCHEMA, "pid", dump->pid, "argv",
		json_words(&dump->dictionary, dump->argv), "complete", dump_is_complete(dump),
		"ended", ends[dump->end], "rounds", dump->rounds, "duration_s",
		json_seconds(dump->duration_ns), "threads", (json_int_t)arrlen(dump->threads),
		"debugger_pid", dump->debugger_pid ? json_integer(dump->debugger_pid) : json_null(),
		"notes", notes, "deadlocks", json_deadlocks(dump), "groups", list);
	json_dumpf(root, out, JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_DIGITS);
	fputc('\n', out);
}
