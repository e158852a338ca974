#include "capture/bpf/mapping_feed.h"

#include "base/clock.h"
#include "base/containers.h"

#define RING_PAGES 128 /* what a user may lock per CPU by default */

struct error *mapping_feed_init(struct mapping_feed *feed)
{
	*feed = (struct mapping_feed){ 0 };
	/* Each record wakes us: a file has to be opened before it is deleted. */
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY,
					      .watermark = 1,
					      .wakeup_watermark = 1 };
	mapping_records_request(&attributes);
	TRY(perf_event_open_each_cpu(&attributes, &feed->fds));
	array_each(fd, feed->fds)
		TRY(perf_ring_init(arraddnptr(feed->rings, 1), *fd, RING_PAGES));
	return NULL;
}

void mapping_feed_deinit(struct mapping_feed *feed)
{
	array_each(ring, feed->rings)
		perf_ring_deinit(ring);
	array_each(fd, feed->fds)
		close(*fd);
	arrfree(feed->rings);
	arrfree(feed->fds);
	mapping_records_deinit(&feed->records);
}

static void collect(struct mapping_feed *feed)
{
	feed->collected_ns = monotonic_ns();
	AUTO_ARRAY uint8_t *bytes = NULL;
	array_each(ring, feed->rings)
		perf_ring_take(ring, &bytes);
	for (size_t at = 0; at < arrlenu(bytes);) {
		const struct perf_event_header *header = (const void *)(bytes + at);
		mapping_records_add(&feed->records, header);
		at += header->size;
	}
}

void mapping_feed_deliver(struct mapping_feed *feed, uint64_t time_ns,
			  const struct capture_sink *sink)
{
	if (time_ns > feed->collected_ns)
		collect(feed);
	mapping_records_deliver(&feed->records, time_ns, sink);
}
