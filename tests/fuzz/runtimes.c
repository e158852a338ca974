/* The input is a binary to recognize, a line table, a listed name, and a Python's memory. */
#include <string.h>
#include <sys/mman.h>

#include "base/containers.h"
#include "node_heap.h"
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
	return 0;
}
