/* Batches that wait on disk until a server has them. Several programs may share one spool. */
#pragma once
#include "fleet/server.h"

/* They are kept apart, since an older server or an older dwell knows only the first. */
enum batch_kind {
	BATCH_TIMES, /* and their stacks */
	BATCH_REQUESTS,
	BATCH_KIND_COUNT,
};

struct spool {
	char *folder; /* of one server and database, so that nothing reaches another by mistake */
	uint64_t max_bytes;
	size_t dropped; /* batches that were lost for want of room, or to damage */
};

/* `base` may be NULL for the user's default. Deinit even after a failure. */
MUST_CHECK struct error *spool_init(struct spool *spool, const char *base, uint64_t max_bytes,
				    const struct server *server);
void spool_deinit(struct spool *spool);

/* The oldest make room for it. */
MUST_CHECK struct error *spool_add(struct spool *spool, enum batch_kind kind, const uint8_t *batch,
				   size_t size);

struct spooled {
	char name[48];
	uint64_t bytes;
	enum batch_kind kind;
};

/* An stb_ds array for the caller to free, oldest first. */
struct spooled *spool_list(const struct spool *spool);
/* An stb_ds array for the caller to free; NULL if it is gone, or damaged and now removed. */
uint8_t *spool_read(struct spool *spool, const struct spooled *batch);
void spool_remove(const struct spool *spool, const struct spooled *batch);
/* Joins the small ones among these once they are many, so that a long wait takes few files. */
MUST_CHECK struct error *spool_join(struct spool *spool, const struct spooled *batches,
				    size_t count);
