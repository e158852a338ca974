#include "analysis/groups.h"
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

static json_t *json_members(const struct dump *dump, const struct group *group)
{
	json_t *members = json_array();
	array_each(index, group->threads) {
		const struct dumped_thread *thread = &dump->threads[*index];
		json_t *never_moved =
			dump->rounds > 1 ? json_boolean(thread->never_moved) : json_null();
		json_array_append_new(
			members, json_pack("{si si so so}", "pid", dump->pid, "tid", thread->tid,
					   "name", text_or_null(&dump->dictionary, thread->name),
					   "never_moved", never_moved));
	}
	return members;
}

static json_t *json_group(const struct dump *dump, const struct group *group)
{
	static const char *const reasons[UNSTOPPED_COUNT] = { NULL, "ptrace_never",
							      "ptrace_refused", "no_answer" };
	const struct dictionary *dictionary = &dump->dictionary;
	const struct pose *pose = &group->pose;
	AUTO_ARRAY frame_id *ids = dictionary_list_frames(dictionary, pose->stack);
	json_t *names = json_array(), *frames = json_array();
	array_each(id, ids) {
		const struct frame *frame = &dictionary->frames[*id];
		json_array_append_new(names, text_or_null(dictionary, frame->function));
		json_array_append_new(frames, json_frame(dictionary, frame));
	}
	json_t *object = json_pack(
		"{sI sI ss ss? sb ss? ss? so so so}", "threads", (json_int_t)arrlen(group->threads),
		"sightings", (json_int_t)group->sightings, "state", thread_state_name(pose->state),
		"kind", pose->kind ? wait_kind_name(pose->kind) : NULL, "uninterruptible",
		pose->is_uninterruptible, "no_stack", reasons[pose->unstopped], "truncated",
		truncation_key(pose_end(dump, pose)), "stack", names, "frames", frames, "members",
		json_members(dump, group));
	if (pose->unstopped) {
		json_object_set_new(object, "stack", json_null());
		json_object_set_new(object, "frames", json_null());
	}
	return object;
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
		"{si si so sb ss si so sI so so so}", "schema", SCHEMA, "pid", dump->pid, "argv",
		json_words(&dump->dictionary, dump->argv), "complete", dump_is_complete(dump),
		"ended", ends[dump->end], "rounds", dump->rounds, "duration_s",
		json_seconds(dump->duration_ns), "threads", (json_int_t)arrlen(dump->threads),
		"debugger_pid", dump->debugger_pid ? json_integer(dump->debugger_pid) : json_null(),
		"notes", notes, "groups", list);
	json_dumpf(root, out, JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_DIGITS);
	fputc('\n', out);
}
