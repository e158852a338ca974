#include "symbols/tracker/requests.h"

#include <string.h>

#include "base/containers.h"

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

static void put_module(struct worker_link *link, struct module *module)
{
	enum module_access access = module->access;
	if (access != ACCESS_NONE && strcmp(module->mapping.path, VDSO_PATH) != 0) {
		int fd = module_open(module);
		if (fd >= 0)
			channel_attach(&link->requests, fd);
		else
			access = ACCESS_NONE;
	}
	uint8_t **body = channel_begin(&link->requests, REQUEST_MODULE);
	put_varint(body, module->id);
	put_varint(body, access);
	put_text(body, module->mapping.path);
	channel_end(&link->requests);
	module->sent_to = link->generation;
}

/* Returns false if it has to go on after a flush. */
static bool put_snapshot(struct worker_link *link, struct snapshot *snapshot)
{
	array_each(region, snapshot->regions) {
		if (!region->module || region->module->sent_to == link->generation)
			continue;
		if (arrlen(link->requests.out_fds) == CHANNEL_MAX_FDS)
			return false;
		put_module(link, region->module);
	}
	uint8_t **body = channel_begin(&link->requests, REQUEST_SPACE);
	put_varint(body, snapshot->id);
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

static void put_batch(struct worker_link *link, struct backlog *backlog)
{
	while (backlog->unsent && channel_unsent(&link->requests) < BATCH_BYTES) {
		struct queued_stack *stack = backlog->unsent;
		struct snapshot *snapshot = stack->snapshot;
		if (snapshot && snapshot->sent_to != link->generation &&
		    !put_snapshot(link, snapshot))
			return;
		uint8_t **body = channel_begin(&link->requests, REQUEST_STACK);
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
		put_batch(link, backlog);
}
