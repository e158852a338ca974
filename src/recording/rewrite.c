#include "recording/rewrite.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "recording/decoder.h"
#include "recording/output_file.h"
#include "recording/schema.h"
#include "recording/writer.h"

struct rewriting {
	const struct dictionary *dictionary;
	struct writer *writer;
	stack_mapper *map;
	void *context;
	int64_t member; /* that is being copied; -1 at first */
};

struct error *check_rewritable(const struct recording *recording, const char *name)
{
	if (recording->in_progress)
		return error_new("%s is still being recorded\nTry again once that has ended.",
				 name);
	return check_copyable(recording, name);
}

struct error *check_copyable(const struct recording *recording, const char *name)
{
	if (recording->damaged_bytes)
		return error_new("%s is damaged, and a rewritten one would hide that", name);
	const char *version =
		dictionary_text(&recording->dictionary, recording->first_chunk.version);
	if (strverscmp(version, DWELL_VERSION) > 0)
		return error_new(
			"%s is from a newer dwell, whose additions would be lost\nUpgrade dwell.",
			name);
	return NULL;
}

/* The writer would leave out one that no event refers to. */
static void restate_all(struct rewriting *rewriting, uint32_t member)
{
	const struct dictionary *dictionary = rewriting->dictionary;
	for (process_id id = 1; id < dictionary_size(dictionary, TABLE_PROCESS); id++)
		if (dictionary->processes[id].member == member)
			writer_restate(rewriting->writer, TABLE_PROCESS, id);
	for (thread_id id = 1; id < dictionary_size(dictionary, TABLE_THREAD); id++)
		if (dictionary->processes[dictionary->threads[id].process].member == member)
			writer_restate(rewriting->writer, TABLE_THREAD, id);
}

static void copy_event(void *context, const struct event *original)
{
	struct rewriting *rewriting = context;
	struct event event = *original;
	uint64_t time_ns = event.type == EVENT_HIT ? event.hit.time_ns : 0;
	if (event.type == EVENT_SAMPLE)
		time_ns = event.sample.start_ns + event.sample.duration_ns;
	for (const struct field *field = event_schemas[event.type].fields; field->type; field++) {
		if (field->type != FIELD_REFERENCE || field->limit != TABLE_STACK)
			continue;
		stack_id *stack = (stack_id *)((char *)&event + field->offset);
		*stack = rewriting->map(rewriting->context, *stack, time_ns);
	}
	writer_add(rewriting->writer, &event);
	if (event.type == EVENT_CHUNK && event.chunk.member != rewriting->member) {
		rewriting->member = event.chunk.member;
		restate_all(rewriting, event.chunk.member);
	}
}

/* Unlike a new recording, it leaves no NAME.old, and there is no moment without the file. */
static struct error *put_in_place(struct output_file *output, int original_fd)
{
	struct stat original, existing;
	if (output->is_device)
		return NULL;
	bool replaces =
		fstat(original_fd, &original) == 0 &&
		fstatat(output->folder, output->name, &existing, AT_SYMLINK_NOFOLLOW) == 0 &&
		existing.st_dev == original.st_dev && existing.st_ino == original.st_ino;
	if (replaces && (fchown(output->fd, original.st_uid, original.st_gid) != 0 ||
			 fchmod(output->fd, original.st_mode & ACCESSPERMS) != 0))
		return error_errno(errno, "cannot keep the owner and mode of %s", output->path);
	if (fsync(output->fd) != 0 ||
	    renameat(output->folder, output->temporary, output->folder, output->name) != 0)
		return error_errno(errno, "cannot write %s", output->path);
	free(TAKE(output->temporary));
	return NULL;
}

struct error *rewrite_recording(struct recording *recording, int fd, stack_mapper *map,
				void *context, const char *path, uint64_t max_bytes)
{
	AUTO(output_file_deinit) struct output_file output;
	TRY(output_file_init(&output, path));
	TRY(output_file_name_temporarily(&output));
	AUTO(retention_deinit) struct retention retention;
	retention_init(&retention, &output, max_bytes, 0);
	struct rewriting rewriting = { &recording->dictionary,
				       writer_create_retaining(&retention, &recording->dictionary),
				       map, context, -1 };
	struct decoding decoding = { .fd = fd,
				     .name = "the recording",
				     .file_bytes = recording->file_bytes,
				     .dictionary = &recording->dictionary,
				     .visit = copy_event,
				     .context = &rewriting };
	uint64_t damaged_bytes;
	struct error *error =
		decode_file(&decoding, &damaged_bytes) ?: writer_flush(rewriting.writer);
	writer_destroy(rewriting.writer);
	if (!error && damaged_bytes)
		return error_new("the recording changed while it was being read");
	return error ?: put_in_place(&output, fd);
}
