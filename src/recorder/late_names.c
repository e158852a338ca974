#include "recorder/late_names.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/containers.h"
#include "recorder/named_frames.h"
#include "recorder/renamed_stacks.h"
#include "recording/rewrite.h"
#include "target/machine.h"

struct naming {
	const struct late_names_options *options;
	struct late_names *result;
	struct dictionary *dictionary;
	bool is_this_boot;
	struct frame *questions; /* by module */
	size_t answered;
	struct new_frame *symbols;
	module_id last_lacking;
	struct renamed_stacks stacks;
};

static const char *path_of(const struct naming *naming, const struct frame *frame)
{
	return dictionary_text(naming->dictionary, naming->dictionary->modules[frame->module].path);
}

static const char *build_id_of(const struct naming *naming, const struct frame *frame)
{
	return dictionary_text(naming->dictionary,
			       naming->dictionary->modules[frame->module].build_id);
}

/*
 * A jitdump's times tell whether it is the right one. A perf map has nothing of the kind, so it is
 * read only on the user's word.
 */
static const char *file_to_read(const struct naming *naming, const struct frame *frame)
{
	const char *path = path_of(naming, frame);
	if (frame->type != FRAME_JIT)
		return path;
	if (is_jitdump_path(path))
		return naming->is_this_boot ? path : NULL;
	array_each(map, naming->options->perf_maps)
		if (strcmp(basename(*map), basename(path)) == 0)
			return *map;
	return NULL;
}

static bool could_be_better(const struct naming *naming, const struct frame *frame)
{
	bool is_unnamed = frame->flags & FRAME_UNNAMED;
	if (!frame->address || frame->flags & FRAME_INLINED)
		return false;
	if (frame->type == FRAME_JIT)
		return is_unnamed && file_to_read(naming, frame);
	return frame->type == FRAME_NATIVE && !naming->options->generated_code_only &&
	       (is_unnamed || !frame->file);
}

static int by_place(const void *left, const void *right)
{
	const struct frame *a = left, *b = right;
	return COMPARE(a->module, b->module) ?: COMPARE(a->address, b->address);
}

static uint32_t on_symbol(void *context, const struct symbol *symbol)
{
	struct naming *naming = context;
	struct new_frame frame = { add_symbol_frame(naming->dictionary, symbol), symbol->since_ns };
	arrput(naming->symbols, frame);
	return arrlenu(naming->symbols) - 1;
}

static void count_as_lacking(struct naming *naming, const struct frame *frame, bool is_unnamed)
{
	if (!naming->result->lacking || naming->last_lacking != frame->module) {
		struct lacking_module module = { xstrdup(path_of(naming, frame)),
						 xstrdup(build_id_of(naming, frame)), 0 };
		arrput(naming->result->lacking, module);
	}
	naming->last_lacking = frame->module;
	arrlast(naming->result->lacking).unnamed += is_unnamed;
}

/* Whether the answer says more than the recording did. */
static bool is_better(const struct naming *naming, const struct frame *old,
		      const struct named_stack *answer)
{
	size_t candidates =
		old->type == FRAME_JIT ? answer->user_depth : MIN(answer->user_depth, 1);
	for (size_t i = 0; i < candidates; i++) {
		const struct frame *new =
			&naming->dictionary->frames[naming->symbols[answer->user[i]].frame];
		if (!(new->flags &FRAME_UNNAMED) && (old->flags & FRAME_UNNAMED || new->file))
			return true;
	}
	return false;
}

static void on_answer(void *context, const struct named_stack *answer)
{
	struct naming *naming = context;
	const struct frame *old = &naming->questions[naming->answered++];
	bool was_unnamed = old->flags & FRAME_UNNAMED, improves = is_better(naming, old, answer);
	if (old->type == FRAME_NATIVE && answer->end != STACK_WHOLE && (was_unnamed || !improves))
		count_as_lacking(naming, old, was_unnamed && !improves);
	struct place place = { old->module, old->address };
	if (!improves || hmgeti(naming->stacks.places, place) >= 0)
		return;
	++*(was_unnamed ? &naming->result->named : &naming->result->located);
	struct new_frame *frames = NULL;
	for (size_t i = 0; i < answer->user_depth; i++)
		arrput(frames, naming->symbols[answer->user[i]]);
	hmput(naming->stacks.places, place, frames);
}

static void on_note(void *context, const char *text)
{
	const struct naming *naming = context;
	naming->options->note(text);
}

static void await_answers(struct symbolizer *symbolizer)
{
	for (symbolizer_pump(symbolizer); symbolizer_pending(symbolizer);
	     symbolizer_pump(symbolizer)) {
		struct pollfd ready = symbolizer_pollfd(symbolizer);
		poll(&ready, 1, 1000);
	}
}

static void cleanup_symbolizer(struct symbolizer **symbolizer)
{
	symbolizer_destroy(*symbolizer);
}

static struct error *ask_questions(struct naming *naming)
{
	AUTO(cleanup_symbolizer) struct symbolizer *symbolizer = NULL;
	struct symbolizer_sink sink = { naming, on_symbol, on_answer, on_note, NULL };
	TRY(symbolizer_create("/proc/self/exe", &sink, &symbolizer));
	symbolizer_wait_for_downloads(symbolizer);
	array_each(folder, naming->options->debug_folders)
		TRY(symbolizer_add_debug_folder(symbolizer, *folder));
	array_each(frame, naming->questions) {
		struct recorded_place place = { frame->type == FRAME_JIT ? SYMBOL_JIT
									 : SYMBOL_NATIVE,
						file_to_read(naming, frame),
						build_id_of(naming, frame), frame->file_offset,
						frame->address };
		while (!symbolizer_submit_place(symbolizer, &place))
			await_answers(symbolizer);
	}
	await_answers(symbolizer);
	return NULL;
}

/* Pids repeat, across containers and in time, and a map is that of one process. */
static struct error *check_perf_map(const struct dictionary *dictionary, const char *path)
{
	if (access(path, R_OK) != 0)
		return error_errno(errno, "cannot read %s", path);
	size_t processes = 0;
	for (size_t i = 1; i < dictionary_size(dictionary, TABLE_PROCESS); i++) {
		AUTO_FREE char *name = xasprintf("perf-%u.map", dictionary->processes[i].ns_pid);
		processes += strcmp(name, basename(path)) == 0;
	}
	if (processes == 1)
		return NULL;
	return error_new("%s is the map of %s in the recording\nIts name must be perf-PID.map, by "
			 "the pid that the process saw.",
			 path, processes ? "one of several processes" : "no process");
}

static void naming_deinit(struct naming *naming)
{
	arrfree(naming->questions);
	arrfree(naming->symbols);
	renamed_stacks_deinit(&naming->stacks);
}

static struct error *rename_frames(struct naming *naming, struct recording *recording, int fd)
{
	const struct late_names_options *options = naming->options;
	struct dictionary *dictionary = naming->dictionary;
	array_each(map, options->perf_maps)
		TRY(check_perf_map(dictionary, *map));
	for (size_t i = 0; i < dictionary_size(dictionary, TABLE_FRAME); i++)
		if (could_be_better(naming, &dictionary->frames[i]))
			arrput(naming->questions, dictionary->frames[i]);
	array_sort(naming->questions, by_place);
	if (naming->questions)
		TRY(ask_questions(naming));
	if (!options->output && !hmlen(naming->stacks.places))
		return NULL;
	return rewrite_recording(recording, fd, rename_stack, &naming->stacks,
				 options->output ?: options->path, options->max_bytes);
}

struct error *add_late_names(const struct late_names_options *options, struct late_names *result)
{
	*result = (struct late_names){ 0 };
	int fd = open(options->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(errno, "cannot open %s", options->path);
	AUTO(recording_cleanup) struct recording *recording = NULL;
	TRY(recording_open_fd(fd, options->path, &recording));
	TRY(check_rewritable(recording, options->path));

	struct machine_identity machine;
	read_machine_identity(&machine);
	struct dictionary *dictionary = &recording->dictionary;
	AUTO(naming_deinit)
	struct naming naming = {
		.options = options,
		.result = result,
		.dictionary = dictionary,
		.is_this_boot =
			strcmp(machine.boot,
			       dictionary_text(dictionary, recording->first_chunk.boot)) == 0,
		.stacks.dictionary = dictionary,
	};
	return rename_frames(&naming, recording, fd);
}

void late_names_deinit(struct late_names *result)
{
	array_each(module, result->lacking) {
		free(module->path);
		free(module->build_id);
	}
	arrfree(result->lacking);
}
