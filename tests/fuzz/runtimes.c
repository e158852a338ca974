/* The input is a binary to recognize, a line table, a listed name, and a Python's or a JVM's
 * memory. */
#include <string.h>
#include <sys/mman.h>

#include "base/containers.h"
#include "node_heap.h"
#include "runtimes/go/go.h"
#include "runtimes/go/table.h"
#include "runtimes/jvm/frames.h"
#include "runtimes/jvm/jvm.h"
#include "runtimes/jvm/objects.h"
#include "runtimes/python/python.h"
#include "runtimes/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct python_version versions[] = {
#include "runtimes/python/layouts.h"
};

static struct byte_reader input;

/* Addresses wrap around, so that every link leads somewhere. A word of zeros is a code's type. */
static bool read_input(const struct target_memory *memory, void *to, size_t size, uint64_t address)
{
	(void)memory;
	for (size_t i = 0; i < size; i++)
		((uint8_t *)to)[i] = input.at[(address + i) % bytes_left(&input)];
	return address % 251 != 250;
}

static void read_memory(const struct runtime_plan *plan)
{
	struct runtime_reader reader = { .read = read_input };
	struct read_thread self = { getpid(), gettid(), 1 };
	runtime_reader_map(&reader, self.pid, &(struct mapping){ .end = 1 },
			   &(struct runtime_image){ .plan = *plan });

	/* As an engine would, for the thread that the input's first word names. */
	AUTO_FREE struct runtime_walk *walk = xcalloc(1, sizeof *walk);
	struct target_memory memory = { read_input, 0 };
	walk->plan = *runtime_reader_plan(&reader, self.pid);
	read_input(&memory, &walk->notes.thread_pointer, sizeof(uint64_t), 0);
	read_input(&memory, &walk->waited_address, sizeof(uint64_t), 8);
	python_runtime.walk(&memory, walk);
	struct stack_copy stack = { .notes = &walk->notes, .data_address = walk->waited_address };
	struct runtime_lock lock = runtime_reader_add_calls(&reader, self, &stack);
	if (stack.calls.count + lock.holder_calls.count > MAX_NOTES + 1)
		abort();
	python_runtime.walk_task(&memory, walk, walk->waited_address);
	AUTO_ARRAY uint64_t *tasks = NULL;
	python_runtime.list_tasks(&memory, walk, &tasks);
	runtime_reader_deinit(&reader);
}

/* The input is all of the memory, from address 0, and the stack and the facts too. */
static void read_jvm(int fd, const uint8_t *data, size_t size)
{
	struct runtime_session session = { .plan.roots = { 0, 8 }, .fd = dup(fd) };
	struct stack_copy stack = { .segments = { { 0, size, data } }, .data_address = 1 };
	struct frame_state state = { &stack, .known_registers = ALL_REGISTERS };
	struct reached_frame reached = { &state, .is_generated = true };
	session_begin(&session, &stack);
	jvm_runtime.expand(&session, &reached);

	/* Chance would never make tables that pass, so small numbers stand for what they say. */
	struct vm vm = { &session,
			 .version = 17 + size % 3 * 4,
			 .has_dense_places = size & 4,
			 .has_narrow_references = size & 8,
			 .heap_count = 1,
			 .heaps = { { 0, size, size / 2, 4 } },
			 .interpreter_size = 32,
			 .call_stub_return = 32 };
	size_t next = 0;
#define MAKE_UP(name, ...) vm.at.name = data[next++ % size];
	JVM_FACTS(MAKE_UP)
	for (int i = 0; i < REGISTER_COUNT; i++)
		state.registers[i] = data[next++ % size];
	struct java_methods methods = { 0 };
	struct java_frame frame;
	for (int depth = 0; depth < 8; depth++, reached.is_caller = true) {
		session_begin(&session, &stack);
		session.reads_left = 1 << 12;
		frame = read_java_frame(&vm, &methods, &reached);
		struct scope scopes[MAX_SCOPES];
		size_t count = find_scopes(&vm, &frame.blob, frame.pc, reached.is_caller, scopes);
		const struct java_method *method =
			java_method_at(&methods, &vm, scopes[count - 1].method);
		if (method && !*java_call_of(method, scopes[count - 1].index).function)
			abort();
		state.registers[REGISTER_PC] = frame.caller.pc;
		state.registers[REGISTER_SP] = frame.caller.sp;
		state.registers[REGISTER_FP] = frame.caller.fp;
	}
	char name[MAX_JAVA_NAME_BYTES];
	session_begin(&session, &stack);
	find_monitor(&vm, data[0], name);
	read_thread_name(&vm, data[0], name);
	java_methods_deinit(&methods);
	session_deinit(&session, &jvm_runtime);
}

static void read_go_table(void)
{
	const uint8_t *start = memmem(input.at, bytes_left(&input), "\xff\xff\xff\0\0\1\10", 7);
	start = start && start > input.at ? start - 1 : input.at;
	struct go_table table = { byte_reader_of(start, input.end - start), 0, input };
	struct go_function function;
	for (uint64_t address = 0; address < 64; address += 3) {
		AUTO_ARRAY struct go_source *sources =
			go_function_at(&table, address, &function)
				? go_sources_at(&table, &function, address)
				: NULL;
		array_each(source, sources)
			if (strlen(source->function) + strlen(source->file ?: "") >
			    2 * bytes_left(&input))
				abort();
	}
}

static void check_copy(void *context, const struct polled_task *task)
{
	(void)context;
	const struct stack_segment *copy = task->stack.segments;
	free(memcpy(xrealloc(NULL, copy->size + 1), copy->bytes, copy->size));
}

/* Long lists of goroutines would only slow the fuzzer down. */
static bool read_little(const struct target_memory *memory, void *to, size_t size, uint64_t address)
{
	return size <= 4096 && read_input(memory, to, size, address);
}

static void read_goroutines(void)
{
	struct runtime_image image = { .plan = { .kind = RUNTIME_GO,
						 .has_tasks = true,
						 .go = { -8, 64, 16, 24, 32, 40, 48, 56, 62, 63, 8,
							 16, 24, 32 } } };
	struct runtime_reader reader = { .read = read_little };
	runtime_reader_map(&reader, 1, &(struct mapping){ .end = 1 }, &image);
	for (int poll = 0; poll < 2; poll++)
		runtime_reader_visit_tasks(&reader, (struct read_thread){ 1, 1, 1 }, poll,
					   check_copy, NULL);
	struct runtime_notes *notes = &reader.walk->notes;
	go_runtime.walk(&(struct target_memory){ read_input, 0 }, reader.walk);
	struct polled_task left;
	if (notes->count > MAX_NOTES)
		abort();
	if (go_left_stack(&(struct stack_copy){ .hints = notes->notes, .hint_count = notes->count },
			  notes->notes[1].address, &left.stack))
		check_copy(NULL, &left);
	runtime_reader_deinit(&reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("binary", 0);
	if (!size || write(fd, data, size) != (ssize_t)size)
		return 0;
	struct runtime_image image;
	runtime_detect(fd, &image);

	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO(listed_name_deinit) struct listed_name name;
	listed_name_init(&name, text);

	input = byte_reader_of(data, size);
	struct runtime_plan plan = { .kind = RUNTIME_PYTHON,
				     .python = versions[size % COUNT_OF(versions)].layout };
	python_line_at(&plan, input, 1, data[0]);
	read_memory(&plan);
	read_node_heap(data, size);
	read_jvm(fd, data, size);
	free(java_main_package(text));
	read_go_table();
	read_goroutines();
	return 0;
}
