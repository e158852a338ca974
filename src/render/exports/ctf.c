/* CTF 1.8, with the names of an LTTng kernel trace. docs/traces.md describes it. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "recording/output_file.h"
#include "render/exports/exports.h"
#include "render/exports/schedule.h"

#define PACKET_MAGIC 0xc1fc1fc1
#define PACKET_BYTES (256 * 1024)
/* Priorities are not recorded, and Trace Compass needs one. This is LTTng's for nice 0. */
#define PRIORITY 20

enum ctf_event {
	CTF_SWITCH,
	CTF_WAKEUP,
	CTF_WAKEUP_NEW,
	CTF_FORK,
	CTF_STATEDUMP,
	CTF_END,
};

#define WAKEUP_FIELDS "string comm; int32_t tid; int32_t prio; int32_t target_cpu;"

static const struct {
	const char *name, *fields;
} events[] = {
	[CTF_SWITCH] = { "sched_switch", "string prev_comm; int32_t prev_tid; int32_t prev_prio; "
					 "int32_t prev_state; "
					 "string next_comm; int32_t next_tid; int32_t next_prio;" },
	[CTF_WAKEUP] = { "sched_wakeup", WAKEUP_FIELDS },
	[CTF_WAKEUP_NEW] = { "sched_wakeup_new", WAKEUP_FIELDS },
	[CTF_FORK] = { "sched_process_fork",
		       "string parent_comm; int32_t parent_tid; int32_t parent_pid; "
		       "string child_comm; int32_t child_tid; int32_t child_pid;" },
	[CTF_STATEDUMP] = { "lttng_statedump_process_state", "string name; int32_t tid; int32_t "
							     "pid; int32_t ppid; int32_t status;" },
	[CTF_END] = { "dwell_end", "uint64_t missed_turns;" },
};

/* Trace Compass wants the domain, and takes LTTng's names for a tracer that it does not know. */
#define METADATA                                                                                   \
	"/* CTF 1.8 */\n"                                                                          \
	"typealias integer { size = 8; align = 8; signed = false; } := uint8_t;\n"                 \
	"typealias integer { size = 32; align = 8; signed = true; } := int32_t;\n"                 \
	"typealias integer { size = 32; align = 8; signed = false; } := uint32_t;\n"               \
	"typealias integer { size = 64; align = 8; signed = false; } := uint64_t;\n"               \
	"trace {\n\tmajor = 1;\n\tminor = 8;\n\tbyte_order = le;\n"                                \
	"\tpacket.header := struct { uint32_t magic; uint32_t stream_id; };\n};\n"                 \
	"env {\n\tdomain = \"kernel\";\n\tsysname = \"Linux\";\n\ttracer_name = \"dwell\";\n"      \
	"\ttracer_major = 1;\n\ttracer_minor = 0;\n\tfirst_unreal_cpu = %u;\n};\n"                 \
	"clock {\n\tname = \"monotonic\";\n\tfreq = 1000000000;\n\tabsolute = true;\n"             \
	"\toffset_s = %" PRIu64 ";\n\toffset = %" PRIu64 ";\n};\n"                                 \
	"typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; }" \
	" := uint64_clock_t;\n"                                                                    \
	"stream {\n\tid = 0;\n"                                                                    \
	"\tpacket.context := struct { uint64_clock_t timestamp_begin; "                            \
	"uint64_clock_t timestamp_end; uint64_t content_size; uint64_t packet_size; "              \
	"uint32_t cpu_id; };\n"                                                                    \
	"\tevent.header := struct { uint8_t id; uint64_clock_t timestamp; };\n};\n"

/* The events of one CPU. Times count from the recording's start. */
struct stream {
	const struct schedule *schedule;
	FILE *file;
	uint16_t cpu;
	uint8_t *packet;
	uint64_t first_ns, last_ns;
};

static struct error *create_file(int folder, const char *name, FILE **result)
{
	AUTO_CLOSE int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	*result = fd < 0 ? NULL : fdopen(fd, "w");
	if (!*result)
		return error_errno(errno, "cannot create the trace's file %s", name);
	give_to_sudo_user(take_fd(&fd));
	return NULL;
}

static struct error *finish_file(FILE *file, const char *name)
{
	if (fflush(file) != 0 || ferror(file))
		return error_errno(errno, "cannot write the trace's file %s", name);
	return NULL;
}

static struct error *write_metadata(int folder, const struct schedule *schedule)
{
	AUTO_FCLOSE FILE *file = NULL;
	TRY(create_file(folder, "metadata", &file));
	uint64_t realtime_ns = schedule->profile->recording->first_chunk.realtime_ns;
	fprintf(file, METADATA, schedule->no_cpu, (uint64_t)(realtime_ns / NS_PER_S),
		(uint64_t)(realtime_ns % NS_PER_S));
	for (size_t id = 0; id < COUNT_OF(events); id++)
		fprintf(file,
			"event {\n\tname = \"%s\";\n\tid = %zu;\n\tstream_id = 0;\n"
			"\tfields := struct { %s };\n};\n",
			events[id].name, id, events[id].fields);
	return finish_file(file, "metadata");
}

static void flush_packet(struct stream *stream)
{
	AUTO_ARRAY uint8_t *head = NULL;
	put_u32(&head, PACKET_MAGIC);
	put_u32(&head, 0);
	put_u64(&head, stream->first_ns);
	put_u64(&head, stream->last_ns);
	size_t bytes =
		arrlenu(head) + 2 * sizeof(uint64_t) + sizeof(uint32_t) + arrlenu(stream->packet);
	put_u64(&head, 8 * bytes);
	put_u64(&head, 8 * bytes);
	put_u32(&head, stream->cpu);
	fwrite(head, 1, arrlenu(head), stream->file);
	if (stream->packet)
		fwrite(stream->packet, 1, arrlenu(stream->packet), stream->file);
	arrfree(stream->packet);
}

static void begin_event(struct stream *stream, enum ctf_event event, uint64_t time_ns)
{
	if (arrlen(stream->packet) >= PACKET_BYTES)
		flush_packet(stream);
	stream->last_ns = time_ns - stream->schedule->profile->recording->start_ns;
	if (!stream->packet)
		stream->first_ns = stream->last_ns;
	arrput(stream->packet, event);
	put_u64(&stream->packet, stream->last_ns);
}

/* Each event gives a thread as its name, its tid and one more number. */
static void put_task(struct stream *stream, thread_id id, uint32_t number)
{
	const struct task *task = &stream->schedule->tasks[id];
	put_text(&stream->packet, task->name);
	put_u32(&stream->packet, task->tid);
	put_u32(&stream->packet, number);
}

static void put_switch(struct stream *stream, uint64_t time_ns, thread_id previous, uint8_t state,
		       thread_id next)
{
	begin_event(stream, CTF_SWITCH, time_ns);
	put_task(stream, previous, PRIORITY);
	put_u32(&stream->packet, kernel_task_state(state));
	put_task(stream, next, PRIORITY);
}

static void put_wakeup(struct stream *stream, enum ctf_event event, const struct move *move)
{
	begin_event(stream, event, move->time_ns);
	put_task(stream, move->thread, PRIORITY);
	put_u32(&stream->packet, move->target_cpu);
}

static void put_move(struct stream *stream, const struct move *move)
{
	static const uint32_t lttng_statuses[STATE_DEAD + 1] = {
		[STATE_RUNNABLE] = 2, [STATE_BLOCKED] = 5, [STATE_RUNNING] = 6
	};
	const struct task *tasks = stream->schedule->tasks;
	switch ((enum move_type)move->type) {
	case MOVE_APPEAR:
		begin_event(stream, CTF_STATEDUMP, move->time_ns);
		put_task(stream, move->thread, tasks[move->thread].pid);
		put_u32(&stream->packet,
			thread_process(stream->schedule->profile, move->thread)->ppid);
		put_u32(&stream->packet, lttng_statuses[move->state]);
		break;
	case MOVE_SWITCH:
		put_switch(stream, move->time_ns, move->other, move->state, move->thread);
		break;
	case MOVE_FORK:
		begin_event(stream, CTF_FORK, move->time_ns);
		put_task(stream, move->other, tasks[move->other].pid);
		put_task(stream, move->thread, tasks[move->thread].pid);
		put_wakeup(stream, CTF_WAKEUP_NEW, move);
		break;
	case MOVE_WAKE:
		put_wakeup(stream, CTF_WAKEUP, move);
		break;
	case MOVE_MARK:
		put_switch(stream, move->time_ns, 0, STATE_RUNNABLE, move->thread);
		put_switch(stream, move->time_ns, move->thread, move->state, 0);
		break;
	}
}

/* Moves `next` past the moves of the CPU. */
static struct error *write_stream(int folder, const struct schedule *schedule, uint16_t cpu,
				  size_t *next)
{
	AUTO_FREE char *name = xasprintf("channel0_%u", cpu);
	AUTO_FCLOSE FILE *file = NULL;
	TRY(create_file(folder, name, &file));
	struct stream stream = { .schedule = schedule, .file = file, .cpu = cpu };
	for (; *next < arrlenu(schedule->moves) && schedule->moves[*next].cpu == cpu; ++*next)
		put_move(&stream, &schedule->moves[*next]);
	if (cpu == schedule->no_cpu) {
		begin_event(&stream, CTF_END, schedule->profile->window.to_ns);
		put_u64(&stream.packet, schedule->profile->recording->missed_turns);
	}
	flush_packet(&stream);
	return finish_file(file, name);
}

struct error *check_ctf(const struct profile *profile)
{
	if (recording_has(profile->recording, HAS_TIMELINE))
		return NULL;
	return error_new("the recording has no timeline, so no switches for a kernel trace\n"
			 "Record with the bpf engine and its timeline, or use --format perfetto.");
}

struct error *render_ctf(int folder, const struct profile *profile)
{
	AUTO(schedule_deinit) struct schedule schedule;
	TRY(schedule_init(&schedule, profile));
	size_t next = 0;
	for (uint16_t cpu = 0; cpu <= schedule.no_cpu || next < arrlenu(schedule.moves); cpu++)
		if (cpu == schedule.no_cpu ||
		    (next < arrlenu(schedule.moves) && schedule.moves[next].cpu == cpu))
			TRY(write_stream(folder, &schedule, cpu, &next));
	/* Last, so that no reader opens what a failure has left. */
	return write_metadata(folder, &schedule);
}
