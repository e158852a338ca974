/* The messages and their numbers are those of pprof's profile.proto. */
#include <math.h>
#include <string.h>

#include "analysis/profile/processes.h"
#include "base/bytes.h"
#include "base/containers.h"
#include "render/exports/exports.h"
#include "render/exports/labels.h"
#include "render/exports/protobuf.h"
#include "render/gzip.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT,
	PROFILE_DEFAULT_TYPE,
};
enum {
	TYPE_NAME = 1,
	TYPE_UNIT
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT,
	LABEL_NUMBER
};
enum {
	MAPPING_ID = 1,
	MAPPING_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID
};
enum {
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_INLINE_FRAMES = 10
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_FILE = 4
};

struct pprof {
	const struct profile *profile;
	const char *event; /* NULL for time */
	uint8_t *out;
	double owed; /* what rounding has left over, so that small values keep their sum */
	struct label *strings;
	struct function_entry {
		struct function_key {
			function_id function;
			string_id file;
		} key;
	} * functions; /* a function's id is one more than its index */
	/* A location is a frame with those that were inlined into it: a chain, innermost first. */
	struct chain {
		struct link {
			uint32_t inner; /* the id of the chain so far, or 0 */
			frame_id frame;
		} key;
		bool is_written;
	} * chains;	  /* their ids follow those of the gaps */
	uint64_t *limits; /* by module_id: past its highest offset, or 0 if it is unused */
};

static void put_string(struct pprof *pprof, uint8_t **out, int field, const char *text)
{
	pb_number(out, field, label_number(&pprof->strings, text));
}

static void put_named(struct pprof *pprof, uint8_t **out, int field, string_id text)
{
	put_string(pprof, out, field, dictionary_text(pprof->profile->dictionary, text));
}

static void put_type(struct pprof *pprof, int field, const char *name)
{
	uint8_t *type = NULL;
	put_string(pprof, &type, TYPE_NAME, name);
	put_string(pprof, &type, TYPE_UNIT, pprof->event ? "count" : "nanoseconds");
	pb_message(&pprof->out, field, &type);
}

/* With no system name, pprof leaves a name whole; else it strips what looks like C++. */
static uint64_t add_function(struct pprof *pprof, struct function_key key)
{
	ptrdiff_t index = hmgeti(pprof->functions, key);
	if (index >= 0)
		return index + 1;
	hmputs(pprof->functions, (struct function_entry){ key });
	AUTO_FREE char *name = function_name(pprof->profile->dictionary, key.function);
	uint8_t *function = NULL;
	pb_number(&function, FUNCTION_ID, hmlen(pprof->functions));
	put_string(pprof, &function, FUNCTION_NAME, name);
	put_named(pprof, &function, FUNCTION_FILE, key.file);
	pb_message(&pprof->out, PROFILE_FUNCTION, &function);
	return hmlen(pprof->functions);
}

static void put_line(struct pprof *pprof, uint8_t **location, struct function_key key,
		     uint32_t number)
{
	uint8_t *line = NULL;
	pb_number(&line, LINE_FUNCTION, add_function(pprof, key));
	pb_number(&line, LINE_NUMBER, number);
	pb_message(location, LOCATION_LINE, &line);
}

static void put_gap_locations(struct pprof *pprof)
{
	for (enum gap gap = GAP_NONE + 1; gap < GAP_COUNT; gap++) {
		uint8_t *location = NULL;
		pb_number(&location, LOCATION_ID, gap);
		put_line(pprof, &location, (struct function_key){ .function = gap }, 0);
		pb_message(&pprof->out, PROFILE_LOCATION, &location);
	}
}

/* Of the frames from one stack's leaf out to another's, which is left out. */
static void put_location(struct pprof *pprof, uint32_t id, stack_id from, stack_id to)
{
	const struct dictionary *dictionary = pprof->profile->dictionary;
	const struct frame *frame = &dictionary->frames[dictionary->stacks[from].leaf];
	uint8_t *location = NULL;
	pb_number(&location, LOCATION_ID, id);
	if (frame->module) {
		pb_number(&location, LOCATION_MAPPING, frame->module);
		pb_number(&location, LOCATION_ADDRESS, frame->file_offset);
		uint64_t *limit = &pprof->limits[frame->module];
		*limit = MAX(*limit, MIN(frame->file_offset, UINT64_MAX - 1) + 1);
	}
	for (stack_id at = from; at != to; at = dictionary->stacks[at].callers) {
		frame = &dictionary->frames[dictionary->stacks[at].leaf];
		put_line(pprof, &location,
			 (struct function_key){ frame_function(frame), frame->file }, frame->line);
	}
	pb_message(&pprof->out, PROFILE_LOCATION, &location);
}

static void list_locations(struct pprof *pprof, uint8_t **ids, stack_id stack)
{
	const struct dictionary *dictionary = pprof->profile->dictionary;
	uint32_t id = 0;
	for (stack_id from = stack; stack;) {
		struct link link = { id, dictionary->stacks[stack].leaf };
		ptrdiff_t index = hmgeti(pprof->chains, link);
		if (index < 0) {
			index = hmlen(pprof->chains);
			hmputs(pprof->chains, (struct chain){ .key = link });
		}
		id = GAP_COUNT + index;
		stack = dictionary->stacks[stack].callers;
		if (stack && (dictionary->frames[link.frame].flags & FRAME_INLINED))
			continue;
		if (!pprof->chains[index].is_written)
			put_location(pprof, id, from, stack);
		pprof->chains[index].is_written = true;
		put_varint(ids, id);
		from = stack;
		id = 0;
	}
}

static void put_label(struct pprof *pprof, uint8_t **sample, const char *key, const char *text)
{
	if (!*text)
		return;
	uint8_t *label = NULL;
	put_string(pprof, &label, LABEL_KEY, key);
	put_string(pprof, &label, LABEL_TEXT, text);
	pb_message(sample, SAMPLE_LABEL, &label);
}

static void put_id_label(struct pprof *pprof, uint8_t **sample, const char *key, uint32_t id)
{
	if (!id)
		return;
	uint8_t *label = NULL;
	put_string(pprof, &label, LABEL_KEY, key);
	pb_number(&label, LABEL_NUMBER, id);
	pb_message(sample, SAMPLE_LABEL, &label);
}

static void put_sample(struct pprof *pprof, const struct share *share)
{
	const struct profile *profile = pprof->profile;
	const struct dictionary *dictionary = profile->dictionary;
	const struct situation *situation = &share->situation;
	uint8_t *sample = NULL, *list = NULL;
	if (share->gap || (!situation->kernel_stack && !situation->user_stack)) {
		put_varint(&list, share->gap ?: GAP_UNSAMPLED);
	} else {
		list_locations(pprof, &list, situation->kernel_stack);
		list_locations(pprof, &list, situation->user_stack);
	}
	pb_message(&sample, SAMPLE_LOCATIONS, &list);

	uint64_t value = llround(MAX(share->ns + pprof->owed, 0));
	pprof->owed += share->ns - value;
	put_varint(&list, value);
	for (int state = 0; state < STATE_COUNT && !pprof->event; state++)
		put_varint(&list, state == situation->state ? value : 0);
	pb_message(&sample, SAMPLE_VALUES, &list);

	put_label(pprof, &sample, "thread", thread_name(profile, situation->thread));
	put_id_label(pprof, &sample, "pid", thread_process(profile, situation->thread)->pid);
	put_id_label(pprof, &sample, "tid", dictionary->threads[situation->thread].tid);
	put_label(pprof, &sample, "host",
		  process_host(profile, thread_process(profile, situation->thread)));
	put_label(pprof, &sample, "state", pprof->event ? "" : thread_state_name(situation->state));
	put_label(pprof, &sample, "kind", wait_kind_name(situation->kind));
	put_label(pprof, &sample, "object", dictionary_text(dictionary, situation->object));
	pb_message(&pprof->out, PROFILE_SAMPLE, &sample);
}

/* Each file is taken to be mapped at 0, so that an address is an offset in it. */
static void put_mapping(struct pprof *pprof, module_id id)
{
	const struct module *module = &pprof->profile->dictionary->modules[id];
	uint8_t *mapping = NULL;
	pb_number(&mapping, MAPPING_ID, id);
	pb_number(&mapping, MAPPING_LIMIT, pprof->limits[id]);
	put_named(pprof, &mapping, MAPPING_FILE, module->path);
	put_named(pprof, &mapping, MAPPING_BUILD_ID, module->build_id);
	/* These keep pprof from looking for names again. */
	for (int has = MAPPING_HAS_FUNCTIONS; has <= MAPPING_HAS_INLINE_FRAMES; has++)
		pb_number(&mapping, has, true);
	pb_message(&pprof->out, PROFILE_MAPPING, &mapping);
}

/* pprof takes the first for the program. */
static void put_mappings(struct pprof *pprof)
{
	const struct profile *profile = pprof->profile;
	string_id program =
		profile->threads ? thread_process(profile, profile->threads->id)->executable : 0;
	for (int is_program = 1; is_program >= 0; is_program--)
		for (module_id id = 1; id < dictionary_size(profile->dictionary, TABLE_MODULE);
		     id++)
			if (pprof->limits[id] &&
			    (profile->dictionary->modules[id].path == program) == is_program)
				put_mapping(pprof, id);
}

static void put_header(struct pprof *pprof)
{
	const struct profile *profile = pprof->profile;
	const struct chunk *chunk = &profile->recording->first_chunk;
	const char *total = pprof->event ?: "wall";
	put_type(pprof, PROFILE_SAMPLE_TYPE, total);
	for (int state = 0; state < STATE_COUNT && !pprof->event; state++)
		put_type(pprof, PROFILE_SAMPLE_TYPE, thread_state_name(state));
	put_type(pprof, PROFILE_PERIOD_TYPE, total);
	pb_number(&pprof->out, PROFILE_PERIOD, 1);
	put_string(pprof, &pprof->out, PROFILE_DEFAULT_TYPE, total);
	pb_number(&pprof->out, PROFILE_TIME,
		  chunk->realtime_ns + (profile->window.from_ns - chunk->start_ns));
	pb_number(&pprof->out, PROFILE_DURATION, profile->window.to_ns - profile->window.from_ns);

	AUTO_FREE char *headline = headline_label(profile);
	AUTO_FREE char *caveats = pprof->event ? NULL : caveats_label(profile, UNBROKEN);
	put_string(pprof, &pprof->out, PROFILE_COMMENT, headline);
	for (char *rest = caveats, *line; (line = strsep(&rest, "\n"));)
		if (*line)
			put_string(pprof, &pprof->out, PROFILE_COMMENT, line);
}

static void write_pprof(FILE *out, const struct profile *profile, const char *event)
{
	AUTO_FREE uint64_t *limits =
		xcalloc(dictionary_size(profile->dictionary, TABLE_MODULE), sizeof *limits);
	struct pprof pprof = { .profile = profile, .event = event, .limits = limits };
	put_header(&pprof);
	put_gap_locations(&pprof);
	array_each(share, profile->shares)
		put_sample(&pprof, share);
	put_mappings(&pprof);
	map_each(string, pprof.strings)
		pb_text(&pprof.out, PROFILE_STRING, string->key);

	AUTO_ARRAY uint8_t *packed = gzip(pprof.out, arrlenu(pprof.out));
	fwrite(packed, 1, arrlenu(packed), out);
	arrfree(pprof.out);
	labels_cleanup(&pprof.strings);
	hmfree(pprof.functions);
	hmfree(pprof.chains);
}

struct error *render_pprof(FILE *out, const struct profile *profile)
{
	write_pprof(out, profile, NULL);
	return NULL;
}

void render_event_pprof(FILE *out, const struct attribution *attribution)
{
	const struct profile *events = &attribution->events;
	write_pprof(out, events, counter_name(events->recording, attribution->counter));
}
