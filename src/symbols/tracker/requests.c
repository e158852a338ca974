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

static void put_module(struct worker_link *link, struct module_table *modules,
		       struct module *module)
{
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
	struct module *lists[] = { snapshot->perf_map, snapshot->jitdump };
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
