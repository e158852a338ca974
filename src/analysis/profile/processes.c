#include "analysis/profile/processes.h"

#include <fnmatch.h>
#include <string.h>

#include "base/bytes.h"
#include "base/containers.h"

#define SHORT_COMMAND 40
#define LONGEST_THREAD_NAME 15

static int compare_processes(const void *left, const void *right)
{
	const struct process_row *a = left, *b = right;
	int order = times_compare_busy(&a->times, &b->times);
	return order ? order : COMPARE(a->id, b->id);
}

struct process_row *sum_processes(const struct profile *profile,
				  const struct thread_profile *threads, size_t thread_count)
{
	size_t count = dictionary_size(profile->dictionary, TABLE_PROCESS);
	AUTO_FREE struct process_row *all = xcalloc(count, sizeof *all);
	for (size_t i = 0; i < thread_count; i++) {
		const struct thread_profile *thread = &threads[i];
		struct process_row *row = &all[profile->dictionary->threads[thread->id].process];
		times_add(&row->times, &thread->times);
		row->first_ns =
			row->threads++ ? MIN(row->first_ns, thread->first_ns) : thread->first_ns;
		row->last_ns = MAX(row->last_ns, thread->last_ns);
	}
	struct process_row *rows = NULL;
	for (process_id id = 0; id < count; id++) {
		all[id].id = id;
		if (all[id].threads)
			arrput(rows, all[id]);
	}
	array_sort(rows, compare_processes);
	return rows;
}

struct process_row *profile_processes(const struct profile *profile)
{
	return sum_processes(profile, profile->threads, arrlenu(profile->threads));
}

thread_id *find_main_threads(const struct dictionary *dictionary)
{
	thread_id *found = xcalloc(dictionary_size(dictionary, TABLE_PROCESS), sizeof *found);
	for (thread_id id = 1; id < dictionary_size(dictionary, TABLE_THREAD); id++) {
		const struct thread *thread = &dictionary->threads[id];
		if (!found[thread->process] ||
		    thread->tid == dictionary->processes[thread->process].pid)
			found[thread->process] = id;
	}
	return found;
}

static int compare_commands(const void *left, const void *right)
{
	const struct command_row *a = left, *b = right;
	return COMPARE(times_total_ns(&b->times), times_total_ns(&a->times))
		       ?: COMPARE(a->main_thread, b->main_thread);
}

struct command_row *profile_commands(const struct profile *profile)
{
	AUTO_FREE thread_id *main_threads = find_main_threads(profile->dictionary);
	AUTO_FREE uint32_t *places = /* by name, from 1 */
		xcalloc(dictionary_size(profile->dictionary, TABLE_STRING), sizeof *places);
	AUTO_ARRAY struct process_row *processes = profile_processes(profile);
	struct command_row *rows = NULL;
	array_each(process, processes) {
		thread_id thread = main_threads[process->id];
		uint32_t *place = &places[profile->dictionary->threads[thread].name];
		if (!*place) {
			arrput(rows, (struct command_row){ .main_thread = thread });
			*place = arrlenu(rows);
		}
		times_add(&rows[*place - 1].times, &process->times);
		rows[*place - 1].processes++;
	}
	array_sort(rows, compare_commands);
	return rows;
}

const char *process_host(const struct profile *profile, const struct process *process)
{
	return dictionary_text(profile->dictionary,
			       profile->recording->has_many_hosts ? process->host : 0);
}

static char *join(const char **words)
{
	AUTO_ARRAY uint8_t *text = NULL;
	array_each(word, words) {
		put_bytes(&text, " ", word != words);
		put_bytes(&text, *word, strlen(*word));
	}
	arrput(text, '\0');
	return xstrdup((char *)text);
}

char *join_words(const struct dictionary *dictionary, words_id words)
{
	AUTO_ARRAY const char **list = dictionary_list_words(dictionary, words);
	return join(list);
}

/* A title that a server gave itself, such as "nginx: master /usr/sbin/nginx", is not a path. */
static const char *without_folder(const char *word)
{
	return strchr(word, ' ') || !*basename(word) ? word : basename(word);
}

static bool is_temporary(const char *word)
{
	return fnmatch("cc??????.*", basename(word), 0) == 0;
}

static bool is_source(const char *word)
{
	return *word != '-' && !strchr(word, ' ') && !is_temporary(word) &&
	       fnmatch("?*.@(c|cc|cpp|cxx|C|m|mm|s|S|cu|f|f90|rs|go|zig|hs|ml|java|jar|py|js|ts|rb|"
		       "pl|php|lua|sh|sql|tex)",
		       basename(word), FNM_EXTMATCH) == 0;
}

static const char *find_telling_word(const char **words)
{
	for (size_t i = 1; i < arrlenu(words); i++)
		if (is_source(words[i]))
			return words[i];
	for (size_t i = 2; i < arrlenu(words); i++)
		if (strcmp(words[i - 1], "-o") == 0 && !is_temporary(words[i]))
			return words[i];
	return NULL;
}

char *process_label(const struct dictionary *dictionary, process_id id)
{
	const struct process *process = &dictionary->processes[id];
	AUTO_ARRAY const char **words = dictionary_list_words(dictionary, process->argv);
	if (!arrlen(words))
		return xstrdup(process->executable
				       ? basename(dictionary_text(dictionary, process->executable))
				       : "[unknown]");
	words[0] = without_folder(words[0]);
	AUTO_FREE char *whole = join(words);
	const char *telling = strlen(whole) > SHORT_COMMAND ? find_telling_word(words) : NULL;
	return telling ? xasprintf("%s %s", words[0], without_folder(telling)) : TAKE(whole);
}

char *name_run_by(const struct dictionary *dictionary, thread_id main_thread)
{
	const struct thread *thread = &dictionary->threads[main_thread];
	AUTO_ARRAY const char **words =
		dictionary_list_words(dictionary, dictionary->processes[thread->process].argv);
	/* A server's title starts with it: "nginx: worker process". */
	AUTO_FREE char *path = words ? xstrndup(words[0], strcspn(words[0], ": ")) : xstrdup("");
	const char *name = dictionary_text(dictionary, thread->name);
	return *name && strncmp(basename(path), name, LONGEST_THREAD_NAME) == 0
		       ? xstrdup(basename(path))
		       : NULL;
}

char *command_name(const struct dictionary *dictionary, thread_id main_thread)
{
	return name_run_by(dictionary, main_thread)
		       ?: xstrdup(dictionary_text(dictionary,
						  dictionary->threads[main_thread].name));
}
