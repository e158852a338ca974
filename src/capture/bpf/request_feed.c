#include "capture/bpf/request_feed.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/containers.h"

#define SWEEP_INTERVAL_NS (200 * NS_PER_MS)
#define HISTOGRAMS_BYTES (MAX_ENDPOINTS * sizeof(struct histogram))
#define TAKE_NUMBER(number) __atomic_exchange_n(&(number), 0, __ATOMIC_SEQ_CST)

static bool attach(struct request_feed *feed, struct bpf_object *object, unsigned set)
{
	for (size_t i = 0; request_hooks[i].program; i++) {
		if (!(request_hooks[i].sets & set))
			continue;
		struct bpf_link *link = bpf_program__attach(
			bpf_object__find_program_by_name(object, request_hooks[i].program));
		if (!link)
			return false;
		arrput(feed->links, link);
	}
	void *mapped = mmap(NULL, HISTOGRAMS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_object__find_map_fd_by_name(object, "histograms"), 0);
	if (mapped == MAP_FAILED)
		return false;
	feed->histograms = mapped;
	feed->histograms[OTHER_PEERS].endpoint.is_peer = true;
	feed->sweep_fd =
		bpf_program__fd(bpf_object__find_program_by_name(object, "sweep_connections"));
	return true;
}

bool request_feed_init(struct request_feed *feed, const struct programs *programs,
		       const struct capture_options *options, const struct capture_sink *sink)
{
	*feed = (struct request_feed){ .sink = sink, .shared = &programs->shared->requests };
	unsigned set = chosen_request_hooks(programs, options);
	if (set && attach(feed, programs->object, set))
		return true;
	request_feed_deinit(feed);
	if (floor_omits_requests())
		feed->absence =
			"DWELL_BPF_FLOOR=no-requests is set, so there are no requests or calls.";
	else if (options->wants_requests && !programs->floor)
		feed->absence = "Requests and calls are not recorded: this kernel lacks or refuses "
				"the hooks, which need Linux 6.3 or kprobes.";
	return false;
}

void request_feed_deinit(struct request_feed *feed)
{
	while (arrlen(feed->links))
		bpf_link__destroy(arrpop(feed->links));
	arrfree(feed->links);
	if (feed->histograms)
		munmap(TAKE(feed->histograms), HISTOGRAMS_BYTES);
}

static void note(const struct request_feed *feed, const char *text)
{
	feed->sink->note(feed->sink->context, text);
}

void request_feed_start(struct request_feed *feed)
{
	feed->collected_ns = monotonic_ns();
	if (feed->absence)
		note(feed, feed->absence);
}

static void sweep(struct request_feed *feed, uint64_t is_last)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &is_last, .ctx_size_in = sizeof is_last);
	if (TAKE_NUMBER(feed->shared->has_connections) &&
	    bpf_prog_test_run_opts(feed->sweep_fd, &run) < 0)
		note(feed, "The last request on a connection that stayed open may be missing.");
}

void request_feed_tend(struct request_feed *feed, uint64_t now_ns)
{
	if (!feed->histograms || feed->ended_ns || now_ns < feed->swept_ns + SWEEP_INTERVAL_NS)
		return;
	feed->swept_ns = now_ns;
	sweep(feed, false);
}

void request_feed_introduce(struct request_feed *feed, uint32_t number)
{
	if (!feed->is_introduced[number])
		feed->sink->endpoint(feed->sink->context, number,
				     &feed->histograms[number].endpoint);
	feed->is_introduced[number] = true;
}

void request_feed_deliver(struct request_feed *feed, const struct request_event *event)
{
	const struct observed_request *request = &event->request;
	if (!feed->histograms || (feed->ended_ns && event->event.time_ns > feed->ended_ns))
		return;
	request_feed_introduce(feed, request->endpoint);
	for (size_t i = 0; i < PEERS_PER_REQUEST && request->calls[i].count; i++)
		request_feed_introduce(feed, request->calls[i].endpoint);
	feed->sink->request(feed->sink->context, request);
}

static void deliver_count(struct request_feed *feed, struct observed_request_count count,
			  uint32_t flags, uint64_t amount)
{
	count.flags |= flags;
	count.count = amount;
	if (amount)
		feed->sink->request_count(feed->sink->context, &count);
}

static void collect(struct request_feed *feed, uint32_t number, uint64_t time_ns)
{
	struct histogram *histogram = &feed->histograms[number];
	struct observed_request_count count = {
		.start_ns = feed->collected_ns,
		.duration_ns = time_ns - feed->collected_ns,
		.endpoint = number,
		.flags = histogram->endpoint.is_peer ? REQUEST_IS_CALL : 0,
	};
	request_feed_introduce(feed, number);
	deliver_count(feed, count, REQUEST_UNANSWERED, TAKE_NUMBER(histogram->unanswered));
	deliver_count(feed, count, REQUEST_OUT_OF_TURN, TAKE_NUMBER(histogram->out_of_turn));
	for (uint32_t bar = 0; bar < BAR_COUNT; bar++) {
		uint64_t packed = histogram->bars[bar] ? TAKE_NUMBER(histogram->bars[bar]) : 0;
		uint64_t amount = packed >> BAR_COUNT_SHIFT;
		uint64_t places = packed - (amount << BAR_COUNT_SHIFT);
		count.low_ns = bar_low_ns(bar);
		count.width_ns = UINT64_C(1) << bar_width_shift(bar);
		count.ns =
			amount * count.low_ns + (2 * places + amount) * (count.width_ns / 256) / 2;
		deliver_count(feed, count, 0, amount);
	}
}

void request_feed_checkpoint(struct request_feed *feed, uint64_t time_ns, bool is_last)
{
	if (!feed->histograms)
		return;
	if (is_last) {
		sweep(feed, true);
		feed->ended_ns = monotonic_ns();
	}
	time_ns = MAX(time_ns, feed->collected_ns);
	uint64_t endpoints = FIRST_ENDPOINT + feed->shared->endpoints;
	for (uint32_t number = 0; number < MIN(endpoints, MAX_ENDPOINTS); number++)
		if (TAKE_NUMBER(feed->histograms[number].has_news))
			collect(feed, number, time_ns);
	feed->collected_ns = time_ns;
	if (TAKE_NUMBER(feed->shared->has_lost_connections))
		note(feed,
		     "There was no room to follow every connection, so some requests or calls "
		     "are not counted.");
	if (TAKE_NUMBER(feed->shared->has_lost_requests))
		note(feed, "The buffer was full, so some requests or calls are counted but not "
			   "listed. A larger --buffer helps.");
}
