#include "recording/merge.h"

#include <string.h>

#include "base/containers.h"
#include "recording/rewrite.h"
#include "recording/schema.h"
#include "recording/writer.h"

/* One member of one input. */
struct entrant {
	const char *path;
	struct member member;
	uint64_t end_offset;
	uint64_t realtime_ns;
	int64_t boot_ns; /* the time of day at which its clock read 0 */
	uint32_t first_cpu;
};

struct merger {
	struct entrant *entrants; /* stb_ds array */
	/* The rest are stb_ds maps. */
	struct seen_process {
		char *key;
		struct stretch {
			const char *path;
			uint64_t start_ns, end_ns;
		} * value;
	} * processes;
	struct machine {
		char *key;
		uint32_t value; /* the number that its first CPU gets */
	} * hosts;
	struct {
		char *key;
		uint32_t flags, domain;
	} * counters; /* that any could count */
	uint32_t cpus;
};

static void merger_deinit(struct merger *merger)
{
	for (ptrdiff_t i = 0; i < shlen(merger->processes); i++)
		arrfree(merger->processes[i].value);
	shfree(merger->processes);
	shfree(merger->hosts);
	shfree(merger->counters);
	arrfree(merger->entrants);
}

/* Notes the stretch under `key`, unless another file has one under `rival` at the same time. */
static struct error *claim(struct merger *merger, const char *key, const char *rival,
			   struct stretch stretch)
{
	const struct stretch *others = shget(merger->processes, rival);
	array_each(other, others)
		if (other->path != stretch.path && other->start_ns < stretch.end_ns &&
		    stretch.start_ns < other->end_ns)
			return error_new("%s and %s hold the same process at the same time, which "
					 "would count twice",
					 other->path, stretch.path);
	struct stretch *own = shget(merger->processes, key);
	if (!own || memcmp(&arrlast(own), &stretch, sizeof stretch) != 0)
		arrput(own, stretch);
	shput(merger->processes, key, own);
	return NULL;
}

/* Sums from a server have no pids, so they stand for every process of their host and program. */
static struct error *check_apart(struct merger *merger, const char *path,
				 const struct recording *recording)
{
	const struct dictionary *dictionary = &recording->dictionary;
	struct stretch stretch = { path, recording->first_chunk.realtime_ns, 0 };
	stretch.end_ns = stretch.start_ns + (recording->end_ns - recording->start_ns);
	for (process_id id = 1; id < dictionary_size(dictionary, TABLE_PROCESS); id++) {
		const struct process *process = &dictionary->processes[id];
		AUTO_FREE char *any = xasprintf("%s %s", dictionary_text(dictionary, process->host),
						dictionary_text(dictionary, process->executable));
		AUTO_FREE char *sums = xasprintf(" 0 %s", any);
		AUTO_FREE char *own = xasprintf(
			"%s %u %s", dictionary_text(dictionary, process->boot), process->pid, any);
		TRY(claim(merger, own, process->pid ? own : any, stretch));
		TRY(claim(merger, any, sums, stretch));
	}
	return NULL;
}

static struct error *enter(struct merger *merger, struct entrant entrant,
			   const struct recording *recording)
{
	const struct dictionary *dictionary = &recording->dictionary;
	const struct chunk *chunk = &recording->first_chunk;
	TRY(check_apart(merger, entrant.path, recording));
	if (chunk->realtime_ns > MAX_AMOUNT)
		return error_new("%s has an impossible time of day", entrant.path);
	const char *host = dictionary_text(dictionary, chunk->host);
	if (shgeti(merger->hosts, host) < 0) {
		shput(merger->hosts, host, merger->cpus);
		merger->cpus += chunk->cpus - chunk->first_cpu;
	}
	array_each(counter, recording->counters)
		if (!counter->unavailable)
			shputs(merger->counters,
			       ((typeof(*merger->counters)){
				       (char *)dictionary_text(dictionary, counter->name),
				       counter->flags, counter->domain }));
	entrant.first_cpu = shget(merger->hosts, host);
	entrant.realtime_ns = chunk->realtime_ns;
	entrant.boot_ns = chunk->realtime_ns - chunk->start_ns;
	arrput(merger->entrants, entrant);
	return NULL;
}

static struct error *enter_file(struct merger *merger, const char *path)
{
	AUTO(recording_cleanup) struct recording *whole = NULL;
	TRY(recording_open(path, &whole));
	TRY(check_copyable(whole, path));
	for (size_t i = 0; i < arrlenu(whole->members); i++) {
		struct entrant entrant = { .path = path,
					   .member = whole->members[i],
					   .end_offset = member_end(whole, i) };
		AUTO(recording_cleanup) struct recording *member = NULL;
		if (arrlen(whole->members) > 1)
			TRY(recording_open_member(path, entrant.member.offset, entrant.end_offset,
						  &member));
		TRY(enter(merger, entrant, member ?: whole));
	}
	return NULL;
}

struct copying {
	const struct merger *merger;
	const struct entrant *entrant;
	struct recording *recording;
	struct writer *writer;
	string_id *lacking; /* stb_ds array: counters that other members have, and it has not */
	bool has_begun;
};

static void find_lacking(struct copying *copying)
{
	struct recording *recording = copying->recording;
	for (ptrdiff_t i = 0; i < shlen(copying->merger->counters); i++) {
		string_id name = dictionary_add_string(&recording->dictionary,
						       copying->merger->counters[i].key);
		bool has_it = false;
		array_each(counter, recording->counters)
			has_it |= counter->name == name && !counter->unavailable;
		if (!has_it)
			arrput(copying->lacking, name);
	}
}

static void begin(struct copying *copying)
{
	const struct dictionary *dictionary = &copying->recording->dictionary;
	for (process_id id = 1; id < dictionary_size(dictionary, TABLE_PROCESS); id++)
		writer_restate(copying->writer, TABLE_PROCESS, id);
	/* Where there is no count, a reader takes a counter to have gained 0. */
	const struct recording *recording = copying->recording;
	array_each(name, copying->lacking)
		for (thread_id id = 1; id < dictionary_size(dictionary, TABLE_THREAD); id++)
			writer_add(
				copying->writer,
				&(struct event){ EVENT_COUNT,
						 .count = { id, *name, recording->start_ns,
							    recording->end_ns - recording->start_ns,
							    0, COUNT_MISSED } });
	copying->has_begun = true;
}

/* Alone, a recording's own start cuts a wait that began earlier. Among others nothing would. */
static void cut_sample(struct sample *sample, uint64_t start_ns)
{
	if (!sample->start_ns || sample->start_ns >= start_ns)
		return;
	uint64_t left_ns =
		sample->duration_ns - MIN(sample->duration_ns, start_ns - sample->start_ns);
	sample->threshold_ns =
		left_ns ? (double)sample->threshold_ns * left_ns / sample->duration_ns : 0;
	sample->duration_ns = left_ns;
	sample->start_ns = start_ns;
	sample->flags |= SAMPLE_BEGAN_EARLIER;
}

static void copy_event(void *context, const struct event *original)
{
	struct copying *copying = context;
	const struct entrant *entrant = copying->entrant;
	struct event event = *original;
	if (event.type == EVENT_CHUNK) {
		event.chunk.member = entrant - copying->merger->entrants + 1;
		event.chunk.cpus += entrant->first_cpu - event.chunk.first_cpu;
		event.chunk.first_cpu = entrant->first_cpu;
	} else if (event.type == EVENT_TURN) {
		event.turn.cpu += entrant->first_cpu - copying->recording->first_chunk.first_cpu;
	} else if (event.type == EVENT_SAMPLE) {
		cut_sample(&event.sample, copying->recording->start_ns);
	}
	writer_add(copying->writer, &event);
	if (!copying->has_begun)
		begin(copying);
}

static struct error *copy_entrant(const struct merger *merger, const struct entrant *entrant,
				  int64_t boot_ns, int fd)
{
	AUTO(recording_cleanup) struct recording *recording = NULL;
	TRY(recording_open_member(entrant->path, entrant->member.offset, entrant->end_offset,
				  &recording));
	struct copying copying = { merger,    entrant,
				   recording, writer_create(fd, &recording->dictionary),
				   NULL,      false };
	writer_append_shifted(copying.writer, entrant != merger->entrants,
			      entrant->boot_ns - boot_ns);
	find_lacking(&copying);
	struct error *error =
		recording_decode(recording, copy_event, &copying) ?: writer_flush(copying.writer);
	writer_destroy(copying.writer);
	arrfree(copying.lacking);
	return error;
}

static int compare_entrants(const void *left, const void *right)
{
	const struct entrant *a = left, *b = right;
	return COMPARE(a->realtime_ns, b->realtime_ns) ?: strcmp(a->path, b->path) ?: COMPARE(a->member.offset, b->member.offset);
}

struct error *merge_recordings(char *const *paths, size_t count, int fd)
{
	AUTO(merger_deinit) struct merger merger = { 0 };
	sh_new_arena(merger.processes);
	sh_new_arena(merger.hosts);
	sh_new_arena(merger.counters);
	for (size_t i = 0; i < count; i++)
		TRY(enter_file(&merger, paths[i]));
	array_sort(merger.entrants, compare_entrants);
	/* All go on the clock that began first, so that no time falls below 0. */
	int64_t boot_ns = INT64_MAX;
	array_each(entrant, merger.entrants)
		boot_ns = MIN(boot_ns, entrant->boot_ns);
	array_each(entrant, merger.entrants)
		TRY(copy_entrant(&merger, entrant, boot_ns, fd));
	return NULL;
}
