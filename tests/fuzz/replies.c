/* What a worker that a binary has taken over could say to the recorder, which may be root. */
#include <sys/socket.h>

#include "base/containers.h"
#include "symbols/stack_codec.h"
#include "symbols/tracker/worker_link.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint32_t on_symbol(void *context, const struct symbol *symbol)
{
	free(xasprintf("%s%s%s%s", symbol->function, symbol->file, symbol->module_path,
		       symbol->build_id));
	return (*(uint32_t *)context)++;
}

static void on_stack(void *context, const struct named_stack *stack)
{
	uint32_t symbols = *(uint32_t *)context;
	for (size_t i = 0; i < stack->user_depth; i++)
		if (stack->user[i] >= symbols)
			abort();
	for (size_t i = 0; i < stack->kernel_depth; i++)
		if (stack->kernel[i] >= symbols)
			abort();
}

static void on_note(void *context, const char *text)
{
	(void)context;
	if (strchr(text, '\033'))
		abort();
}

static void receive(struct worker_link *link)
{
	struct spaces spaces;
	struct backlog backlog;
	struct debug_search search = { 0 };
	spaces_init(&spaces);
	backlog_init(&backlog);
	struct recorded_place place = { .module_path = "/nonexistent/library", .build_id = "0123" };
	for (int i = 0; i < 3; i++)
		backlog_push_place(&backlog, &spaces, &place);
	backlog.unsent = NULL;

	uint32_t symbols = 0;
	struct symbolizer_sink sink = { &symbols, on_symbol, on_stack, on_note, NULL };
	receive_replies(link, &spaces, &backlog, &search, &sink);
	while (backlog.count)
		backlog_pop(&backlog, &spaces);
	debug_search_deinit(&search);
	spaces_deinit(&spaces);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	unsetenv("DEBUGINFOD_URLS");
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0 ||
	    write(ends[0], data, size) < 0)
		abort();
	struct worker_link link = { .requests.socket = ends[1], .debug_files.socket = ends[0] };
	receive(&link);
	channel_deinit(&link.requests);
	channel_deinit(&link.debug_files);
	arrfree(link.symbols);

	/* The one request whose body has a form of its own. */
	uint64_t kernel_addresses[MAX_KERNEL_FRAMES];
	struct byte_reader request = byte_reader_of(data, size);
	struct stack_copy stack;
	read_stack_copy(&request, kernel_addresses, &stack);
	AUTO_ARRAY uint8_t *again = NULL;
	if (!request.failed)
		put_stack_copy(&again, &stack);
	return 0;
}
