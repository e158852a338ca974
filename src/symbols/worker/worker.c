/* The worker's loop: it serves requests in order until the symbolizer goes. */
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/containers.h"
#include "symbols/stack_codec.h"
#include "symbols/symbolizer.h"
#include "symbols/worker/confine.h"
#include "symbols/worker/namer.h"

/* A run of slow stacks must not pass for a hang. */
#define FLUSH_INTERVAL_NS (100 * NS_PER_MS)

struct worker {
	struct channel requests, debug_files;
	struct binary_host host;
	struct namer namer;
	struct {
		uint64_t key;
		struct binary *value;
	} * binaries;
	struct {
		uint64_t key;
		struct region *value;
	} * spaces;
	struct frame *frames;
	uint32_t *numbers;
};

static int ask_for_debug_file(void *context, uint64_t module_id, const char *name)
{
	struct worker *worker = context;
	uint8_t **request = channel_begin(&worker->requests, REPLY_WANT_DEBUG_FILE);
	put_varint(request, module_id);
	put_text(request, name);
	channel_end(&worker->requests);
	channel_flush(&worker->requests);

	uint32_t type;
	struct byte_reader body;
	while (!channel_next(&worker->debug_files, 0, &type, &body))
		if (!channel_fill(&worker->debug_files))
			return -1;
	return channel_take_fd(&worker->debug_files);
}

static void on_start(struct worker *worker, struct byte_reader *body)
{
	AUTO_CLOSE int fd = channel_take_fd(&worker->requests);
	size_t size = sizeof *worker->host.activity;
	void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page != MAP_FAILED && ftruncate(fd, size) == 0)
		worker->host.activity = page;
	worker->debug_files.socket = channel_take_fd(&worker->requests);
	kernel_symbols_init(&worker->namer.kernel,
			    read_varint(body) ? channel_take_fd(&worker->requests) : -1);
}

static void on_module(struct worker *worker, struct byte_reader *body)
{
	uint64_t id = read_varint(body);
	enum module_access access = read_varint(body);
	const char *path = read_text(body) ?: "";
	bool has_file = access != ACCESS_NONE && strcmp(path, VDSO_PATH) != 0;
	int fd = has_file ? channel_take_fd(&worker->requests) : -1;
	struct binary *binary = binary_create(&worker->host, id, path, access, fd);
	hmput(worker->binaries, id, binary);
}

static void on_forget_module(struct worker *worker, struct byte_reader *body)
{
	uint64_t id = read_varint(body);
	struct binary *binary = hmget(worker->binaries, id);
	if (!binary)
		return;
	namer_forget(&worker->namer, binary);
	binary_destroy(binary);
	(void)hmdel(worker->binaries, id);
}

static void on_space(struct worker *worker, struct byte_reader *body)
{
	uint64_t id = read_varint(body);
	struct region *regions = NULL;
	while (bytes_left(body)) {
		struct region *region = arraddnptr(regions, 1);
		region->start = read_varint(body);
		region->end = read_varint(body);
		region->file_offset = read_varint(body);
		uint64_t module_id = read_varint(body);
		region->binary = hmget(worker->binaries, module_id);
	}
	hmput(worker->spaces, id, regions);
}

static void on_forget_space(struct worker *worker, struct byte_reader *body)
{
	uint64_t id = read_varint(body);
	struct region *regions = hmget(worker->spaces, id);
	arrfree(regions);
	(void)hmdel(worker->spaces, id);
}

static void on_stack(struct worker *worker, struct byte_reader *body)
{
	uint64_t space_id = read_varint(body), kernel_addresses[MAX_KERNEL_FRAMES];
	struct stack_copy stack;
	read_stack_copy(body, kernel_addresses, &stack);
	enum stack_end end = unwind(hmget(worker->spaces, space_id), &stack, &worker->frames);

	array_clear(worker->numbers);
	name_user_frames(&worker->namer, worker->frames, &worker->numbers);
	size_t user_depth = arrlenu(worker->numbers);
	name_kernel_frames(&worker->namer, kernel_addresses, stack.kernel_depth, &worker->numbers);

	uint8_t **reply = channel_begin(&worker->requests, REPLY_STACK);
	put_varint(reply, end);
	put_varint(reply, user_depth);
	array_each(number, worker->numbers)
		put_varint(reply, *number);
	channel_end(&worker->requests);
}

static void (*const handlers[])(struct worker *, struct byte_reader *) = {
	[REQUEST_START] = on_start,
	[REQUEST_MODULE] = on_module,
	[REQUEST_FORGET_MODULE] = on_forget_module,
	[REQUEST_SPACE] = on_space,
	[REQUEST_FORGET_SPACE] = on_forget_space,
	[REQUEST_STACK] = on_stack,
};

static void serve_what_came(struct worker *worker)
{
	uint64_t flushed_ns = monotonic_ns();
	uint32_t type;
	struct byte_reader body;
	while (channel_next(&worker->requests, SIZE_MAX, &type, &body)) {
		if (type < COUNT_OF(handlers))
			handlers[type](worker, &body);
		if (monotonic_ns() - flushed_ns > FLUSH_INTERVAL_NS) {
			channel_flush(&worker->requests);
			flushed_ns = monotonic_ns();
		}
	}
	channel_flush(&worker->requests);
}

int symbolizer_worker_main(void)
{
	if (!confine_worker())
		return EXIT_FAILURE;
	prctl(PR_SET_NAME, "dwell-symbols");
	struct worker_activity unshared;
	struct worker worker = {
		.requests = { .socket = STDIN_FILENO, .accepts_fds = true },
		.debug_files = { .socket = -1, .accepts_fds = true },
		.host = { &worker, ask_for_debug_file, &unshared },
		.namer.channel = &worker.requests,
	};
	while (channel_fill(&worker.requests))
		serve_what_came(&worker);
	/* Taking down large tables would only delay the end. */
	_exit(EXIT_SUCCESS);
}
