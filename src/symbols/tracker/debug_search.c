#include "symbols/tracker/debug_search.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"

static void end_search(struct debug_search *search)
{
	array_each(place, search->places)
		free(place->path);
	arrfree(search->places);
	search->next = 0;
	free(TAKE(search->download_id));
	download_deinit(&search->download);
}

static void free_paths(char **paths)
{
	array_each(path, paths)
		free(*path);
	arrfree(paths);
}

void debug_search_deinit(struct debug_search *search)
{
	end_search(search);
	free_paths(search->folders);
	free_paths(search->flat_files);
}

struct error *debug_search_add_folder(struct debug_search *search, const char *folder)
{
	AUTO_CLOSEDIR DIR *dir = opendir(folder);
	if (!dir)
		return error_errno(errno, "cannot read %s", folder);
	arrput(search->folders, xasprintf("%s/", folder));
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (entry->d_type != DT_DIR)
			arrput(search->flat_files, xasprintf("%s/%s", folder, entry->d_name));
	return NULL;
}

/* These two take the path. */
static void add_ours(struct debug_search *search, char *path)
{
	if (path)
		arrput(search->places, ((struct debug_place){ path, false }));
}

static void add_theirs_then_ours(struct debug_search *search, char *path)
{
	arrput(search->places, ((struct debug_place){ xstrdup(path), true }));
	add_ours(search, path);
}

static void add_in_debug_folders(struct debug_search *search, const char *below)
{
	if (strstr(below, "../"))
		return;
	array_each(folder, search->folders)
		add_ours(search, xasprintf("%s%s", *folder, below));
	add_theirs_then_ours(search, xasprintf(DEBUG_DIRECTORY "%s", below));
}

static void add_by_name(struct debug_search *search, const struct module *module, const char *name)
{
	const char *module_path = module->mapping.path;
	const char *shared = strstr(name, ".dwz/"), *file = basename(name);
	if (shared)
		add_in_debug_folders(search, shared);
	if (name[0] == '/')
		arrput(search->places,
		       ((struct debug_place){ xstrdup(name), module->kind != MODULE_RECORDED }));
	if (module_path[0] != '/' || !*file)
		return;
	AUTO_FREE char *folder = xstrndup(module_path, basename(module_path) - module_path);
	AUTO_FREE char *beside = xasprintf("%s%s", folder, file);
	if (strcmp(beside, module_path) != 0)
		add_theirs_then_ours(search, xstrdup(beside));
	add_theirs_then_ours(search, xasprintf("%s.debug/%s", folder, file));
	add_in_debug_folders(search, beside + 1);
}

void debug_search_begin(struct debug_search *search, const struct module *module,
			const char *build_id, const char *name)
{
	end_search(search);
	size_t digits = strspn(build_id, "0123456789abcdef");
	bool has_id = digits > 2 && !build_id[digits];
	if (has_id) {
		AUTO_FREE char *by_id =
			xasprintf(".build-id/%.2s/%s.debug", build_id, build_id + 2);
		add_in_debug_folders(search, by_id);
	}
	add_by_name(search, module, name);
	array_each(path, search->flat_files)
		add_ours(search, xstrdup(*path));
	if (has_id && downloads_are_wanted()) {
		add_ours(search, download_cache_path(build_id));
		search->download_id = xstrdup(build_id);
	}
}

static struct error *start_download(struct debug_search *search)
{
	AUTO_FREE char *build_id = TAKE(search->download_id);
	if (!build_id || !search->patience_ns)
		return NULL;
	search->download_checked_ns = monotonic_ns();
	struct error *error = download_start(&search->download, build_id);
	if (error)
		search->patience_ns = 0;
	return error;
}

static struct error *check_download(struct debug_search *search, bool hurry, int *fd)
{
	uint64_t now_ns = monotonic_ns(), waited_ns = now_ns - search->download_checked_ns;
	search->download_checked_ns = now_ns;
	search->patience_ns -= hurry ? search->patience_ns : MIN(waited_ns, search->patience_ns);
	if (download_has_ended(&search->download)) {
		*fd = open_elf_file(NULL, search->download.path);
		download_deinit(&search->download);
	}
	if (search->patience_ns)
		return NULL;
	download_deinit(&search->download);
	return error_new("debuginfod was too slow to wait for; "
			 "'dwell symbolize' fetches the remaining names");
}

struct error *debug_search_next(struct debug_search *search, const struct root *root, bool hurry,
				int *fd)
{
	*fd = -1;
	if (debug_search_is_waiting(search))
		return check_download(search, hurry, fd);
	while (*fd < 0 && search->next < arrlenu(search->places)) {
		const struct debug_place *place = &search->places[search->next++];
		if (root || !place->in_target_root)
			*fd = open_elf_file(place->in_target_root ? root : NULL, place->path);
	}
	return *fd < 0 ? start_download(search) : NULL;
}
