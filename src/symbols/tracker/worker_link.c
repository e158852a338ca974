#include "symbols/tracker/worker_link.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/child.h"
#include "base/containers.h"
#include "base/text.h"
#include "symbols/protocol.h"
#include "symbols/symbol.h"

/* Returns 0 or an errno. */
static int spawn(const char *program, int socket, pid_t *pid)
{
	/* The rest of the environment may hold secrets, and the worker needs none of it. */
	const char *libraries = getenv("LD_LIBRARY_PATH");
	AUTO_FREE char *setting = libraries ? xasprintf("LD_LIBRARY_PATH=%s", libraries) : NULL;
	char *arguments[] = { (char *)program, SYMBOLIZER_WORKER_ARGUMENT, NULL };
	struct child_program worker = { .arguments = arguments,
					.environment = (char *[]){ setting, NULL },
					.fds = (int[]){ socket, -1, -1 },
					.fd_count = 3,
					.is_detached = true };
	return child_spawn(&worker, pid);
}

/* Returns the worker's end, which blocks, or -1. */
static int connect_channel(struct channel *channel)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return -1;
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){ 2 << 20 }, sizeof(int));
	*channel = (struct channel){ .socket = ends[0] };
	return ends[1];
}

static void release(struct worker_link *link)
{
	channel_deinit(&link->requests);
	channel_deinit(&link->debug_files);
	cleanup_close(&link->activity_fd);
	arrfree(link->symbols);
	link->pid = 0;
}

static struct error *start(struct worker_link *link, const char *program)
{
	AUTO_CLOSE int requests = connect_channel(&link->requests);
	AUTO_CLOSE int debug_files = connect_channel(&link->debug_files);
	link->activity_fd = memfd_create("dwell-activity", MFD_CLOEXEC);
	AUTO_CLOSE int activity = fcntl(link->activity_fd, F_DUPFD_CLOEXEC, 0);
	if (requests < 0 || debug_files < 0 || activity < 0)
		return error_errno(errno, "cannot connect to the process that names stacks");
	int errnum = spawn(program, requests, &link->pid);
	if (errnum)
		return error_errno(errnum, "cannot start %s to name stacks", program);

	channel_attach(&link->requests, take_fd(&activity));
	channel_attach(&link->requests, take_fd(&debug_files));
	/* Whether it shows addresses depends on who opens it, not on who reads it. */
	int kallsyms = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	if (kallsyms >= 0)
		channel_attach(&link->requests, kallsyms);
	put_varint(channel_begin(&link->requests, REQUEST_START), kallsyms >= 0);
	channel_end(&link->requests);
	channel_flush(&link->requests);
	return NULL;
}

struct error *worker_link_start(struct worker_link *link, const char *program)
{
	link->generation++;
	link->requests.socket = link->debug_files.socket = -1;
	struct error *error = start(link, program);
	if (error)
		release(link);
	return error;
}

uint64_t worker_link_stop(struct worker_link *link)
{
	if (!link->pid)
		return 0;
	child_kill(link->pid);
	struct worker_activity activity;
	if (pread(link->activity_fd, &activity, sizeof activity, 0) != sizeof activity)
		activity.module_id = 0;
	release(link);
	return activity.module_id;
}

enum {
	BATCH_BYTES = 128 << 10
};

static void put_forgets(struct channel *channel, enum request type, uint64_t *ids)
{
	array_each(id, ids) {
		put_varint(channel_begin(channel, type), *id);
		channel_end(channel);
	}
	array_clear(ids);
}

static void put_module(struct worker_link *link, struct module_table *modules,
		       struct module *module)
{
	for (size_t i = 0; i < COUNT_OF(module->inherited); i++)
		if (module->inherited[i] && module->inherited[i]->sent_to != link->generation)
			put_module(link, modules, module->inherited[i]);
	/* The worker asks for the other kinds' files once it needs them. */
	bool is_elf = module->kind == MODULE_MAPPED || module->kind == MODULE_RECORDED;
	bool is_vdso = strcmp(module->mapping.path, VDSO_PATH) == 0;
	int fd = is_elf && !is_vdso && module->access != ACCESS_NONE ? module_open(module) : -1;
	bool is_lost = module->kind == MODULE_MAPPED && !is_vdso && fd < 0;
	if (fd >= 0)
		channel_attach(&link->requests, fd);
	uint8_t **body = channel_begin(&link->requests, REQUEST_MODULE);
	put_varint(body, module->id);
	put_varint(body, module->kind);
	put_varint(body, is_lost ? ACCESS_NONE : module->access);
	put_varint(body, module->image.plan.kind);
	put_varint(body, fd >= 0);
	put_text(body, module->mapping.path);
	put_text(body, module->build_id ?: "");
	if (module->kind == MODULE_PERF_MAP) {
		put_varint(body, module->forked_ns);
		for (size_t i = 0; i < COUNT_OF(module->inherited); i++)
			put_varint(body, module->inherited[i] ? module->inherited[i]->id : 0);
	}
	if (module->kind == MODULE_MEMORY)
		put_bytes(body, &module->image.plan, sizeof module->image.plan);
	channel_end(&link->requests);
	module_mark_sent(modules, module, link->generation);
}

/* Returns false if it has to go on after a flush. */
static bool put_snapshot(struct worker_link *link, struct module_table *modules,
			 struct snapshot *snapshot)
{
	if (snapshot->offered_to != link->generation)
		snapshot->offered_regions = 0;
	snapshot->offered_to = link->generation;
	for (; snapshot->offered_regions < arrlenu(snapshot->regions);
	     snapshot->offered_regions++) {
		const struct snapshot_region *region =
			&snapshot->regions[snapshot->offered_regions];
		if (!region->module || region->module->sent_to == link->generation)
			continue;
		if (arrlen(link->requests.out_fds) == CHANNEL_MAX_FDS)
			return false;
		put_module(link, modules, region->module);
	}
	struct module *lists[] = { snapshot->perf_map, snapshot->jitdump, snapshot->memory };
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		if (lists[i] && lists[i]->sent_to != link->generation)
			put_module(link, modules, lists[i]);
	uint8_t **body = channel_begin(&link->requests, REQUEST_SPACE);
	put_varint(body, snapshot->id);
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		put_varint(body, lists[i] ? lists[i]->id : 0);
	array_each(region, snapshot->regions) {
		put_varint(body, region->start);
		put_varint(body, region->end);
		put_varint(body, region->file_offset);
		put_varint(body, region->module ? region->module->id : 0);
	}
	channel_end(&link->requests);
	snapshot->sent_to = link->generation;
	return true;
}

static void put_batch(struct worker_link *link, struct module_table *modules,
		      struct backlog *backlog)
{
	while (backlog->unsent && channel_unsent(&link->requests) < BATCH_BYTES) {
		struct queued_stack *stack = backlog->unsent;
		struct snapshot *snapshot = stack->snapshot;
		if (snapshot && snapshot->sent_to != link->generation &&
		    !put_snapshot(link, modules, snapshot))
			return;
		uint8_t **body = channel_begin(&link->requests, stack->request);
		put_varint(body, snapshot ? snapshot->id : 0);
		put_bytes(body, stack->encoded, arrlenu(stack->encoded));
		channel_end(&link->requests);
		backlog->unsent = STAILQ_NEXT(stack, link);
	}
}

void send_requests(struct worker_link *link, struct spaces *spaces, struct backlog *backlog)
{
	/* Snapshots go first, as they refer to modules. */
	put_forgets(&link->requests, REQUEST_FORGET_SPACE, spaces->dropped_ids);
	put_forgets(&link->requests, REQUEST_FORGET_MODULE, spaces->modules.dropped_ids);
	while (channel_flush(&link->requests) && backlog->unsent)
		put_batch(link, &spaces->modules, backlog);
}

/* The caller has a ring to drain, however much the worker has to say. */
enum {
	MAX_READS_AT_ONCE = 8
};

struct receiver {
	struct worker_link *link;
	struct spaces *spaces;
	struct backlog *backlog;
	struct debug_search *search;
	const struct symbolizer_sink *sink;
	uint32_t *frames;
};

static bool on_symbol(struct receiver *receiver, struct byte_reader *body)
{
	uint64_t number = read_varint(body), type = read_varint(body);
	struct symbol symbol = { .type = type };
	symbol.line = read_varint(body);
	symbol.file_offset = read_varint(body);
	symbol.address = read_varint(body);
	symbol.since_ns = read_varint(body);
	symbol.inlined = read_varint(body);
	symbol.unnamed = read_varint(body);
	symbol.roles = read_varint(body) & ALL_ROLES;
	symbol.function = read_text(body);
	symbol.file = read_text(body);
	symbol.module_path = read_text(body);
	symbol.build_id = read_text(body);

	uint32_t **symbols = &receiver->link->symbols;
	if (body->failed || type > SYMBOL_INTERPRETED || number > arrlenu(*symbols) ||
	    number >= MAX_SYMBOLS)
		return false;
	if (number == arrlenu(*symbols))
		arrput(*symbols, 0);
	(*symbols)[number] = receiver->sink->symbol(receiver->sink->context, &symbol);
	return true;
}

static bool on_stack(struct receiver *receiver, struct byte_reader *body)
{
	uint64_t end = read_varint(body);
	const char *data_name = read_text(body);
	uint64_t user_depth = read_varint(body);
	array_clear(receiver->frames);
	arrsetcap(receiver->frames, bytes_left(body) + 1);
	while (bytes_left(body)) {
		uint64_t number = read_varint(body);
		if (number >= arrlenu(receiver->link->symbols))
			return false;
		arrput(receiver->frames, receiver->link->symbols[number]);
	}
	size_t depth = arrlenu(receiver->frames);
	if (body->failed || end >= STACK_END_COUNT || user_depth > depth ||
	    !backlog_awaits_worker(receiver->backlog))
		return false;
	backlog_pop(receiver->backlog, receiver->spaces);
	struct named_stack stack = { .end = end,
				     .user = receiver->frames,
				     .user_depth = user_depth,
				     .kernel = receiver->frames + user_depth,
				     .kernel_depth = depth - user_depth,
				     .data_name = *data_name ? data_name : NULL };
	receiver->sink->stack(receiver->sink->context, &stack);
	return true;
}

static bool on_note(struct receiver *receiver, struct byte_reader *body)
{
	const char *text = read_text(body);
	if (!text)
		return false;
	AUTO_FREE char *printable = text_printable(text);
	receiver->sink->note(receiver->sink->context, printable);
	return true;
}

static bool on_thread_name(struct receiver *receiver, struct byte_reader *body)
{
	uint32_t ns_tid = read_varint(body);
	const char *name = read_text(body);
	if (!name || !backlog_awaits_worker(receiver->backlog))
		return false;
	if (receiver->sink->thread_name)
		receiver->sink->thread_name(receiver->sink->context, ns_tid, name);
	return true;
}

static bool send_file(struct receiver *receiver, int fd)
{
	struct channel *channel = &receiver->link->debug_files;
	if (fd >= 0)
		channel_attach(channel, fd);
	channel_begin(channel, 0);
	channel_end(channel);
	return channel_flush(channel);
}

static bool offer_debug_file(struct receiver *receiver, const struct root *root)
{
	int fd;
	AUTO_ERROR struct error *error = debug_search_next(
		receiver->search, root, backlog_is_half_full(receiver->backlog), &fd);
	if (error)
		receiver->sink->note(receiver->sink->context, error->message);
	return debug_search_is_waiting(receiver->search) || send_file(receiver, fd);
}

static bool on_want_file(struct receiver *receiver, struct byte_reader *body)
{
	struct module *module = module_by_id(&receiver->spaces->modules, read_varint(body));
	uint64_t wanted = read_varint(body);
	const char *build_id = read_text(body), *name = read_text(body);
	if (!module || body->failed)
		return false;
	if (wanted == WANT_MODULE_FILE)
		return send_file(receiver, module_open(module));
	if (wanted == WANT_FIRST_DEBUG_FILE)
		debug_search_begin(receiver->search, module, build_id, name);
	return offer_debug_file(receiver, module->root);
}

static bool (*const handlers[])(struct receiver *, struct byte_reader *) = {
	[REPLY_SYMBOL] = on_symbol,
	[REPLY_STACK] = on_stack,
	[REPLY_NOTE] = on_note,
	[REPLY_WANT_FILE] = on_want_file,
	[REPLY_THREAD_NAME] = on_thread_name,
};

bool receive_replies(struct worker_link *link, struct spaces *spaces, struct backlog *backlog,
		     struct debug_search *search, const struct symbolizer_sink *sink)
{
	struct receiver receiver = { link, spaces, backlog, search, sink, NULL };
	struct channel *channel = &link->requests;
	int reads = 0;
	bool was_waiting = debug_search_is_waiting(search);
	bool sane = !was_waiting || offer_debug_file(&receiver, NULL);
	for (; sane && reads < MAX_READS_AT_ONCE && channel_fill(channel); reads++) {
		uint32_t type;
		struct byte_reader body;
		while (sane && channel_next(channel, MAX_REPLY_BYTES, &type, &body))
			sane = type < COUNT_OF(handlers) && handlers[type](&receiver, &body);
	}
	channel->broken |= !sane;
	arrfree(receiver.frames);
	return reads > 0 || was_waiting;
}
