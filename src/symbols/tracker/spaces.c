#include "symbols/tracker/spaces.h"

#include <string.h>

#include "base/containers.h"
#include "base/search.h"
#include "symbols/symbol.h"
#include "target/proc.h"
#include "target/task.h"

#define HUGE_PAGE_BYTES (UINT64_C(2) << 20)
#define SMALL_PAGE_BYTES 4096
#define MAX_UNSEEN_FORKS 4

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
	snapshot_release(spaces, spaces->recorded);
	arrfree(spaces->dropped_ids);
	module_table_deinit(&spaces->modules);
}

void snapshot_release(struct spaces *spaces, struct snapshot *snapshot)
{
	if (!snapshot || --snapshot->references)
		return;
	if (snapshot->sent_to)
		arrput(spaces->dropped_ids, snapshot->id);
	array_each(region, snapshot->regions)
		module_release(&spaces->modules, region->module);
	module_release(&spaces->modules, snapshot->perf_map);
	module_release(&spaces->modules, snapshot->jitdump);
	module_release(&spaces->modules, snapshot->memory);
	arrfree(snapshot->regions);
	free(snapshot);
}

static struct snapshot *writable_snapshot(struct spaces *spaces, struct process_space *process)
{
	struct snapshot *old = process->snapshot;
	if (old && old->references == 1 && !old->offered_to)
		return old;
	struct snapshot *copy = xcalloc(1, sizeof *copy);
	*copy = (struct snapshot){ .id = ++spaces->last_id, .references = 1 };
	if (old) {
		copy->has_generated_code = old->has_generated_code;
		copy->perf_map = module_retain(&spaces->modules, old->perf_map);
		copy->jitdump = module_retain(&spaces->modules, old->jitdump);
		copy->memory = module_retain(&spaces->modules, old->memory);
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
	return search_first(i, arrlenu(snapshot->regions), snapshot->regions[i].end > address);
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

bool snapshot_has_generated_code_at(const struct snapshot *snapshot, uint64_t address)
{
	return is_known_generated_code(snapshot,
				       &(struct mapping){ .start = address, .end = address + 1 });
}

/* Loaders map privately. Memory that is shared, or on huge pages, has an inode too. */
static bool has_module(const struct mapping *mapping)
{
	if (mapping->is_shared && strstr(mapping->path, " (deleted)"))
		return is_jitdump_path(mapping->path);
	if (strncmp(mapping->path, "/dev/zero", strlen("/dev/zero")) == 0 ||
	    strncmp(mapping->path, "/anon_hugepage", strlen("/anon_hugepage")) == 0)
		return false;
	return mapping->inode || strcmp(mapping->path, VDSO_PATH) == 0;
}

/* Such a file may be one in which a runtime makes code. */
static bool may_be_no_binary(const struct mapping *mapping)
{
	return mapping->is_shared || strncmp(mapping->path, "/memfd:", strlen("/memfd:")) == 0;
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

static struct process_space *process_of(struct spaces *spaces, pid_t pid)
{
	if (hmgeti(spaces->processes, pid) < 0)
		hmputs(spaces->processes, (struct process_space){ .key = pid });
	return hmgetp(spaces->processes, pid);
}

/* For a fork from before we looked. Until it runs a program, a child has its parent's first sp. */
static void inherit_unseen(struct module_table *modules, struct module *perf_map, int generations)
{
	pid_t pid = perf_map->pid;
	struct task_stat own, parent;
	struct proc_status status;
	if (!generations || !task_read_stat(&(struct task){ .pid = pid, .tid = pid }, &own) ||
	    !own.initial_sp ||
	    !task_read_stat(&(struct task){ .pid = own.ppid, .tid = own.ppid }, &parent) ||
	    parent.initial_sp != own.initial_sp || parent.code_start != own.code_start ||
	    !proc_read_status(own.ppid, &status))
		return;
	struct module *parents_map = module_for_perf_map(modules, own.ppid, perf_map->root,
							 status.ns_pid, parent.start_ns);
	inherit_unseen(modules, parents_map, generations - 1);
	module_inherit(modules, perf_map, parents_map, NULL, own.start_ns + FILE_TICK_NS);
	module_release(modules, parents_map);
}

/* A forked child has its parent's snapshot, but from then on their generated code differs. */
static void give_perf_map(struct spaces *spaces, struct process_space *process)
{
	struct module_table *modules = &spaces->modules;
	struct snapshot *snapshot = process->snapshot;
	if (!snapshot->has_generated_code || !process->ns_pid ||
	    (snapshot->perf_map && snapshot->perf_map->pid == process->key))
		return;
	refresh_root(spaces, process);
	snapshot = writable_snapshot(spaces, process);
	struct module *parents_map = snapshot->perf_map, *parents_dump = NULL;
	if (snapshot->jitdump && snapshot->jitdump->pid != process->key)
		parents_dump = TAKE(snapshot->jitdump);
	snapshot->perf_map = module_for_perf_map(modules, process->key, process->root,
						 process->ns_pid, process->began_ns);
	if (parents_map)
		module_inherit(modules, snapshot->perf_map, parents_map, parents_dump,
			       process->began_ns + FILE_TICK_NS);
	else
		inherit_unseen(modules, snapshot->perf_map, MAX_UNSEEN_FORKS);
	module_release(modules, parents_map);
	module_release(modules, parents_dump);
}

/*
 * Programs copy their code to huge pages at the same address. Where the memory does not tell, as
 * the copy has yet to be made or the process has gone, whole huge pages are taken for such a copy.
 */
static bool holds_copy(const struct module *module, pid_t pid, const struct mapping *place)
{
	AUTO_CLOSE int fd = module_open(module);
	enum likeness likeness =
		is_elf_file(fd) ? compare_with_file(pid, place, fd) : LIKENESS_DIFFERENT;
	return likeness == LIKENESS_SAME ||
	       (likeness == LIKENESS_UNKNOWN && (place->start | place->end) % HUGE_PAGE_BYTES == 0);
}

static bool replaces_code_by_copy(const struct process_space *process,
				  const struct mapping *mapping)
{
	const struct snapshot *snapshot = process->snapshot;
	ptrdiff_t i = snapshot ? first_ending_after(snapshot, mapping->start) : 0;
	if (!snapshot || i == arrlen(snapshot->regions))
		return false;
	const struct snapshot_region *region = &snapshot->regions[i];
	struct mapping overlap = { .start = MAX(region->start, mapping->start),
				   .end = MIN(region->end, mapping->end) };
	overlap.file_offset = region->file_offset + (overlap.start - region->start);
	return region->module && overlap.start < overlap.end &&
	       holds_copy(region->module, process->key, &overlap);
}

/* lld starts each segment on the page of the file where the last one ends. */
static bool find_original(const struct module *module, pid_t pid, struct mapping *copy)
{
	if (holds_copy(module, pid, copy))
		return true;
	copy->file_offset -= SMALL_PAGE_BYTES;
	return holds_copy(module, pid, copy);
}

static void map_generated_code(struct spaces *spaces, struct process_space *process,
			       const struct mapping *mapping)
{
	if (is_known_generated_code(process->snapshot, mapping) ||
	    (!mapping->may_be_copy && replaces_code_by_copy(process, mapping)))
		return;
	struct snapshot *snapshot = writable_snapshot(spaces, process);
	/* With this offset, the offset of a frame is its address. */
	place_region(
		spaces, snapshot,
		(struct snapshot_region){ mapping->start, mapping->end, mapping->start, NULL });
	snapshot->has_generated_code = true;
	if (snapshot->perf_map)
		module_hold_perf_map(&spaces->modules, snapshot->perf_map);
	give_perf_map(spaces, process);
}

static struct module *map_file(struct spaces *spaces, struct process_space *process,
			       const struct mapping *mapping)
{
	refresh_root(spaces, process);
	struct module_table *modules = &spaces->modules;
	struct snapshot *snapshot = writable_snapshot(spaces, process);
	if (is_jitdump_path(mapping->path)) {
		module_release(modules, snapshot->jitdump);
		snapshot->jitdump =
			module_for_jitdump(modules, process->key, process->root, mapping);
		return NULL;
	}
	struct module *module = module_for_mapping(modules, process->key, process->root, mapping);
	struct mapping place = *mapping;
	if (mapping->may_be_copy
		    ? !find_original(module, process->key, &place)
		    : may_be_no_binary(mapping) && !module_is_binary(modules, module)) {
		module_release(modules, module);
		map_generated_code(spaces, process, mapping);
		return NULL;
	}
	place_region(spaces, snapshot,
		     (struct snapshot_region){ place.start, place.end, place.file_offset, module });
	return place.file_offset == mapping->file_offset ? module : NULL;
}

struct module *spaces_map(struct spaces *spaces, pid_t pid, const struct mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return NULL;
	struct process_space *process = process_of(spaces, pid);
	if (!process->snapshot)
		process->began_ns = MAX(process->began_ns, mapping->time_ns);
	if (has_module(mapping))
		return map_file(spaces, process, mapping);
	map_generated_code(spaces, process, mapping);
	return NULL;
}

/* A mapping is heard of late, so the memory may be that of a program that came after it. */
static bool still_has_runtime(const struct snapshot *snapshot)
{
	char byte;
	array_each(region, snapshot->regions)
		if (region->module &&
		    region->module->image.plan.kind == snapshot->memory->image.plan.kind)
			return pread(snapshot->memory->fd, &byte, 1, region->start) == 1;
	return false;
}

struct error *spaces_share_memory(struct spaces *spaces, pid_t pid, const struct runtime_plan *plan)
{
	struct snapshot *snapshot = writable_snapshot(spaces, process_of(spaces, pid));
	module_release(&spaces->modules, TAKE(snapshot->memory));
	TRY(module_for_memory(&spaces->modules, pid, plan, &snapshot->memory));
	if (!still_has_runtime(snapshot))
		module_release(&spaces->modules, TAKE(snapshot->memory));
	return NULL;
}

void spaces_identify(struct spaces *spaces, pid_t pid, pid_t ns_pid, uint64_t start_ns)
{
	struct process_space *process = process_of(spaces, pid);
	/* It may be gone by the time that its first mapping is heard of. */
	process->root = process->root ?: root_of_process(&spaces->modules.roots, pid);
	process->ns_pid = ns_pid;
	process->began_ns = MAX(process->began_ns, start_ns);
}

struct snapshot *snapshot_take(struct spaces *spaces, pid_t pid)
{
	struct process_space *process = hmgetp_null(spaces->processes, pid);
	if (!process || !process->snapshot)
		return NULL;
	give_perf_map(spaces, process);
	process->snapshot->references++;
	return process->snapshot;
}

struct snapshot *snapshot_of_recorded(struct spaces *spaces, enum module_kind kind,
				      const char *path, const char *build_id)
{
	const struct module *last = spaces->recorded ? spaces->recorded->regions[0].module : NULL;
	if (!last || last->kind != kind || strcmp(last->mapping.path, path) != 0 ||
	    strcmp(last->build_id, build_id) != 0) {
		snapshot_release(spaces, spaces->recorded);
		spaces->recorded = xcalloc(1, sizeof *spaces->recorded);
		*spaces->recorded = (struct snapshot){ .id = ++spaces->last_id, .references = 1 };
		struct snapshot_region region = { .module = module_for_recording(
							  &spaces->modules, kind, path, build_id) };
		arrput(spaces->recorded->regions, region);
	}
	spaces->recorded->references++;
	return spaces->recorded;
}

void spaces_fork(struct spaces *spaces, pid_t parent, pid_t child)
{
	if (parent == child)
		return;
	spaces_exit(spaces, child);
	struct process_space process = { .key = child, .snapshot = snapshot_take(spaces, parent) };
	const struct process_space *inherited = hmgetp_null(spaces->processes, parent);
	process.root = inherited ? root_retain(inherited->root) : NULL;
	if (process.snapshot && process.snapshot->memory) {
		struct snapshot *own = writable_snapshot(spaces, &process);
		module_release(&spaces->modules, TAKE(own->memory));
	}
	if (process.snapshot && process.snapshot->perf_map)
		module_hold_perf_map(&spaces->modules, process.snapshot->perf_map);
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
	map_remove(spaces->processes, pid);
}
