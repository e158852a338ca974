#include "fleet/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>
#include <zstd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/containers.h"

#define MOST_BATCH_BYTES (1 << 30)
#define SMALL_BATCH_BYTES (64 << 10)
#define BATCHES_TO_JOIN 32

static const char *const suffixes[] = { [BATCH_TIMES] = ".batch", [BATCH_REQUESTS] = ".requests" };

static char *default_base(void)
{
	const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
	if (geteuid() == 0)
		return xstrdup("/var/lib/dwell/spool");
	if (state && *state == '/')
		return xasprintf("%s/dwell/spool", state);
	return xasprintf("%s/.local/state/dwell/spool", home ?: "");
}

struct error *spool_init(struct spool *spool, const char *base, uint64_t max_bytes,
			 const struct server *server)
{
	AUTO_FREE char *usual = default_base(),
		       *place = xasprintf("%s %s", server->address, server->database);
	*spool = (struct spool){ .folder = xasprintf("%s/%016jx", base ?: usual,
						     (uintmax_t)XXH3_64bits(place, strlen(place))),
				 .max_bytes = max_bytes };
	for (char *slash = spool->folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(spool->folder, 0700);
	}
	struct stat status;
	if ((mkdir(spool->folder, 0700) < 0 && errno != EEXIST) ||
	    lstat(spool->folder, &status) < 0)
		return error_new("cannot make the spool %s: %s\nName another folder with --spool.",
				 spool->folder, strerror(errno));
	/* What lies in it is sent with our credentials. */
	if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
	    (status.st_mode & (S_IWGRP | S_IWOTH)))
		return error_new("the spool %s is not a folder of this user's alone\nName another "
				 "with --spool.",
				 spool->folder);
	return NULL;
}

void spool_deinit(struct spool *spool)
{
	free(spool->folder);
}

static char *path_of(const struct spool *spool, const struct spooled *batch)
{
	return xasprintf("%s/%s", spool->folder, batch->name);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct spooled *)left)->name, ((const struct spooled *)right)->name);
}

struct spooled *spool_list(const struct spool *spool)
{
	struct spooled *batches = NULL;
	AUTO_CLOSEDIR DIR *dir = opendir(spool->folder);
	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		struct stat status;
		struct spooled batch = { 0 };
		const char *suffix = strrchr(entry->d_name, '.') ?: "";
		while (batch.kind < BATCH_KIND_COUNT && strcmp(suffix, suffixes[batch.kind]) != 0)
			batch.kind++;
		if (batch.kind == BATCH_KIND_COUNT || strlen(entry->d_name) >= sizeof batch.name ||
		    fstatat(dirfd(dir), entry->d_name, &status, 0) < 0)
			continue;
		memcpy(batch.name, entry->d_name, strlen(entry->d_name));
		batch.bytes = status.st_size;
		arrput(batches, batch);
	}
	array_sort(batches, compare_names);
	return batches;
}

void spool_remove(const struct spool *spool, const struct spooled *batch)
{
	AUTO_FREE char *path = path_of(spool, batch);
	unlink(path);
}

static void make_room(struct spool *spool, uint64_t bytes)
{
	AUTO_ARRAY struct spooled *batches = spool_list(spool);
	for (ptrdiff_t i = arrlen(batches); i--;) {
		bytes += batches[i].bytes;
		if (bytes > spool->max_bytes) {
			spool_remove(spool, &batches[i]);
			spool->dropped++;
		}
	}
}

struct error *spool_add(struct spool *spool, enum batch_kind kind, const uint8_t *batch,
			size_t size)
{
	size_t room = ZSTD_compressBound(size);
	AUTO_FREE uint8_t *packed = xrealloc(NULL, room);
	ZSTD_CCtx *zstd = ZSTD_createCCtx();
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
	size_t packed_size = ZSTD_compress2(zstd, packed, room, batch, size);
	ZSTD_freeCCtx(zstd);
	if (packed_size > spool->max_bytes)
		return error_new("a batch of %zu KB does not fit in the spool\nRaise --spool-size.",
				 packed_size >> 10);
	make_room(spool, packed_size);

	/* It has no name until it is whole, so nothing is left behind if dwell is killed. */
	AUTO_CLOSE int fd = open(spool->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	AUTO_FREE char *unnamed = xasprintf("/proc/self/fd/%d", fd);
	AUTO_FREE char *path = xasprintf("%s/%020ju-%d%s", spool->folder, (uintmax_t)realtime_ns(),
					 getpid(), suffixes[kind]);
	if (fd >= 0)
		errno = ENOSPC; /* for a short write */
	if (fd < 0 || write(fd, packed, packed_size) != (ssize_t)packed_size ||
	    linkat(AT_FDCWD, unnamed, AT_FDCWD, path, AT_SYMLINK_FOLLOW) < 0)
		return error_errno(errno, "cannot write to the spool %s", spool->folder);
	return NULL;
}

uint8_t *spool_read(struct spool *spool, const struct spooled *batch)
{
	AUTO_FREE char *path = path_of(spool, batch);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT) /* another pusher has sent it */
		return NULL;
	size_t stored = MIN(batch->bytes, MOST_BATCH_BYTES);
	AUTO_FREE uint8_t *packed = xcalloc(stored + 1, 1);
	uint64_t size = read(fd, packed, stored) == (ssize_t)stored
				? ZSTD_getFrameContentSize(packed, stored)
				: 0;
	if (size && size <= MOST_BATCH_BYTES) {
		uint8_t *bytes = NULL;
		arrsetlen(bytes, size);
		if (ZSTD_decompress(bytes, size, packed, stored) == size)
			return bytes;
		arrfree(bytes);
	}
	spool_remove(spool, batch);
	spool->dropped++;
	return NULL;
}

struct error *spool_join(struct spool *spool, const struct spooled *batches, size_t count)
{
	AUTO_ARRAY struct spooled *small = NULL;
	for (size_t i = 0; i < count && arrlen(small) < 2 * BATCHES_TO_JOIN; i++)
		if (batches[i].bytes < SMALL_BATCH_BYTES)
			arrput(small, batches[i]);
	if (arrlen(small) < BATCHES_TO_JOIN)
		return NULL;
	AUTO_ARRAY uint8_t *joined = NULL;
	array_each(batch, small) {
		AUTO_ARRAY uint8_t *rows = spool_read(spool, batch);
		if (rows)
			put_bytes(&joined, rows, arrlenu(rows));
	}
	/* For a moment the rows are there twice, which must push out no others. */
	struct spool roomy = { spool->folder, UINT64_MAX, 0 };
	if (joined)
		TRY(spool_add(&roomy, small->kind, joined, arrlenu(joined)));
	array_each(batch, small)
		spool_remove(spool, batch);
	return NULL;
}
