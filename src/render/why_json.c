#include "render/reports/why.h"
#include "render/table/json.h"

#define SCHEMA 1

static void put(json_t *object, const char *key, json_t *value)
{
	json_object_set_new_nocheck(object, key, value);
}

static json_t *json_string_of(const struct dictionary *dictionary, string_id id)
{
	return id ? json_text(dictionary_text(dictionary, id)) : json_null();
}

static json_t *json_frames(const struct dictionary *dictionary, stack_id stack)
{
	AUTO_ARRAY frame_id *frames = dictionary_list_frames(dictionary, stack);
	json_t *names = json_array();
	array_each(frame, frames)
		json_array_append_new(
			names, json_text(dictionary_text(dictionary,
							 dictionary->frames[*frame].function)));
	return names;
}

static json_t *json_thread(const struct profile *profile, thread_id id)
{
	json_t *row = json_object();
	put(row, "thread", json_text(thread_name(profile, id)));
	put(row, "pid", json_integer(thread_process(profile, id)->pid));
	put(row, "tid", json_integer(profile->dictionary->threads[id].tid));
	return row;
}

static json_t *json_part(struct json_tables *tables, const struct part *part)
{
	const struct profile *profile = tables->profile;
	const struct dictionary *dictionary = profile->dictionary;
	const struct doing *key = &part->key;
	const struct frame *site =
		&dictionary->frames[sites_find(&profile->sites, key->stack, key->state).frame];
	json_t *row = json_thread(profile, key->thread);
	put(row, "state", json_string(thread_state_name(key->state)));
	put(row, "kind", key->kind ? json_string(wait_kind_name(key->kind)) : json_null());
	put(row, "object", json_string_of(dictionary, key->object));
	put(row, "seconds", json_seconds(part->ns));
	put(row, "estimated", json_boolean(part->estimated_ns > 0));
	put(row, "traced", json_boolean(!key->is_untraced));
	put(row, "function", json_string_of(dictionary, site->function));
	put(row, "file", json_string_of(dictionary, site->file));
	put(row, "line", site->line ? json_integer(site->line) : json_null());
	json_t *stack = json_frames(dictionary, key->stack);
	if (key->gap) {
		AUTO_FREE char *name = function_name(dictionary, key->gap);
		json_array_append_new(stack, json_string(name));
	}
	put(row, "stack", stack);
	put(row, "waker", json_waker(tables, &key->waker));
	return row;
}

static json_t *json_parts(const struct explanation *explanation)
{
	AUTO_ARRAY struct part *parts =
		rank_parts(explanation->profile, explanation->parts, PARTS_BY_STACK);
	AUTO(json_tables_deinit) struct json_tables tables;
	json_tables_init(&tables, explanation->profile, SIZE_MAX);
	json_t *table = json_array();
	array_each(part, parts)
		json_array_append_new(table, json_part(&tables, part));
	return table;
}

static json_t *json_chain(const struct profile *profile, const struct path *path)
{
	AUTO_ARRAY uint32_t *chain = list_chain(path, SIZE_MAX, 0);
	json_t *table = json_array();
	array_each(index, chain) {
		const struct link *link = &path->links[*index];
		AUTO_FREE char *label = label_thread(profile->dictionary, link->key.thread);
		json_t *row = json_thread(profile, link->key.thread);
		put(row, "label", json_text(label));
		put(row, "depth", json_integer(link->depth));
		put(row, "seconds", json_seconds(link->total_ns));
		put(row, "own_s", json_seconds(link->own_ns));
		put(row, "start_s", json_seconds(link->first_ns - profile->recording->start_ns));
		put(row, "end_s", json_seconds(link->last_ns - profile->recording->start_ns));
		json_array_append_new(table, row);
	}
	return table;
}

static json_t *json_cuts(const struct cut *cuts)
{
	json_t *table = json_array();
	array_each(cut, cuts) {
		json_t *row = json_object();
		put(row, "function", json_text(cut->function));
		put(row, "percent", json_real(100 * cut->share));
		json_array_append_new(table, row);
	}
	return table;
}

void render_why_json(FILE *out, const struct explanation *explanation)
{
	const struct profile *profile = explanation->profile;
	const struct path *path = &explanation->path;
	json_auto_t *answer = json_object();
	put(answer, "schema", json_integer(SCHEMA));
	json_object_update_new(answer, json_thread(profile, path->subject));
	put(answer, "from_s", json_seconds(path->window.from_ns - profile->recording->start_ns));
	put(answer, "wall_s", json_seconds(path_wall_ns(path)));
	put(answer, "untraced_s", json_seconds(path->untraced_ns));
	put(answer, "filtered_out_s", json_seconds(explanation->passed_over_ns));
	put(answer, "cuts", json_cuts(explanation->cuts));
	put(answer, "predicted_wall_s",
	    explanation->has_prediction ? json_seconds(explanation->predicted_ns) : json_null());
	put(answer, "path", json_parts(explanation));
	put(answer, "chain", json_chain(profile, path));
	json_dumpf(answer, out, JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_DIGITS);
	fputc('\n', out);
}
