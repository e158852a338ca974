/* Builds a small recording with the real writer. Times are milliseconds from its start. */
#pragma once
#include <string.h>
#include <sys/mman.h>

#include "analysis/profile/functions.h"
#include "base/clock.h"
#include "base/containers.h"
#include "recording/writer.h"
#include "unit.h"

#define SCENE_START_NS (1000 * NS_PER_S)
#define SCENE_REALTIME_NS (1700000000 * NS_PER_S)
#define SCENE AUTO(scene_deinit) struct scene

#define assert_ms(ns, ms) assert_float_equal((ns) / 1e6, (ms), 0.001)

struct scene {
	int fd;
	struct dictionary dictionary;
	struct writer *writer;
	struct recording *recording;
	struct filter filter;
	struct profile *profile;
};

static inline uint64_t from_ms(double ms)
{
	return (uint64_t)(ms * 1e6);
}

static inline string_id scene_text(struct scene *scene, const char *text)
{
	return dictionary_add_string(&scene->dictionary, text ? text : "");
}

static inline words_id scene_words(struct scene *scene, const char *line)
{
	AUTO_FREE char *copy = xstrdup(line);
	words_id words = 0;
	for (char *rest = copy; rest;)
		words = dictionary_add_word(&scene->dictionary, words, strsep(&rest, " "));
	return words;
}

static inline void scene_init_with(struct scene *scene, bool has_timeline)
{
	*scene = (struct scene){ .fd = memfd_create("scene", 0) };
	dictionary_init(&scene->dictionary);
	scene->writer = writer_create(scene->fd, &scene->dictionary);
	struct chunk chunk = { .start_ns = SCENE_START_NS,
			       .realtime_ns = SCENE_REALTIME_NS,
			       .engine = scene_text(scene, "bpf"),
			       .title = scene_words(scene, "./app 5"),
			       .frequency_hz = 500,
			       .cpus = 2,
			       .has_timeline = has_timeline };
	writer_add(scene->writer, &(struct event){ EVENT_CHUNK, .chunk = chunk });
}

static inline void scene_init(struct scene *scene)
{
	scene_init_with(scene, false);
}

static inline void scene_deinit(struct scene *scene)
{
	profile_destroy(scene->profile);
	recording_close(scene->recording);
	filter_deinit(&scene->filter);
	writer_destroy(scene->writer);
	dictionary_deinit(&scene->dictionary);
	close(scene->fd);
}

/* Process 1 is the target. A process's pid in its namespace is 1000 more. */
static inline thread_id scene_thread(struct scene *scene, uint32_t pid, uint32_t tid,
				     const char *name, const char *command)
{
	struct process process = { .start_ns = SCENE_START_NS,
				   .pid = pid,
				   .ns_pid = pid + 1000,
				   .flags = pid == 1 ? PROCESS_TARGET : 0,
				   .executable = scene_text(scene, "/bin/app"),
				   .argv = scene_words(scene, command) };
	struct thread thread = { .process = dictionary_add(&scene->dictionary, TABLE_PROCESS,
							   &process),
				 .tid = tid,
				 .name = scene_text(scene, name) };
	return dictionary_add(&scene->dictionary, TABLE_THREAD, &thread);
}

/* "[MODULE!]NAME[@FILE:LINE]", after "^" if inlined. A name with "+0x" in it is made up. */
static inline frame_id scene_frame(struct scene *scene, char *text, enum frame_type type)
{
	struct frame frame = { .type = type, .flags = *text == '^' ? FRAME_INLINED : 0 };
	text += *text == '^';
	const char *path = strchr(text, '!') ? strsep(&text, "!") : "/bin/app";
	struct module module = { .path = scene_text(scene, path) };
	frame.module = dictionary_add(&scene->dictionary, TABLE_MODULE, &module);
	frame.flags |= strstr(text, "+0x") ? FRAME_UNNAMED : 0;
	frame.function = scene_text(scene, strsep(&text, "@"));
	frame.file = scene_text(scene, strsep(&text, ":"));
	frame.line = text ? strtoul(text, NULL, 10) : 0;
	return dictionary_add(&scene->dictionary, TABLE_FRAME, &frame);
}

/* Frames are root first, between ">". */
static inline stack_id scene_stack(struct scene *scene, stack_id stack, const char *frames,
				   enum frame_type type)
{
	AUTO_FREE char *copy = xstrdup(frames);
	for (char *rest = copy; rest;)
		stack = dictionary_add_call(&scene->dictionary, stack,
					    scene_frame(scene, strsep(&rest, ">"), type));
	return stack;
}

static inline stack_id user_stack(struct scene *scene, const char *frames)
{
	return scene_stack(scene, 0, frames, FRAME_NATIVE);
}

static inline struct span span_of(thread_id thread, double start, double running, double runnable,
				  double blocked)
{
	return (struct span){ .thread = thread,
			      .next_state = STATE_GONE,
			      .start_ns = SCENE_START_NS + from_ms(start),
			      .state_ns = { from_ms(running), from_ms(runnable),
					    from_ms(blocked) } };
}

static inline void add_span(struct scene *scene, struct span span)
{
	writer_add(scene->writer, &(struct event){ EVENT_SPAN, .span = span });
}

static inline void add_sample(struct scene *scene, struct sample sample)
{
	writer_add(scene->writer, &(struct event){ EVENT_SAMPLE, .sample = sample });
}

/* On-CPU samples, 2 ms apart. */
static inline void add_ticks(struct scene *scene, thread_id thread, double start, int count,
			     stack_id stack)
{
	for (int i = 0; i < count; i++)
		add_sample(scene,
			   (struct sample){ .thread = thread,
					    .start_ns = SCENE_START_NS + from_ms(start + 2 * i),
					    .threshold_ns = from_ms(2),
					    .user_stack = stack });
}

/* It is exact from 1 ms up. */
static inline void add_wait(struct scene *scene, thread_id thread, double start, double length,
			    enum wait_kind kind, const char *frames)
{
	add_sample(scene, (struct sample){ .thread = thread,
					   .state = STATE_BLOCKED,
					   .start_ns = SCENE_START_NS + from_ms(start),
					   .duration_ns = from_ms(length),
					   .threshold_ns = from_ms(1),
					   .user_stack = user_stack(scene, frames),
					   .kernel_stack = scene_stack(scene, 0, "entry>schedule",
								       FRAME_KERNEL),
					   .kind = kind });
}

/* Makes the profile anew, through the scene's filter. */
static inline struct profile *scene_profile(struct scene *scene)
{
	profile_destroy(scene->profile);
	scene->profile = NULL;
	assert_ok(profile_create(scene->recording, &scene->filter, &scene->profile));
	if (!scene->profile)
		abort();
	return scene->profile;
}

static inline struct profile *scene_finish(struct scene *scene, double end)
{
	struct checkpoint checkpoint = { .time_ns = SCENE_START_NS + from_ms(end) };
	writer_add(scene->writer, &(struct event){ EVENT_CHECKPOINT, .checkpoint = checkpoint });
	writer_add(scene->writer, &(struct event){ .type = EVENT_CLOSING });
	assert_ok(writer_flush(scene->writer));
	assert_ok(recording_open_fd(dup(scene->fd), "scene", &scene->recording));
	return scene_profile(scene);
}

/* Frees the rows. All zeros if the function is not among them. */
static inline struct function_row find_function(const struct profile *profile,
						struct function_row *rows, const char *name)
{
	struct function_row found = { 0 };
	array_each(row, rows) {
		AUTO_FREE char *its_name = function_name(profile->dictionary, row->function);
		if (strcmp(its_name, name) == 0)
			found = *row;
	}
	arrfree(rows);
	return found;
}

static inline double total_of(const struct profile *profile, const char *name)
{
	struct function_row row = find_function(profile, profile_functions(profile), name);
	return times_total_ns(&row.times);
}
