/* Counters, counts and hits for a scene. */
#pragma once
#include "analysis/scene.h"

static inline void add_counter(struct scene *scene, const char *name, const char *unavailable,
			       uint32_t flags, enum count_domain domain)
{
	struct counter counter = { scene_text(scene, name), scene_text(scene, unavailable), flags,
				   domain };
	writer_add(scene->writer, &(struct event){ EVENT_COUNTER, .counter = counter });
}

static inline void add_count(struct scene *scene, thread_id thread, const char *name, double start,
			     double length, int64_t value, uint32_t flags)
{
	struct count count = { thread,
			       scene_text(scene, name),
			       SCENE_START_NS + from_ms(start),
			       from_ms(length),
			       value,
			       flags };
	writer_add(scene->writer, &(struct event){ EVENT_COUNT, .count = count });
}

static inline void add_hit(struct scene *scene, thread_id thread, const char *name, double time,
			   uint64_t weight, const char *frames)
{
	struct hit hit = { thread, scene_text(scene, name), SCENE_START_NS + from_ms(time), weight,
			   .user_stack = user_stack(scene, frames) };
	writer_add(scene->writer, &(struct event){ EVENT_HIT, .hit = hit });
}

enum {
	FAULTS,
	CYCLES,
	INSTRUCTIONS,
	MISSES
};

/* 100 ms of threads 1 and 2 in process 1, and thread 3 in process 2. Those are their ids too. */
static inline struct profile *counted_scene(struct scene *scene)
{
	scene_init(scene);
	add_counter(scene, "page-faults", NULL, COUNTER_SAMPLED, DOMAIN_ALL);
	add_counter(scene, "cycles", NULL, 0, DOMAIN_ALL);
	add_counter(scene, "PAPI_TOT_INS", NULL, COUNTER_PRESET | COUNTER_DERIVED, DOMAIN_ALL);
	add_counter(scene, "cache-misses", "no PMU", 0, DOMAIN_ALL);
	thread_id first = scene_thread(scene, 1, 1, "app", "./app");
	thread_id worker = scene_thread(scene, 1, 2, "worker", "./app");
	thread_id child = scene_thread(scene, 3, 3, "child", "./child");
	add_span(scene, span_of(first, 0, 90, 0, 10));
	add_span(scene, span_of(worker, 0, 50, 0, 50));
	add_span(scene, span_of(child, 20, 10, 0, 50));
	add_count(scene, first, "page-faults", 0, 40, 400, COUNT_OF_TURN);
	add_count(scene, first, "page-faults", 40, 60, 1200, COUNT_OF_TURN);
	add_count(scene, worker, "page-faults", 0, 100, 50, 0);
	add_count(scene, first, "cycles", 0, 100, 2000000, 0);
	add_count(scene, first, "PAPI_TOT_INS", 0, 100, 3000000, 0);
	add_count(scene, worker, "cycles", 0, 100, 2000000, COUNT_SCALED);
	add_count(scene, worker, "PAPI_TOT_INS", 0, 100, 1000000, 0);
	add_count(scene, child, "cycles", 20, 60, 0, COUNT_MISSED);
	add_hit(scene, first, "page-faults", 10, 400, "main>load@a.c:3");
	add_hit(scene, first, "page-faults", 50, 500, "main>fill@a.c:9");
	add_hit(scene, first, "page-faults", 60, 500, "main>fill@a.c:9");
	add_hit(scene, worker, "page-faults", 70, 100, "work>fill@a.c:9");
	return scene_finish(scene, 100);
}
