#include "symbols/worker/jit_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/containers.h"

enum {
	READ_BYTES = 256 << 10
};
/* So much is read at one go. */
#define MAX_MAP_BYTES (UINT64_C(256) << 20)
#define MAX_DUMP_BYTES (UINT64_C(4) << 30)

struct jit_file *jit_file_create(const struct binary_host *host, uint64_t id, const char *path,
				 enum module_kind kind)
{
	struct jit_file *file = xcalloc(1, sizeof *file);
	*file = (struct jit_file){
		.id = id, .path = xstrdup(path), .kind = kind, .host = host, .fd = -1
	};
	return file;
}

void jit_file_destroy(struct jit_file *file)
{
	jit_table_deinit(&file->table);
	cleanup_close(&file->fd);
	free(file->path);
	free(file);
}

static uint64_t monotonic_of(struct statx_timestamp date)
{
	uint64_t date_ns = date.tv_sec * NS_PER_S + date.tv_nsec;
	uint64_t now_ns = monotonic_ns(), today_ns = realtime_ns();
	return now_ns - MIN(today_ns - MIN(date_ns, today_ns), now_ns);
}

static void read_tail(const struct jit_file *file, uint8_t *tail)
{
	size_t size = MIN(file->done_bytes, sizeof file->tail);
	memset(tail, 0, sizeof file->tail);
	(void)!pread(file->fd, tail, size, file->done_bytes - size);
}

static void read_map(struct jit_file *file, const struct statx *status, uint64_t now_ns)
{
	struct jit_time written = { file->looked_ns,
				    MIN(now_ns, monotonic_of(status->stx_mtime) + FILE_TICK_NS) };
	if (status->stx_mask & STATX_BTIME)
		written.earliest_ns = MAX(written.earliest_ns, monotonic_of(status->stx_btime));
	/* The JVM writes its whole map again each time that it is asked. */
	uint8_t tail[sizeof file->tail];
	read_tail(file, tail);
	if (memcmp(tail, file->tail, sizeof tail) != 0)
		file->done_bytes = 0;

	AUTO_FREE uint8_t *bytes = xrealloc(NULL, READ_BYTES);
	while (file->done_bytes < status->stx_size) {
		size_t size = MIN(status->stx_size - file->done_bytes, (uint64_t)READ_BYTES);
		ssize_t got = pread(file->fd, bytes, size, file->done_bytes);
		size_t used =
			parse_perf_map(&file->table, byte_reader_of(bytes, MAX(got, 0)), written);
		file->table.overflowed |= !used && got == READ_BYTES;
		if (!used)
			break;
		file->done_bytes += used;
	}
	read_tail(file, file->tail);
}

static void read_dump(struct jit_file *file, uint64_t file_bytes)
{
	AUTO_FREE uint8_t *bytes = xrealloc(NULL, READ_BYTES);
	for (uint64_t used = 1; used && file->done_bytes < file_bytes; file->done_bytes += used) {
		uint64_t left = file_bytes - file->done_bytes;
		ssize_t got =
			pread(file->fd, bytes, MIN(left, (uint64_t)READ_BYTES), file->done_bytes);
		used = parse_jitdump(&file->dump, &file->table, byte_reader_of(bytes, MAX(got, 0)),
				     left);
	}
	file->ends_in_record = file->done_bytes != file_bytes;
}

/* Reads all that had been written by that time. */
static void catch_up(struct jit_file *file, uint64_t time_ns)
{
	const struct binary_host *host = file->host;
	if (!host || file->table.overflowed || file->looked_ns > time_ns)
		return;
	uint64_t before_ns = monotonic_ns();
	host->activity->module_id = file->id;
	if (file->fd < 0)
		file->fd = host->open_file(host->context, file->id, WANT_MODULE_FILE, "", "");
	struct statx status;
	if (file->fd >= 0 &&
	    statx(file->fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) == 0) {
		bool is_map = file->kind == MODULE_PERF_MAP;
		if (status.stx_size > file->done_bytes + (is_map ? MAX_MAP_BYTES : MAX_DUMP_BYTES))
			file->table.overflowed = true;
		else if (is_map)
			read_map(file, &status, monotonic_ns());
		else
			read_dump(file, status.stx_size);
	}
	host->activity->module_id = 0;
	file->looked_ns = before_ns;
}

/* A dump that ends inside a record has more in its writer's buffer, which may reuse addresses. */
static uint64_t known_until_ns(const struct jit_file *file)
{
	return file->ends_in_record || file->dump.unusable ? file->dump.last_ns : UINT64_MAX;
}

const struct jit_function *jit_file_find(struct jit_file *file, uint64_t address, uint64_t time_ns)
{
	catch_up(file, time_ns);
	if (time_ns > known_until_ns(file))
		return NULL;
	return jit_table_find(&file->table, address, time_ns);
}

static bool is_silent(struct jit_file *file, uint64_t address, uint64_t time_ns)
{
	return !file || (file->host && time_ns <= known_until_ns(file) &&
			 jit_table_is_silent(&file->table, address, time_ns));
}

const struct jit_function *jit_sources_find(const struct jit_sources *sources, uint64_t address,
					    struct jit_file **file)
{
	struct jit_file *files[] = { sources->jitdump, sources->perf_map };
	*file = sources->jitdump ?: sources->perf_map;
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		const struct jit_function *function =
			files[i] ? jit_file_find(files[i], address, sources->time_ns) : NULL;
		if (function) {
			*file = files[i];
			return function;
		}
	}
	const struct jit_file *map = sources->perf_map;
	if (!map || !map->parents_map || !is_silent(files[0], address, sources->time_ns) ||
	    !is_silent(files[1], address, sources->time_ns))
		return NULL;
	struct jit_sources parents = { .perf_map = map->parents_map,
				       .jitdump = map->parents_dump,
				       .time_ns = MIN(map->forked_ns, sources->time_ns) };
	struct jit_file *parents_file;
	const struct jit_function *inherited = jit_sources_find(&parents, address, &parents_file);
	if (inherited)
		*file = parents_file;
	return inherited;
}

struct jit_period *jit_file_periods(struct jit_file *file, uint64_t address)
{
	file->table.keeps_more = true;
	catch_up(file, 0);
	AUTO_ARRAY const struct jit_function **history = jit_table_history(&file->table, address);
	struct jit_period *periods = NULL;
	bool is_timed = file->kind == MODULE_JITDUMP;
	array_each(function, history) {
		const char *name = (*function)->name;
		if (!is_timed && (file->table.has_forgotten || strcmp(name, history[0]->name) != 0))
			name = "";
		struct jit_period period = { is_timed ? (*function)->time.latest_ns : 0,
					     *name ? name : NULL };
		arrput(periods, period);
		if (!is_timed && !*name)
			break;
	}
	if (known_until_ns(file) != UINT64_MAX)
		arrput(periods, ((struct jit_period){ known_until_ns(file), NULL }));
	return periods;
}
