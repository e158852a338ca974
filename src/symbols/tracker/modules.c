#include "symbols/tracker/modules.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/containers.h"
#include "target/proc.h"

enum {
	MAX_UNUSED_MODULES = 128,
	MAX_OPEN_MODULES = 8192,
	MAX_GENERATIONS = 8,
};

/* Whom the process's files would belong to. If it has gone, we can only trust our own. */
static uid_t owner_of_process(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/status", pid);
	AUTO_FCLOSE FILE *status = fopen(path, "re");
	char line[256];
	/* The last of the line's four ids is the one for files. */
	while (status && fgets(line, sizeof line, status))
		if (strncmp(line, "Uid:\t", strlen("Uid:\t")) == 0)
			return strtoul(strrchr(line, '\t'), NULL, 10);
	return geteuid();
}

/* Anyone can write to /tmp, so it must be a plain file that the module's process wrote. */
static int open_perf_map(const struct module *module)
{
	if (!module->root)
		return -1; /* our own /tmp may hold the map of another process with that pid */
	struct stat status;
	AUTO_CLOSE int handle = locate_plain_file(module->root, module->mapping.path, &status);
	if (handle < 0 || status.st_nlink != 1 || (status.st_uid && status.st_uid != module->owner))
		return -1;
	uint64_t began_ns = realtime_ns() - (monotonic_ns() - module->mapping.time_ns);
	uint64_t written_ns = status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
	return written_ns + FILE_TICK_NS < began_ns ? -1 : open_located_file(handle);
}

void module_table_init(struct module_table *table)
{
	struct rlimit files = { .rlim_cur = 1024 };
	getrlimit(RLIMIT_NOFILE, &files);
	size_t limit = MIN(files.rlim_cur / 4, (rlim_t)MAX_OPEN_MODULES);
	*table = (struct module_table){ .open_limit = limit, .roots.limit = limit / 4 };
	TAILQ_INIT(&table->unused);
	TAILQ_INIT(&table->open_and_needed);
	TAILQ_INIT(&table->open_but_spare);
}

static struct module_key key_of(const struct mapping *mapping)
{
	return (struct module_key){ mapping->device, mapping->inode };
}

static bool is_open(const struct module *module)
{
	return module->fd >= 0;
}

/* A worker that has the file keeps it mapped, so ours matters only after a restart. */
static bool is_spare(const struct module *module)
{
	return (module->sent_to && module->kind == MODULE_MAPPED) || !module->references;
}

/* Puts it last in line for closing, among those of its kind. */
static void requeue(struct module_table *table, struct module *module)
{
	if (module->open_queue)
		TAILQ_REMOVE(module->open_queue, module, open_link);
	module->open_queue = NULL;
	if (!is_open(module))
		return;
	module->open_queue = is_spare(module) ? &table->open_but_spare : &table->open_and_needed;
	TAILQ_INSERT_TAIL(module->open_queue, module, open_link);
}

static void add_unused(struct module_table *table, struct module *module)
{
	TAILQ_INSERT_TAIL(&table->unused, module, unused_link);
	table->unused_count++;
}

static void remove_unused(struct module_table *table, struct module *module)
{
	TAILQ_REMOVE(&table->unused, module, unused_link);
	table->unused_count--;
}

static void close_file(struct module_table *table, struct module *module)
{
	if (!is_open(module))
		return;
	close(take_fd(&module->fd));
	table->open_count--;
	requeue(table, module);
}

static void drop(struct module_table *table, struct module *module)
{
	struct module_key key = key_of(&module->mapping);
	if (hmget(table->by_file, key) == module)
		map_remove(table->by_file, key);
	map_remove(table->by_id, module->id);
	if (module->sent_to)
		arrput(table->dropped_ids, module->id);
	remove_unused(table, module);
	close_file(table, module);
	root_release(&table->roots, module->root);
	free((char *)module->mapping.path);
	free(module->build_id);
	free(module);
}

void module_table_deinit(struct module_table *table)
{
	while (hmlen(table->by_id))
		drop(table, table->by_id[0].value);
	hmfree(table->by_id);
	hmfree(table->by_file);
	arrfree(table->roots.roots);
	arrfree(table->dropped_ids);
}

static void keep_open(struct module_table *table, struct module *module, int handle)
{
	if (table->open_count >= table->open_limit) {
		struct module *victim =
			TAILQ_FIRST(&table->open_but_spare) ?: TAILQ_FIRST(&table->open_and_needed);
		if (victim)
			close_file(table, victim);
	}
	module->fd = open_located_file(handle);
	table->open_count += is_open(module);
	requeue(table, module);
}

static uint64_t to_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

/* ctime is left out: a rename or an unlink changes it too. */
static bool same_contents(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       to_ns(a->st_mtim) == to_ns(b->st_mtim);
}

/* mtime alone could have been set to any date, and ctime alone may be a chmod. */
static bool written_since(const struct stat *status, const struct mapping *mapping)
{
	if (!mapping->time_ns)
		return false;
	uint64_t age_ns = monotonic_ns() - mapping->time_ns, now_ns = realtime_ns();
	uint64_t written_ns = MIN(to_ns(status->st_mtim), to_ns(status->st_ctim));
	/* A date in the future comes from a file server's clock, and says nothing. */
	return written_ns > now_ns - age_ns && written_ns <= now_ns;
}

static struct module *new_module(struct module_table *table, const struct mapping *mapping,
				 enum module_access access)
{
	struct module *module = xcalloc(1, sizeof *module);
	*module = (struct module){
		.id = ++table->last_id, .access = access, .fd = -1, .mapping = *mapping
	};
	const char *deleted = strstr(mapping->path, " (deleted)");
	module->mapping.path = xstrndup(mapping->path, deleted ? (size_t)(deleted - mapping->path)
							       : MAX_TEXT_BYTES);
	hmput(table->by_id, module->id, module);
	add_unused(table, module);
	return module;
}

static struct module *add_module(struct module_table *table, const struct mapping *mapping,
				 enum module_access access)
{
	struct module *module = new_module(table, mapping, access);
	hmput(table->by_file, key_of(mapping), module);
	return module;
}

#define MOST_COPIED_BYTES (256U << 20) /* in all */

/* For a file that cannot be opened. A copy does not keep another file from getting its inode. */
static struct module *find_in_memory(struct module_table *table, pid_t pid, struct module *known,
				     const struct mapping *mapping)
{
	if (known && known->is_from_memory && strstr(mapping->path, known->mapping.path) &&
	    compare_with_file(pid, mapping, known->fd) == LIKENESS_SAME)
		return known;
	AUTO_CLOSE int copy =
		table->copied_bytes < MOST_COPIED_BYTES ? proc_copy_binary(pid, mapping) : -1;
	if (copy < 0)
		return NULL;
	struct module *module = add_module(table, mapping, ACCESS_ALL);
	module->is_from_memory = true;
	fstat(copy, &module->status);
	table->copied_bytes += module->status.st_size;
	keep_open(table, module, copy);
	return module;
}

static struct module *find_or_add(struct module_table *table, pid_t pid, struct root *root,
				  const struct mapping *mapping)
{
	struct module *known = hmget(table->by_file, key_of(mapping));
	if (strcmp(mapping->path, VDSO_PATH) == 0)
		return known ?: add_module(table, mapping, ACCESS_ALL);

	struct stat status;
	AUTO_CLOSE int handle = locate_mapped_file(pid, root, mapping, &status);
	/* While we hold a file open, no other can have its inode. */
	bool found = handle >= 0 || (known && is_open(known) && !known->is_from_memory &&
				     fstat(known->fd, &status) == 0);
	struct module *copied = found ? NULL : find_in_memory(table, pid, known, mapping);
	if (copied)
		return copied;
	if (!found || written_since(&status, mapping)) {
		bool known_missing = known && !known->status.st_ino &&
				     strcmp(known->mapping.path, mapping->path) == 0;
		return known_missing ? known : add_module(table, mapping, ACCESS_NONE);
	}
	struct module *module = known;
	if (!known || !same_contents(&known->status, &status)) {
		module = add_module(table, mapping, ACCESS_ALL);
		module->status = status;
	}
	if (!is_open(module))
		keep_open(table, module, handle >= 0 ? handle : known->fd);
	return module;
}

struct module *module_for_mapping(struct module_table *table, pid_t pid, struct root *root,
				  const struct mapping *mapping)
{
	struct module *module = find_or_add(table, pid, root, mapping);
	root_retain(root);
	root_release(&table->roots, module->root);
	module->root = root;
	module->pid = pid;
	module->mapping.start = mapping->start;
	module->mapping.end = mapping->end;
	return module_retain(table, module);
}

static struct module *unshared_module(struct module_table *table, enum module_kind kind, pid_t pid,
				      struct root *root, const struct mapping *mapping)
{
	struct module *module = new_module(table, mapping, ACCESS_ALL);
	module->kind = kind;
	module->pid = pid;
	module->root = root_retain(root);
	return module_retain(table, module);
}

struct module *module_for_jitdump(struct module_table *table, pid_t pid, struct root *root,
				  const struct mapping *mapping)
{
	struct module *module = unshared_module(table, MODULE_JITDUMP, pid, root, mapping);
	AUTO_CLOSE int handle = locate_mapped_file(pid, root, mapping, &module->status);
	if (handle >= 0)
		keep_open(table, module, handle);
	return module;
}

struct module *module_for_perf_map(struct module_table *table, pid_t pid, struct root *root,
				   pid_t ns_pid, uint64_t began_ns)
{
	AUTO_FREE char *path = xasprintf("/tmp/perf-%d.map", ns_pid);
	struct mapping mapping = { .path = path, .time_ns = began_ns };
	struct module *module = unshared_module(table, MODULE_PERF_MAP, pid, root, &mapping);
	module->owner = owner_of_process(pid);
	module_hold_perf_map(table, module);
	return module;
}

static struct error *open_memory(struct module_table *table, struct module *module)
{
	AUTO_CLOSE int handle = open(module->mapping.path, O_PATH | O_CLOEXEC);
	if (handle >= 0)
		keep_open(table, module, handle);
	if (!is_open(module) || fstat(module->fd, &module->status) != 0)
		return error_errno(errno, "its memory cannot be read");
	if (table->has_memory_owner && table->memory_owner != module->status.st_uid)
		return error_new("a recording reads the runtimes of only one user, here uid %u",
				 table->memory_owner);
	table->has_memory_owner = true;
	table->memory_owner = module->status.st_uid;
	return NULL;
}

struct error *module_for_memory(struct module_table *table, pid_t pid,
				const struct runtime_plan *plan, struct module **result)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/mem", pid);
	struct module *module =
		unshared_module(table, MODULE_MEMORY, pid, NULL, &(struct mapping){ .path = path });
	module->image.plan = *plan;
	struct error *error = open_memory(table, module);
	if (error)
		module_release(table, module);
	else
		*result = module;
	return error;
}

void module_inherit(struct module_table *table, struct module *perf_map, struct module *parents_map,
		    struct module *parents_dump, uint64_t forked_ns)
{
	/* A parent that has listed nothing, as in the middle of a double fork, only hands down. */
	if (!parents_dump && parents_map && !is_open(parents_map)) {
		forked_ns = parents_map->forked_ns;
		parents_dump = parents_map->inherited[1];
		parents_map = parents_map->inherited[0];
	}
	if (!parents_map || parents_map->generations == MAX_GENERATIONS)
		return;
	perf_map->inherited[0] = module_retain(table, parents_map);
	perf_map->inherited[1] = module_retain(table, parents_dump);
	perf_map->forked_ns = forked_ns;
	perf_map->generations = parents_map->generations + 1;
}

bool module_is_binary(struct module_table *table, struct module *module)
{
	if (is_elf_file(module->fd))
		return true;
	close_file(table, module);
	return false;
}

void module_hold_perf_map(struct module_table *table, struct module *module)
{
	AUTO_CLOSE int fd = is_open(module) ? -1 : open_perf_map(module);
	if (fd >= 0)
		keep_open(table, module, fd);
}

struct module *module_for_recording(struct module_table *table, enum module_kind kind,
				    const char *path, const char *build_id)
{
	struct module *module =
		unshared_module(table, kind, 0, NULL, &(struct mapping){ .path = path });
	module->build_id = xstrdup(build_id);
	return module;
}

struct module *module_by_id(struct module_table *table, uint64_t id)
{
	return hmget(table->by_id, id);
}

struct module *module_retain(struct module_table *table, struct module *module)
{
	if (!module)
		return NULL;
	if (!module->references++)
		remove_unused(table, module);
	requeue(table, module);
	return module;
}

void module_release(struct module_table *table, struct module *module)
{
	if (!module || --module->references)
		return;
	/* A kept root would keep a finished container's mounts alive. */
	root_release(&table->roots, TAKE(module->root));
	for (size_t i = 0; i < COUNT_OF(module->inherited); i++)
		module_release(table, TAKE(module->inherited[i]));
	add_unused(table, module);
	requeue(table, module);
	if (module->kind != MODULE_MAPPED)
		drop(table, module);
	else if (table->unused_count > MAX_UNUSED_MODULES)
		drop(table, TAILQ_FIRST(&table->unused));
}

void module_mark_sent(struct module_table *table, struct module *module, unsigned generation)
{
	module->sent_to = generation;
	requeue(table, module);
}

static int open_mapped(const struct module *module)
{
	struct stat status;
	if (is_open(module)) {
		if (fstat(module->fd, &status) != 0 || !same_contents(&status, &module->status))
			return -1;
		return fcntl(module->fd, F_DUPFD_CLOEXEC, 0);
	}
	AUTO_CLOSE int handle =
		locate_mapped_file(module->pid, module->root, &module->mapping, &status);
	if (handle < 0 || !same_contents(&status, &module->status))
		return -1;
	return open_located_file(handle);
}

int module_open(const struct module *module)
{
	if (module->kind == MODULE_MAPPED)
		return open_mapped(module);
	if (module->kind == MODULE_RECORDED)
		return open_elf_file(NULL, module->mapping.path);
	if (is_open(module))
		return fcntl(module->fd, F_DUPFD_CLOEXEC, 0);
	if (module->kind == MODULE_MEMORY)
		return -1; /* by now, the pid may be another's */
	if (module->kind == MODULE_PERF_MAP && module->pid)
		return open_perf_map(module);
	struct stat status;
	AUTO_CLOSE int handle =
		module->pid
			? locate_mapped_file(module->pid, module->root, &module->mapping, &status)
			: locate_plain_file(NULL, module->mapping.path, &status);
	return handle < 0 ? -1 : open_located_file(handle);
}
