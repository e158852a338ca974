#include "recording/dictionary.h"

#include <string.h>

#include "base/containers.h"

const struct entry_size entry_sizes[TABLE_COUNT] = {
	[TABLE_STRING] = { sizeof(struct dictionary_string), 0 },
	[TABLE_MODULE] = { sizeof(struct module), sizeof(struct module) },
	[TABLE_FRAME] = { sizeof(struct frame), sizeof(struct frame) },
	[TABLE_STACK] = { sizeof(struct stack), sizeof(struct stack) },
	[TABLE_WORDS] = { sizeof(struct words), sizeof(struct words) },
	[TABLE_PROCESS] = { sizeof(struct process), offsetof(struct process, ppid) },
	[TABLE_THREAD] = { sizeof(struct thread), offsetof(struct thread, ns_tid) },
};

/*
 * Each table is an stb_ds map from which nothing is deleted, so an entry's index never changes.
 * The functions behind stb_ds's macros take sizes at run time, which lets one body serve them all.
 */

static void *map_array(const struct dictionary *dictionary, enum table_id table)
{
	return (char *)dictionary->tables[table] - entry_sizes[table].whole;
}

void dictionary_init(struct dictionary *dictionary)
{
	*dictionary = (struct dictionary){ 0 };
	sh_new_arena(dictionary->strings);
	dictionary_add_string(dictionary, "");
	union any_entry none;
	memset(&none, 0, sizeof none);
	for (int table = TABLE_STRING + 1; table < TABLE_COUNT; table++)
		dictionary_add(dictionary, table, &none);
}

void dictionary_deinit(struct dictionary *dictionary)
{
	for (int table = 0; table < TABLE_COUNT; table++)
		if (dictionary->tables[table])
			stbds_hmfree_func(map_array(dictionary, table), entry_sizes[table].whole);
	*dictionary = (struct dictionary){ 0 };
}

size_t dictionary_size(const struct dictionary *dictionary, enum table_id table)
{
	return stbds_header(map_array(dictionary, table))->length - 1;
}

size_t dictionary_entries(const struct dictionary *dictionary)
{
	size_t entries = 0;
	for (int table = 0; table < TABLE_COUNT; table++)
		entries += dictionary_size(dictionary, table);
	return entries;
}

uint32_t dictionary_add(struct dictionary *dictionary, enum table_id table, const void *entry)
{
	struct entry_size size = entry_sizes[table];
	union any_entry copy; /* `entry` may be in the table, which is about to move */
	memcpy(&copy, entry, size.whole);
	dictionary->tables[table] = stbds_hmput_key(dictionary->tables[table], size.whole, &copy,
						    size.key, STBDS_HM_BINARY);
	uint32_t id = stbds_temp(map_array(dictionary, table));
	memcpy(dictionary_entry(dictionary, table, id), &copy, size.whole);
	return id;
}

int64_t dictionary_find(struct dictionary *dictionary, enum table_id table, const void *entry)
{
	struct entry_size size = entry_sizes[table];
	ptrdiff_t index;
	stbds_hmget_key_ts(dictionary->tables[table], size.whole, (void *)entry, size.key, &index,
			   STBDS_HM_BINARY);
	return index;
}

int64_t dictionary_find_string(struct dictionary *dictionary, const char *text)
{
	return shgeti(dictionary->strings, text);
}

string_id dictionary_add_string(struct dictionary *dictionary, const char *text)
{
	dictionary->strings =
		stbds_hmput_key(dictionary->strings, sizeof *dictionary->strings, (void *)text,
				sizeof dictionary->strings->key, STBDS_HM_STRING);
	return stbds_temp(map_array(dictionary, TABLE_STRING));
}

stack_id dictionary_add_call(struct dictionary *dictionary, stack_id callers, frame_id leaf)
{
	return dictionary_add(dictionary, TABLE_STACK, &(struct stack){ callers, leaf });
}

words_id dictionary_add_word(struct dictionary *dictionary, words_id before, const char *word)
{
	struct words words = { before, dictionary_add_string(dictionary, word) };
	return dictionary_add(dictionary, TABLE_WORDS, &words);
}

stack_id dictionary_add_marker(struct dictionary *dictionary, stack_id callers, const char *name,
			       enum stack_end end)
{
	struct frame marker = { .function = dictionary_add_string(dictionary, name),
				.type = FRAME_MARKER,
				.end = end };
	return dictionary_add_call(dictionary, callers,
				   dictionary_add(dictionary, TABLE_FRAME, &marker));
}

stack_id dictionary_add_root(struct dictionary *dictionary, enum stack_end end)
{
	static const char *const names[STACK_END_COUNT] = {
		[STACK_IN_EXEC] = "[exec]",
		[STACK_IN_EXIT] = "[exit]",
		[STACK_KERNEL_THREAD] = "[kernel]",
		[STACK_IN_KERNEL] = "[kernel]",
	};
	return end ? dictionary_add_marker(dictionary, 0, names[end] ?: "[truncated]", end) : 0;
}

frame_id *dictionary_list_frames(const struct dictionary *dictionary, stack_id stack)
{
	size_t depth = 0;
	for (stack_id at = stack; at; at = dictionary->stacks[at].callers)
		depth++;
	frame_id *frames = NULL;
	arrsetlen(frames, depth);
	for (; depth; stack = dictionary->stacks[stack].callers)
		frames[--depth] = dictionary->stacks[stack].leaf;
	return frames;
}

const char **dictionary_list_words(const struct dictionary *dictionary, words_id words)
{
	size_t count = 0;
	for (words_id at = words; at; at = dictionary->words[at].before)
		count++;
	const char **list = NULL;
	arrsetlen(list, count);
	for (; count; words = dictionary->words[words].before)
		list[--count] = dictionary_text(dictionary, dictionary->words[words].last);
	return list;
}
