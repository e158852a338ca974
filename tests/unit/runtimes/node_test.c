/* A made-up V8 heap in this process's own memory, which changes as a collector would change it. */
#include <fcntl.h>
#include <string.h>

#include "base/containers.h"
#include "runtimes/node/node.h"
#include "runtimes/session.h"
#include "unit.h"

enum {
	INFO = 128,
	SCOPE,
	SCRIPT,
	BYTECODE,
	OTHER,
	ONE_BYTE_STRING = 8,
};

static const struct node_layout layout = {
	.types = { .function_info = INFO, .scope = SCOPE, .script = SCRIPT, .bytecode = BYTECODE },
	.closure_info = 8,
	.info_scope = 16,
	.info_script = 24,
	.scope_locals = 3,
	.bytecode_positions = 16,
	.bytecode_start = 24,
};

struct made_function {
	uint64_t closure[2], info[4], scope[5], name[4], bytecode[4];
};

struct made_heap {
	uint64_t maps[OTHER + 1][2], script[12], infos[4];
	struct made_function pay, ship;
	struct runtime_session session;
};

static uint64_t tagged(const void *object)
{
	return (uintptr_t)object + 1;
}

static void make_function(struct made_heap *heap, struct made_function *made, const char *name)
{
	*made = (struct made_function){
		{ tagged(heap->maps[OTHER]), tagged(made->info) },
		{ tagged(heap->maps[INFO]), tagged(made->bytecode), tagged(made->scope),
		  tagged(heap->script) },
		{ tagged(heap->maps[SCOPE]), 3 << 12, 0, 0, tagged(made->name) },
		{ tagged(heap->maps[ONE_BYTE_STRING]), strlen(name) << 32 },
		{ tagged(heap->maps[BYTECODE]), 8ULL << 32 },
	};
	memcpy(&made->name[2], name, strlen(name) + 1);
}

static int make_heap(void **state)
{
	struct made_heap *heap = *state = xcalloc(1, sizeof *heap);
	for (uint64_t type = 0; type <= OTHER; type++) {
		heap->maps[type][0] = tagged(heap->maps[OTHER]);
		heap->maps[type][1] = type << 32;
	}
	heap->script[0] = tagged(heap->maps[SCRIPT]);
	heap->script[11] = tagged(heap->infos);
	heap->infos[1] = 2ULL << 32;
	heap->infos[2] = tagged(heap->pay.info);
	heap->infos[3] = tagged(heap->ship.info);
	make_function(heap, &heap->pay, "pay");
	make_function(heap, &heap->ship, "ship");
	heap->session =
		(struct runtime_session){ .plan = { .kind = RUNTIME_NODE, .node = layout },
					  .fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC) };
	return 0;
}

static int free_heap(void **state)
{
	struct made_heap *heap = *state;
	session_deinit(&heap->session, &node_runtime);
	free(heap);
	return 0;
}

/* Of an interpreted frame, in a stack that is taken now. */
static const char *name_of(struct made_heap *heap, const void *closure, const void *bytecode)
{
	static const uint8_t dispatch[] = { 0xff, 0xd1, 0x4c, 0x8b, 0x65, 0xe0 };
	uint64_t slots[] = { 23ULL << 32, tagged(bytecode), 1, tagged(closure), tagged(heap) };
	struct stack_copy stack = { .segments[0] = { 0, sizeof slots, (uint8_t *)slots } };
	struct frame_state state = { .stack = &stack, .known_registers = ALL_REGISTERS };
	state.registers[REGISTER_FP] = sizeof slots;
	state.registers[REGISTER_PC] = (uintptr_t)dispatch + 2;
	session_begin(&heap->session, &stack);
	node_expand(&heap->session, &(struct reached_frame){ .state = &state, .is_caller = true });
	assert_int_equal(arrlen(heap->session.calls), 1);
	return heap->session.calls[0].function;
}

static void another_closure_in_its_place_gives_no_name(void **state)
{
	struct made_heap *heap = *state;
	assert_string_equal(name_of(heap, heap->ship.closure, heap->pay.bytecode),
			    "[unknown function]");
}

static void its_script_names_a_function_whose_closure_has_moved(void **state)
{
	struct made_heap *heap = *state;
	assert_string_equal(name_of(heap, heap->ship.closure, heap->ship.bytecode), "ship");
	assert_string_equal(name_of(heap, heap->ship.closure, heap->pay.bytecode), "pay");
}

static void a_later_function_at_all_the_same_addresses_is_told_apart(void **state)
{
	struct made_heap *heap = *state;
	assert_string_equal(name_of(heap, heap->pay.closure, heap->pay.bytecode), "pay");
	make_function(heap, &heap->pay, "refund");
	heap->script[8] += 1ULL << 32;
	/* The first stack may be from before the change. */
	assert_string_not_equal(name_of(heap, heap->pay.closure, heap->pay.bytecode), "pay");
	assert_string_equal(name_of(heap, heap->pay.closure, heap->pay.bytecode), "refund");
}

static void bytecode_that_has_moved_keeps_its_name(void **state)
{
	struct made_heap *heap = *state;
	assert_string_equal(name_of(heap, heap->pay.closure, heap->pay.bytecode), "pay");
	heap->pay = (struct made_function){ 0 };
	assert_string_equal(name_of(heap, heap->pay.closure, heap->pay.bytecode), "pay");
}

#define WITH_HEAP(test) cmocka_unit_test_setup_teardown(test, make_heap, free_heap)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_HEAP(another_closure_in_its_place_gives_no_name),
		WITH_HEAP(its_script_names_a_function_whose_closure_has_moved),
		WITH_HEAP(a_later_function_at_all_the_same_addresses_is_told_apart),
		WITH_HEAP(bytecode_that_has_moved_keeps_its_name),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
