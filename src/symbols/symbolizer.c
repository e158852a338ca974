#include "symbols/symbolizer.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/text.h"
#include "runtimes/reader.h"
#include "symbols/tracker/worker_link.h"

/* Time enough to unpack and index a gigabyte of debug info. */
#define HANG_NS (20 * NS_PER_S)

/* Stacks queue up behind a download, and so does the end of the recording. */
#define DOWNLOADS_NS (5 * NS_PER_S)

/* Counted in a row: with no stack answered, and no module to blame. */
enum {
	FAILURES_TO_SKIP_STACK = 3,
	FAILURES_TO_GIVE_UP = 8,
};

struct symbolizer {
	char *program;
	struct symbolizer_sink sink;
	struct spaces spaces;
	struct backlog backlog;
	struct worker_link link;
	struct debug_search search;
	struct runtime_reader runtimes;
	uint64_t silent_since_ns; /* 0 unless the worker owes a reply */
	unsigned failures;
	bool told_of_closed_memory;
	bool needs_living_target;
};

struct error *symbolizer_create(const char *program, const struct symbolizer_sink *sink,
				struct symbolizer **result)
{
	struct symbolizer *symbolizer = xcalloc(1, sizeof *symbolizer);
	symbolizer->program = xstrdup(program);
	symbolizer->sink = *sink;
	symbolizer->search.patience_ns = DOWNLOADS_NS;
	spaces_init(&symbolizer->spaces);
	backlog_init(&symbolizer->backlog);
	struct error *error = worker_link_start(&symbolizer->link, program);
	if (error)
		symbolizer_destroy(symbolizer);
	else
		*result = symbolizer;
	return error;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	worker_link_stop(&symbolizer->link);
	while (symbolizer->backlog.count)
		backlog_pop(&symbolizer->backlog, &symbolizer->spaces);
	debug_search_deinit(&symbolizer->search);
	runtime_reader_deinit(&symbolizer->runtimes);
	spaces_deinit(&symbolizer->spaces);
	free(symbolizer->program);
	free(symbolizer);
}

void symbolizer_expect_kernel_frames(struct symbolizer *symbolizer)
{
	if (!symbolizer->link.pid)
		return;
	channel_begin(&symbolizer->link.requests, REQUEST_KERNEL_SYMBOLS);
	channel_end(&symbolizer->link.requests);
	channel_flush(&symbolizer->link.requests);
}

PRINTF_LIKE(2) static void note(struct symbolizer *symbolizer, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	AUTO_FREE char *printable = text_printable(text);
	symbolizer->sink.note(symbolizer->sink.context, printable);
}

static void share_memory(struct symbolizer *symbolizer, pid_t pid)
{
	const struct runtime_plan *plan = runtime_reader_plan(&symbolizer->runtimes, pid);
	if (!runtime_types[plan->kind]->expand)
		return;
	symbolizer->needs_living_target = true;
	AUTO_ERROR struct error *error = spaces_share_memory(&symbolizer->spaces, pid, plan);
	if (error && !symbolizer->told_of_closed_memory && !(kill(pid, 0) && errno == ESRCH)) {
		symbolizer->told_of_closed_memory = true;
		note(symbolizer, "process %d has only native frames, and others may too: %s", pid,
		     error->message);
	}
}

void symbolizer_map(struct symbolizer *symbolizer, pid_t pid, const struct mapping *mapping)
{
	struct module *module = spaces_map(&symbolizer->spaces, pid, mapping);
	if (!module)
		return;
	if (!module->is_examined && module->fd >= 0) {
		module->is_examined = true;
		runtime_detect(module->fd, &module->image);
		if (*module->image.refusal)
			symbolizer->sink.note(symbolizer->sink.context, module->image.refusal);
	}
	if (runtime_reader_map(&symbolizer->runtimes, pid, mapping, &module->image))
		share_memory(symbolizer, pid);
}

struct runtime_reader *symbolizer_runtimes(struct symbolizer *symbolizer)
{
	return &symbolizer->runtimes;
}

void symbolizer_fork(struct symbolizer *symbolizer, pid_t parent, pid_t child)
{
	spaces_fork(&symbolizer->spaces, parent, child);
	runtime_reader_fork(&symbolizer->runtimes, parent, child);
}

void symbolizer_identify(struct symbolizer *symbolizer, pid_t pid, pid_t ns_pid, uint64_t start_ns)
{
	spaces_identify(&symbolizer->spaces, pid, ns_pid, start_ns);
}

void symbolizer_exec(struct symbolizer *symbolizer, pid_t pid)
{
	spaces_exec(&symbolizer->spaces, pid);
	runtime_reader_forget(&symbolizer->runtimes, pid);
}

void symbolizer_exit(struct symbolizer *symbolizer, pid_t pid)
{
	spaces_exit(&symbolizer->spaces, pid);
	runtime_reader_forget(&symbolizer->runtimes, pid);
}

bool symbolizer_submit(struct symbolizer *symbolizer, pid_t pid, const struct stack_copy *stack)
{
	return backlog_push(&symbolizer->backlog, &symbolizer->spaces, pid, stack);
}

bool symbolizer_submit_place(struct symbolizer *symbolizer, const struct recorded_place *place)
{
	return backlog_push_place(&symbolizer->backlog, &symbolizer->spaces, place);
}

struct error *symbolizer_add_debug_folder(struct symbolizer *symbolizer, const char *folder)
{
	return debug_search_add_folder(&symbolizer->search, folder);
}

void symbolizer_wait_for_downloads(struct symbolizer *symbolizer)
{
	symbolizer->search.patience_ns = UINT64_MAX;
}

pid_t symbolizer_worker_pid(const struct symbolizer *symbolizer)
{
	return symbolizer->link.pid;
}

uint32_t *symbolizer_numbers(struct symbolizer *symbolizer, size_t *count)
{
	*count = arrlenu(symbolizer->link.symbols);
	return symbolizer->link.symbols;
}

bool symbolizer_needs_living_target(const struct symbolizer *symbolizer)
{
	return symbolizer->needs_living_target;
}

size_t symbolizer_pending(const struct symbolizer *symbolizer)
{
	return symbolizer->backlog.count;
}

static void answer_without_frames(struct symbolizer *symbolizer)
{
	backlog_pop(&symbolizer->backlog, &symbolizer->spaces);
	symbolizer->sink.stack(symbolizer->sink.context,
			       &(struct named_stack){ .end = STACK_NO_BINARY });
}

static void restart_worker(struct symbolizer *symbolizer, const char *what_happened)
{
	uint64_t module_id = worker_link_stop(&symbolizer->link);
	struct module *module = module_by_id(&symbolizer->spaces.modules, module_id);
	backlog_rewind(&symbolizer->backlog);
	download_deinit(&symbolizer->search.download);
	symbolizer->silent_since_ns = 0;

	if (module && module->access != ACCESS_NONE) {
		module->access++;
		note(symbolizer, "the process that names stacks %s on %s; going on without %s",
		     what_happened, module->mapping.path,
		     module->access == ACCESS_NONE ? "that file" : "its debug info");
	} else if (++symbolizer->failures == FAILURES_TO_GIVE_UP) {
		note(symbolizer, "the process that names stacks keeps failing; "
				 "stacks have no frames from here on");
		return;
	} else if (symbolizer->failures == 1) {
		note(symbolizer, "the process that names stacks %s and was restarted",
		     what_happened);
	} else if (symbolizer->failures >= FAILURES_TO_SKIP_STACK && symbolizer->backlog.count) {
		answer_without_frames(symbolizer);
	}
	AUTO_ERROR struct error *error = worker_link_start(&symbolizer->link, symbolizer->program);
	if (error)
		note(symbolizer, "%s; stacks have no frames from here on", error->message);
}

static void exchange(struct symbolizer *symbolizer)
{
	struct worker_link *link = &symbolizer->link;
	struct backlog *backlog = &symbolizer->backlog;
	size_t pending = backlog->count;
	if (receive_replies(link, &symbolizer->spaces, backlog, &symbolizer->search,
			    &symbolizer->sink))
		symbolizer->silent_since_ns = 0;
	if (backlog->count < pending)
		symbolizer->failures = 0;
	if (!link->requests.broken)
		send_requests(link, &symbolizer->spaces, backlog);

	uint64_t now_ns = monotonic_ns();
	if (link->requests.broken)
		restart_worker(symbolizer, "crashed");
	else if (!backlog->count && !channel_unsent(&link->requests))
		symbolizer->silent_since_ns = 0;
	else if (!symbolizer->silent_since_ns)
		symbolizer->silent_since_ns = now_ns;
	else if (now_ns - symbolizer->silent_since_ns > HANG_NS)
		restart_worker(symbolizer, "hung");
}

void symbolizer_pump(struct symbolizer *symbolizer)
{
	if (symbolizer->link.pid)
		exchange(symbolizer);
	if (symbolizer->link.pid)
		return;
	while (symbolizer->backlog.count)
		answer_without_frames(symbolizer);
	array_clear(symbolizer->spaces.dropped_ids);
	array_clear(symbolizer->spaces.modules.dropped_ids);
}

struct pollfd symbolizer_pollfd(const struct symbolizer *symbolizer)
{
	if (debug_search_is_waiting(&symbolizer->search))
		return (struct pollfd){ .fd = symbolizer->search.download.output,
					.events = POLLIN };
	const struct channel *channel = &symbolizer->link.requests;
	bool has_output = symbolizer->backlog.unsent || channel_unsent(channel);
	return (struct pollfd){ .fd = channel->socket,
				.events = POLLIN | (has_output ? POLLOUT : 0) };
}
