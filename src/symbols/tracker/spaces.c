#include "symbols/tracker/spaces.h"

#include <string.h>

#include "base/containers.h"

void spaces_init(struct spaces *spaces)
{
	*spaces = (struct spaces){ 0 };
	module_table_init(&spaces->modules);
}

void spaces_deinit(struct spaces *spaces)
{
	while (hmlen(spaces->processes))
		spaces_exit(spaces, spaces->processes[0].key);
	hmfree(spaces->processes);
	arrfree(spaces->dropped_ids);
	module_table_deinit(&spaces->modules);
}

struct snapshot *snapshot_take(struct spaces *spaces, pid_t pid)
{
	struct process_space *process = hmgetp_null(spaces->processes, pid);
	if (!process || !process->snapshot)
		return NULL;
	process->snapshot->references++;
	return process->snapshot;
}

void snapshot_release(struct spaces *spaces, struct snapshot *snapshot)
{
	if (!snapshot || --snapshot->references)
		return;
	if (snapshot->sent_to)
		arrput(spaces->dropped_ids, snapshot->id);
	array_each(region, snapshot->regions)
		module_release(&spaces->modules, region->module);
	arrfree(snapshot->regions);
	free(snapshot);
}

static struct snapshot *writable_snapshot(struct spaces *spaces, struct process_space *process)
{
	struct snapshot *old = process->snapshot;
	if (old && old->references == 1 && !old->sent_to)
		return old;
	struct snapshot *copy = xcalloc(1, sizeof *copy);
	*copy = (struct snapshot){ .id = ++spaces->last_id, .references = 1 };
	if (old) {
		array_each(region, old->regions) {
			module_retain(&spaces->modules, region->module);
			arrput(copy->regions, *region);
		}
	}
	snapshot_release(spaces, old);
	return process->snapshot = copy;
}

static ptrdiff_t first_ending_after(const struct snapshot *snapshot, uint64_t address)
{
	ptrdiff_t low = 0, high = arrlen(snapshot->regions);
	while (low < high) {
		ptrdiff_t middle = (low + high) / 2;
		if (snapshot->regions[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Makes `address` a boundary. Returns the index of the first region from there on. */
static ptrdiff_t split_at(struct spaces *spaces, struct snapshot *snapshot, uint64_t address)
{
	ptrdiff_t i = first_ending_after(snapshot, address);
	if (!snapshot->regions || i == arrlen(snapshot->regions) ||
	    snapshot->regions[i].start >= address)
		return i;
	struct snapshot_region upper = snapshot->regions[i];
	upper.file_offset += address - upper.start;
	upper.start = snapshot->regions[i].end = address;
	module_retain(&spaces->modules, upper.module);
	arrins(snapshot->regions, i + 1, upper);
	return i + 1;
}

static void place_region(struct spaces *spaces, struct snapshot *snapshot,
			 struct snapshot_region region)
{
	ptrdiff_t first = split_at(spaces, snapshot, region.start);
	ptrdiff_t past = split_at(spaces, snapshot, region.end);
	if (snapshot->regions) {
		for (ptrdiff_t i = first; i < past; i++)
			module_release(&spaces->modules, snapshot->regions[i].module);
		arrdeln(snapshot->regions, first, past - first);
	}
	arrins(snapshot->regions, first, region);
}

/* A JIT flips the same pages between writable and executable thousands of times. */
static bool is_known_generated_code(const struct snapshot *snapshot, const struct mapping *mapping)
{
	ptrdiff_t i = snapshot ? first_ending_after(snapshot, mapping->start) : 0;
	if (!snapshot || i == arrlen(snapshot->regions))
		return false;
	const struct snapshot_region *region = &snapshot->regions[i];
	return !region->module && region->start <= mapping->start && region->end >= mapping->end;
}

static bool has_module(const struct mapping *mapping)
{
	/* Shared anonymous memory has an inode too. */
	if (strncmp(mapping->path, "/dev/zero", strlen("/dev/zero")) == 0)
		return false;
	return mapping->inode || strcmp(mapping->path, VDSO_PATH) == 0;
}

/* A process that has already gone keeps the root that it inherited. */
static void refresh_root(struct spaces *spaces, struct process_space *process)
{
	if (process->root_is_current)
		return;
	process->root_is_current = true;
	struct root *root = root_of_process(&spaces->modules.roots, process->key);
	if (!root)
		return;
	root_release(&spaces->modules.roots, process->root);
	process->root = root;
}

void spaces_map(struct spaces *spaces, pid_t pid, const struct mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return;
	if (hmgeti(spaces->processes, pid) < 0)
		hmputs(spaces->processes, (struct process_space){ .key = pid });
	struct process_space *process = hmgetp(spaces->processes, pid);
	struct snapshot_region region = { mapping->start, mapping->end, mapping->file_offset,
					  NULL };
	if (has_module(mapping)) {
		refresh_root(spaces, process);
		region.module = module_for_mapping(&spaces->modules, pid, process->root, mapping);
	} else if (is_known_generated_code(process->snapshot, mapping)) {
		return;
	}
	place_region(spaces, writable_snapshot(spaces, process), region);
}

void spaces_fork(struct spaces *spaces, pid_t parent, pid_t child)
{
	if (parent == child)
		return;
	spaces_exit(spaces, child);
	struct process_space process = { .key = child, .snapshot = snapshot_take(spaces, parent) };
	const struct process_space *origin = hmgetp_null(spaces->processes, parent);
	process.root = origin ? root_retain(origin->root) : NULL;
	hmputs(spaces->processes, process);
}

void spaces_exec(struct spaces *spaces, pid_t pid)
{
	struct process_space *process = hmgetp_null(spaces->processes, pid);
	if (!process)
		return;
	snapshot_release(spaces, TAKE(process->snapshot));
	process->root_is_current = false;
}

void spaces_exit(struct spaces *spaces, pid_t pid)
{
	struct process_space *process = hmgetp_null(spaces->processes, pid);
	if (!process)
		return;
	snapshot_release(spaces, process->snapshot);
	root_release(&spaces->modules.roots, process->root);
	(void)hmdel(spaces->processes, pid);
}
