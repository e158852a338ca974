#include <pthread.h>
#include <string.h>

#include "base/containers.h"
#include "runtimes/python/python.h"
#include "runtimes/reader.h"
#include "unit.h"

static const struct python_version versions[] = {
#include "runtimes/python/layouts.h"
};

/* A made-up CPython 3.14, in this process's own memory. */
struct made_python {
	uint64_t runtime[256], interpreter[2048], thread[256];
	struct made_call {
		uint64_t frame[16], code[32], name[16], file[16], lines[8];
	} calls[2];
	uint64_t coroutines[2][32], awaited[2];
	struct made_task {
		uint64_t coroutine, name, context, next, previous;
	} tasks[200];
	struct runtime_reader reader;
};

static const struct python_layout *const layout = &versions[5].layout;

static void set(void *object, size_t offset, uint64_t value)
{
	memcpy((char *)object + offset, &value, sizeof value);
}

static void link_to(void *object, size_t offset, const void *target)
{
	set(object, offset, (uintptr_t)target);
}

static void set_text(void *object, const char *text)
{
	set(object, layout->text_length, strlen(text));
	set(object, layout->text_hash, *text);
	set(object, layout->text_state, 25 << layout->text_kind_shift);
	memcpy((char *)object + layout->ascii_data, text, strlen(text));
}

static void make_call(struct made_python *python, struct made_call *call, const char *name)
{
	link_to(call->frame, layout->frame_code, call->code);
	link_to(call->frame, layout->frame_instruction,
		(char *)call->code + layout->code_instructions);
	link_to(call->code, layout->object_type, python);
	link_to(call->code, layout->code_name, call->name);
	link_to(call->code, layout->code_qualified_name, call->name);
	link_to(call->code, layout->code_file, call->file);
	link_to(call->code, layout->code_lines, call->lines);
	set_text(call->name, name);
	set_text(call->file, "shop.py");
}

static int make_python(void **state)
{
	struct made_python *python = *state = xcalloc(1, sizeof *python);
	link_to(python->runtime, layout->main_interpreter, python->interpreter);
	link_to(python->interpreter, layout->first_thread, python->thread);
	set(python->thread, layout->thread_id, pthread_self());
	link_to(python->thread, layout->thread_frame, python->calls[0].frame);
	link_to(python->calls[0].frame, layout->frame_previous, python->calls[1].frame);
	make_call(python, &python->calls[0], "inner");
	make_call(python, &python->calls[1], "outer");
	struct runtime_image image = { .plan = { .kind = RUNTIME_PYTHON,
						 .has_tasks = true,
						 .roots = { (uintptr_t)python->runtime,
							    (uintptr_t)python,
							    (uintptr_t)python->coroutines },
						 .python = *layout } };
	runtime_reader_map(&python->reader, getpid(), &(struct mapping){ .end = 1 }, &image);
	return 0;
}

static int free_python(void **state)
{
	runtime_reader_deinit(&((struct made_python *)*state)->reader);
	free(*state);
	return 0;
}

static struct read_thread self(void)
{
	return (struct read_thread){ getpid(), gettid(), 1 };
}

static struct runtime_calls read_calls(struct made_python *python)
{
	struct stack_copy stack = { .notes = runtime_reader_walk_running(&python->reader, self()) };
	runtime_reader_add_calls(&python->reader, self(), &stack);
	return stack.calls;
}

static void new_code_at_an_old_address_has_its_own_name(void **state)
{
	struct made_python *python = *state;
	assert_int_equal(read_calls(python).count, 2);
	assert_string_equal(read_calls(python).calls[0].function, "inner");
	set_text(python->calls[0].name, "later");
	assert_string_equal(read_calls(python).calls[0].function, "later");
}

static void a_cycle_is_cut(void **state)
{
	struct made_python *python = *state;
	link_to(python->calls[1].frame, layout->frame_previous, python->calls[0].frame);
	struct runtime_calls calls = read_calls(python);
	assert_true(calls.is_cut);
	assert_in_range(calls.count, 1000, MAX_NOTES);
}

static void a_torn_stack_is_discarded(void **state)
{
	struct made_python *python = *state;
	link_to(python->calls[1].frame, layout->frame_code, python->calls[1].name);
	assert_int_equal(read_calls(python).count, 0);
}

static void a_thread_that_moved_on_keeps_only_its_native_frames(void **state)
{
	struct made_python *python = *state;
	uint8_t now[64] = { 1 }, copied[64] = { 1 };
	struct stack_copy stack = { .segments = { { (uintptr_t)now, sizeof now, copied } } };
	stack.registers[REGISTER_SP] = (uintptr_t)now;
	struct stack_copy later = stack;
	runtime_reader_add_calls(&python->reader, self(), &stack);
	assert_int_equal(stack.calls.count, 2);
	now[40]++;
	runtime_reader_add_calls(&python->reader, self(), &later);
	assert_int_equal(later.calls.count, 0);
}

/* Each task runs outer(), which awaits inner(), which awaits what has no frame. */
static void make_tasks(struct made_python *python)
{
	for (int i = 0; i < 2; i++) {
		char *coroutine = (char *)python->coroutines[i];
		link_to(coroutine, layout->object_type, python->coroutines);
		memcpy(coroutine + layout->coroutine_frame, python->calls[i].frame,
		       layout->frame_bytes);
		coroutine[layout->coroutine_state] = layout->awaiting_state;
		link_to(coroutine + layout->coroutine_frame, layout->frame_stack_top,
			&python->awaited[i] + 1);
		link_to(&python->awaited[i], 0, i ? python->coroutines[0] : python->calls[0].name);
	}
	void *head = (char *)python->thread + layout->thread_tasks, *previous = head;
	for (size_t i = 0; i < COUNT_OF(python->tasks); i++) {
		python->tasks[i] =
			(struct made_task){ .coroutine = (uintptr_t)python->coroutines[1],
					    .next = (uintptr_t)head,
					    .previous = (uintptr_t)previous };
		link_to(previous, 0, &python->tasks[i].next);
		previous = &python->tasks[i].next;
	}
}

static void count_task(void *context, const struct polled_task *task)
{
	const struct runtime_calls *calls = &task->stack.calls;
	assert_int_equal(calls->count, 2);
	assert_string_equal(calls->calls[0].function, "inner");
	assert_string_equal(calls->calls[1].function, "outer");
	*(double *)context += task->stands_for;
}

static double parked_tasks(struct made_python *python)
{
	double count = 0;
	runtime_reader_visit_tasks(&python->reader, self(), false, count_task, &count);
	return count;
}

static void some_parked_tasks_stand_for_all(void **state)
{
	struct made_python *python = *state;
	make_tasks(python);
	assert_true(parked_tasks(python) == 200);
	((char *)python->coroutines[1])[layout->coroutine_state] = 0; /* it runs */
	assert_true(parked_tasks(python) == 0);
	make_tasks(python);
	python->tasks[100].next = (uintptr_t)&python->tasks[50].next;
	assert_true(parked_tasks(python) == 0);
}

#define SITE "/env/lib/python3.12/site-packages/"

static void libraries_are_told_from_the_users_code(void **state)
{
	(void)state;
	static const struct {
		const char *file;
		unsigned roles;
	} cases[] = {
		{ "/srv/app.py", 0 },
		{ "<string>", 0 },
		{ SITE "shop/till.py", 0 },
		{ SITE "shopify/api.py", ROLE_LIBRARY },
		{ "/usr/lib/python3/dist-packages/flask/app.py", ROLE_LIBRARY },
		{ "/usr/lib64/python3.9/json/decoder.py", ROLE_LIBRARY },
		{ "<frozen os>", ROLE_LIBRARY },
		{ "<frozen importlib._bootstrap_external>", ROLE_LIBRARY | ROLE_IMPORT },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_int_equal(python_runtime.roles_of_file(cases[i].file, "shop"),
				 cases[i].roles);
}

static void the_entry_points_package_is_found(void **state)
{
	(void)state;
	static const struct {
		const char *function, *file, *package;
	} roots[] = {
		{ "_run_module_as_main", "<frozen runpy>", "shop" },
		{ "<module>", "/env/bin/shop", "shop" },
		{ "<module>", "/srv/app.py", "" },
		{ "Thread._bootstrap", "/usr/lib/python3.12/threading.py", "" },
	};
	for (size_t i = 0; i < COUNT_OF(roots); i++) {
		struct runtime_call calls[] = {
			{ .function = "get", .file = SITE "requests/api.py" },
			{ .function = "main", .file = SITE "shop/cli.py" },
			{ .function = roots[i].function, .file = roots[i].file },
		};
		AUTO_FREE char *package = python_runtime.find_own_package(calls, COUNT_OF(calls));
		assert_string_equal(package ?: "", roots[i].package);
	}
}

static void listed_names_are_cleaned(void **state)
{
	(void)state;
	static const struct {
		const char *listed, *function, *file;
		unsigned roles;
	} cases[] = {
		{ "py::Till.add_up:/srv/shop.py", "Till.add_up", "/srv/shop.py", 0 },
		{ "py::get:" SITE "requests/api.py", "get", SITE "requests/api.py", ROLE_LIBRARY },
		{ "JS:*addUp /my shop/a.js:12:3", "addUp", "/my shop/a.js", 0 },
		{ "JS:~ node:internal/main:1:1", "(anonymous)", "node:internal/main",
		  ROLE_LIBRARY },
		{ "LazyCompile:^get total /a.js:7", "get total", "/a.js", 0 },
		{ "Interpreter", "Interpreter", "", 0 },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(listed_name_deinit) struct listed_name name;
		listed_name_init(&name, cases[i].listed);
		assert_string_equal(name.function, cases[i].function);
		assert_string_equal(name.file ?: "", cases[i].file);
		assert_int_equal(name.roles, cases[i].roles);
	}
}

#define WITH_PYTHON(test) cmocka_unit_test_setup_teardown(test, make_python, free_python)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_PYTHON(new_code_at_an_old_address_has_its_own_name),
		WITH_PYTHON(some_parked_tasks_stand_for_all),
		WITH_PYTHON(a_cycle_is_cut),
		WITH_PYTHON(a_torn_stack_is_discarded),
		WITH_PYTHON(a_thread_that_moved_on_keeps_only_its_native_frames),
		cmocka_unit_test(libraries_are_told_from_the_users_code),
		cmocka_unit_test(the_entry_points_package_is_found),
		cmocka_unit_test(listed_names_are_cleaned),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
