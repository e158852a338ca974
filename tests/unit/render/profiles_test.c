#include <jansson.h>

#include "analysis/scene.h"
#include "render/capture.h"
#include "render/exports/exports.h"
#include "render/exports/flames.h"

/* 100 ms: 20 at a truncated stack, 10 lost, 5 runnable without a sample, and one wait. */
static struct profile *gappy_scene(struct scene *scene)
{
	scene_init(scene);
	thread_id thread = scene_thread(scene, 1, 1, "app", "./app");
	struct span span = span_of(thread, 0, 30, 5, 65);
	span.lost_samples = 5;
	span.lost_ns[STATE_RUNNING] = from_ms(10);
	add_span(scene, span);
	stack_id root = dictionary_add_root(&scene->dictionary, STACK_OVER_LIMIT);
	add_ticks(scene, thread, 0, 10, scene_stack(scene, root, "work>^step", FRAME_NATIVE));
	add_wait(scene, thread, 35, 65, KIND_DISK, "main>save");
	return scene_finish(scene, 100);
}

static json_t *parse(const char *text)
{
	json_t *document = json_loads(text, 0, NULL);
	assert_non_null(document);
	return document;
}

static json_t *cell(json_t *table, const char *column, size_t row)
{
	return json_array_get(json_object_get(table, column), row);
}

static size_t number_in(json_t *table, const char *column, size_t row)
{
	assert_true(json_is_integer(cell(table, column, row)));
	return json_integer_value(cell(table, column, row));
}

static double speedscope_ns(json_t *document, const char *root)
{
	json_t *profile = cell(document, "profiles", 0);
	double ns = 0;
	for (size_t i = 0; cell(profile, "samples", i); i++) {
		size_t index = json_integer_value(json_array_get(cell(profile, "samples", i), 0));
		json_t *frame = cell(json_object_get(document, "shared"), "frames", index);
		if (strcmp(json_string_value(json_object_get(frame, "name")), root) == 0)
			ns += number_in(profile, "weights", i);
	}
	return ns;
}

static const char *firefox_root(json_t *shared, size_t stack)
{
	json_t *stacks = json_object_get(shared, "stackTable");
	while (!json_is_null(cell(stacks, "prefix", stack)))
		stack = number_in(stacks, "prefix", stack);
	size_t frame = number_in(stacks, "frame", stack);
	size_t function = number_in(json_object_get(shared, "frameTable"), "func", frame);
	size_t name = number_in(json_object_get(shared, "funcTable"), "name", function);
	return json_string_value(cell(shared, "stringArray", name));
}

static double firefox_ns(json_t *document, const char *root, double from, double to)
{
	json_t *samples = json_object_get(cell(document, "threads", 0), "samples");
	json_t *shared = json_object_get(document, "shared");
	double ms = 0;
	for (size_t i = 0; cell(samples, "time", i); i++) {
		double time = json_number_value(cell(samples, "time", i));
		if (time >= from && time < to && !json_is_null(cell(samples, "stack", i)) &&
		    strcmp(firefox_root(shared, number_in(samples, "stack", i)), root) == 0)
			ms += json_number_value(cell(samples, "weight", i));
	}
	return ms * 1e6;
}

static void time_without_a_whole_stack_keeps_its_name_and_size(void **state)
{
	(void)state;
	SCENE scene;
	struct profile *profile = gappy_scene(&scene);
	AUTO_FREE char *svg = CAPTURE(assert_ok(render_svg(screen.out, profile)));
	assert_has(svg, "<title>[lost]\n~10.0 ms");
	assert_has(svg, "<title>[truncated]\n~20.0 ms");
	assert_has(svg, "<title>[unsampled]\n");

	AUTO_FREE char *first = CAPTURE(assert_ok(render_speedscope(screen.out, profile)));
	AUTO_FREE char *second = CAPTURE(assert_ok(render_firefox(screen.out, profile)));
	json_auto_t *speedscope = parse(first);
	json_auto_t *firefox = parse(second);
	const char *const roots[] = { "[lost]", "[truncated]", "[unsampled]", "main" };
	const double expected[] = { 10, 20, 5, 65 };
	for (size_t i = 0; i < COUNT_OF(roots); i++) {
		assert_ms(speedscope_ns(speedscope, roots[i]), expected[i]);
		assert_ms(firefox_ns(firefox, roots[i], 0, 100), expected[i]);
	}
}

static void a_range_in_firefox_takes_its_part_of_a_long_wait(void **state)
{
	(void)state;
	SCENE scene;
	struct profile *profile = gappy_scene(&scene);
	AUTO_FREE char *text = CAPTURE(assert_ok(render_firefox(screen.out, profile)));
	json_auto_t *firefox = parse(text);
	assert_ms(firefox_ns(firefox, "main", 0, 35), 0);
	assert_ms(firefox_ns(firefox, "main", 50.5, 70.5), 20);
}

static void flames_lie_within_their_callers_at_any_depth(void **state)
{
	(void)state;
	SCENE scene;
	scene_init(&scene);
	thread_id thread = scene_thread(&scene, 1, 1, "app", "./app");
	add_span(&scene, span_of(thread, 0, 200, 0, 0));
	stack_id deep = user_stack(&scene, "main");
	for (int depth = 0; depth < 20000; depth++)
		deep = scene_stack(&scene, deep, "recurse", FRAME_NATIVE);
	add_ticks(&scene, thread, 0, 60, deep);
	add_ticks(&scene, thread, 120, 39, user_stack(&scene, "main>parse"));
	add_ticks(&scene, thread, 198, 1, user_stack(&scene, "main>tiny"));
	AUTO(flames_cleanup) struct flame *flames = lay_out_flames(scene_finish(&scene, 200), 0.02);
	assert_int_equal(arrlen(flames), 4 + 20000); /* all, app, main and parse, but not tiny */
	assert_ms(flames[2].parts[STATE_RUNNING], 200);
	assert_int_equal(arrlast(flames).depth, 2 + 20000);
	assert_ms(arrlast(flames).start, 78);
	assert_ms(arrlast(flames).total, 120);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(time_without_a_whole_stack_keeps_its_name_and_size),
		cmocka_unit_test(a_range_in_firefox_takes_its_part_of_a_long_wait),
		cmocka_unit_test(flames_lie_within_their_callers_at_any_depth),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
