#include <string.h>

#include "base/containers.h"
#include "render/exports/firefox_parts.h"
#include "render/text/figures.h"

void firefox_tables_init(struct firefox_tables *tables, const struct profile *profile)
{
	*tables = (struct firefox_tables){
		.profile = profile,
		.of_shares = xcalloc(arrlenu(profile->shares), sizeof *tables->of_shares),
	};
	label_number(&tables->strings, "");
}

void firefox_tables_deinit(struct firefox_tables *tables)
{
	labels_cleanup(&tables->strings);
	hmfree(tables->stacks);
	hmfree(tables->frames);
	hmfree(tables->functions);
	hmfree(tables->sources);
	hmfree(tables->resources);
	free(tables->of_shares);
}

/* One more than the text's row, or 0 if it is empty. */
static uint32_t add_text(struct firefox_tables *tables, struct firefox_text **table,
			 const char *text)
{
	uint32_t key = label_number(&tables->strings, text);
	if (!key)
		return 0;
	hmputs(*table, (struct firefox_text){ key });
	return hmgeti(*table, key) + 1;
}

static uint32_t add_function(struct firefox_tables *tables, const struct frame *frame, enum gap gap)
{
	const struct dictionary *dictionary = tables->profile->dictionary;
	const char *module = dictionary_text(dictionary, dictionary->modules[frame->module].path);
	struct firefox_name key = {
		.function = gap ? gap : frame_function(frame),
		.source = add_text(tables, &tables->sources,
				   dictionary_text(dictionary, frame->file)),
		.resource = add_text(tables, &tables->resources, basename(module)),
	};
	AUTO_FREE char *name = function_name(dictionary, key.function);
	struct firefox_function function = { key, label_number(&tables->strings, name) };
	hmputs(tables->functions, function);
	return hmgeti(tables->functions, key);
}

static uint32_t add_call(struct firefox_tables *tables, uint32_t prefix, struct firefox_place place)
{
	if (hmgeti(tables->frames, place) < 0) {
		const struct frame *frame = &tables->profile->dictionary->frames[place.frame];
		struct firefox_frame row = { place, add_function(tables, frame, place.gap),
					     frame->line, !!(frame->flags & FRAME_INLINED) };
		hmputs(tables->frames, row);
	}
	struct firefox_call call = { prefix, hmgeti(tables->frames, place) };
	hmputs(tables->stacks, (struct firefox_stack){ call });
	return hmgeti(tables->stacks, call) + 1;
}

static uint32_t add_calls(struct firefox_tables *tables, uint32_t prefix, stack_id stack,
			  unsigned activity)
{
	AUTO_ARRAY frame_id *frames = dictionary_list_frames(tables->profile->dictionary, stack);
	array_each(frame, frames)
		prefix = add_call(tables, prefix, (struct firefox_place){ *frame, 0, activity });
	return prefix;
}

/* A category belongs to a frame, so each activity has frames of its own for the same functions. */
uint32_t firefox_stack(struct firefox_tables *tables, const struct share *share)
{
	uint32_t *known = &tables->of_shares[share - tables->profile->shares];
	unsigned activity = situation_activity(&share->situation);
	if (!*known && share->gap) {
		*known = add_call(tables, 0, (struct firefox_place){ 0, share->gap, activity });
	} else if (!*known) {
		*known = add_calls(tables, 0, share->situation.user_stack, activity);
		*known = add_calls(tables, *known, share->situation.kernel_stack, activity);
	}
	return *known - 1;
}

static struct figure or_null(uint32_t known, uint32_t number)
{
	return known ? figure_of("%u", number) : figure_of("null");
}

static void print_frames(FILE *out, const struct firefox_frame *frames)
{
	size_t count = hmlenu(frames);
	begin_table(out, "},", "frameTable", count);
	PRINT_COLUMN(out, "func", count, "%u", frames[row].function);
	PRINT_COLUMN(out, "category", count, "%u", CATEGORY_OF(frames[row].key.activity));
	PRINT_COLUMN(out, "line", count, "%s", or_null(frames[row].line, frames[row].line).text);
	PRINT_COLUMN(out, "inlineDepth", count, "%u", frames[row].inline_depth);
	PRINT_COLUMN(out, "subcategory", count, "0");
	PRINT_COLUMN(out, "address", count, "-1");
	PRINT_COLUMN(out, "nativeSymbol", count, "null");
	PRINT_COLUMN(out, "innerWindowID", count, "null");
	PRINT_COLUMN(out, "column", count, "null");
}

static void print_functions(FILE *out, const struct firefox_function *functions)
{
	size_t count = hmlenu(functions);
	begin_table(out, "},", "funcTable", count);
	PRINT_COLUMN(out, "name", count, "%u", functions[row].name);
	PRINT_COLUMN(out, "resource", count, "%d", (int)functions[row].key.resource - 1);
	PRINT_COLUMN(out, "source", count, "%s",
		     or_null(functions[row].key.source, functions[row].key.source - 1).text);
	PRINT_COLUMN(out, "isJS", count, "false");
	PRINT_COLUMN(out, "relevantForJS", count, "false");
	PRINT_COLUMN(out, "lineNumber", count, "null");
	PRINT_COLUMN(out, "columnNumber", count, "null");
}

/* No resource has a library, so the reader has nothing to ask a symbol server about. */
static void print_files(FILE *out, const struct firefox_tables *tables)
{
	size_t count = hmlenu(tables->resources);
	begin_table(out, "},", "resourceTable", count);
	PRINT_COLUMN(out, "name", count, "%u", tables->resources[row].key);
	PRINT_COLUMN(out, "type", count, "1"); /* a library */
	PRINT_COLUMN(out, "lib", count, "null");
	PRINT_COLUMN(out, "host", count, "null");
	count = hmlenu(tables->sources);
	begin_table(out, "},", "sources", count);
	PRINT_COLUMN(out, "filename", count, "%u", tables->sources[row].key);
	PRINT_COLUMN(out, "uuid", count, "null");
}

void print_firefox_tables(FILE *out, const struct firefox_tables *tables)
{
	const struct firefox_stack *stacks = tables->stacks;
	begin_table(out, "{", "stackTable", hmlenu(stacks));
	PRINT_COLUMN(out, "frame", hmlenu(stacks), "%u", stacks[row].key.frame);
	PRINT_COLUMN(out, "prefix", hmlenu(stacks), "%s",
		     or_null(stacks[row].key.prefix, stacks[row].key.prefix - 1).text);
	print_frames(out, tables->frames);
	print_functions(out, tables->functions);
	print_files(out, tables);
	begin_table(out, "},", "nativeSymbols", 0);
	fputs(",\"libIndex\":[],\"address\":[],\"name\":[],\"functionSize\":[]},\n"
	      "\"stringArray\":[",
	      out);
	map_each(string, tables->strings) {
		fputs(string == tables->strings ? "" : ",\n", out);
		print_json_label(out, string->key);
	}
	fputs("]}", out);
}
