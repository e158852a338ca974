#include "symbols/tracker/replies.h"

#include "base/containers.h"
#include "base/text.h"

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
