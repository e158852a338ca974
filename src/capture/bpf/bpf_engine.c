#include "capture/bpf/bpf_engine.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/containers.h"
#include "capture/bpf/cpu_clock.h"
#include "capture/bpf/cpu_counters.h"
#include "capture/bpf/mapping_feed.h"
#include "capture/bpf/programs.h"
#include "capture/bpf/request_feed.h"
#include "capture/bpf/stack_events.h"
#include "capture/counters/sampling.h"

#define DRAIN_INTERVAL_MS 50
#define PACE_INTERVAL_NS (100 * NS_PER_MS)
#define THREADS_PER_READ 64 /* a sweep visits this many with news between two drains */

struct bpf_engine {
	struct engine engine;
	const struct capture_options *options;
	const struct capture_sink *sink;
	struct programs programs;
	struct ring_buffer *ring;
	struct mapping_feed mappings;
	struct cpu_clock cpu_clock;
	struct cpu_counters counters;
	struct stack_events stacks;
	struct request_feed requests;
	uint64_t drain_began_ns, paced_ns;
};

static void pass_on_report(struct bpf_engine *bpf, const struct thread_report *report)
{
	if (report->is_last)
		stack_events_give_up(&bpf->stacks, report->id.key, bpf->sink);
	bpf->sink->thread(bpf->sink->context, report);
}

/* Once the ring has been drained of all that came before them. */
static void take_late_reports(struct bpf_engine *bpf)
{
	int fd = bpf->programs.late_reports_fd;
	AUTO_ARRAY uint64_t *keys = NULL;
	for (uint64_t key = 0; bpf_map_get_next_key(fd, keys ? &arrlast(keys) : NULL, &key) == 0;)
		arrput(keys, key);
	array_each(key, keys) {
		struct thread_report report;
		if (bpf_map_lookup_and_delete_elem(fd, key, &report) == 0)
			pass_on_report(bpf, &report);
		struct stretch stretch;
		if (bpf_map_lookup_and_delete_elem(bpf->programs.late_counts_fd, key, &stretch) ==
		    0)
			cpu_counters_deliver(&bpf->counters, *key, &stretch, false, bpf->sink);
	}
}

static int handle_event(void *context, void *data, size_t size)
{
	struct bpf_engine *bpf = context;
	const struct capture_sink *sink = bpf->sink;
	const struct ring_event *event = data;
	mapping_feed_deliver(&bpf->mappings, event->time_ns, sink);

	if (event->type == RING_STACK) {
		uint32_t peer = ((const struct stack_event *)data)->facts.awaited_peer;
		if (peer && peer < MAX_ENDPOINTS && bpf->requests.histograms)
			request_feed_introduce(&bpf->requests, peer);
		stack_events_handle(&bpf->stacks, data, sink);
	} else if (event->type == RING_RUNTIME_NOTES || event->type == RING_RUNTIME_CODE) {
		stack_events_keep(&bpf->stacks, event, size);
	} else if (event->type == RING_THREAD) {
		pass_on_report(bpf, &((struct thread_event *)data)->report);
	} else if (event->type == RING_TURN) {
		sink->turn(sink->context, &((struct turn_event *)data)->turn);
	} else if (event->type == RING_REQUEST) {
		request_feed_deliver(&bpf->requests, data);
	} else if (event->type == RING_COUNTS) {
		const struct counts_event *counts = data;
		cpu_counters_deliver(&bpf->counters, event->thread_key, &counts->stretch,
				     counts->is_turn, sink);
	} else if (event->type == RING_WAIT_ENDED) {
		const struct wait_ended_event *ended = data;
		sink->wait_changed(sink->context, event->thread_key, &ended->time);
	} else {
		const struct exec_event *exec = data;
		stack_events_give_up(&bpf->stacks, event->thread_key, sink);
		sink->exec_ended(sink->context, exec->pid, (const char *)(exec + 1) + exec->offset,
				 exec->size, exec->cut);
	}
	/* A busy ring never runs dry, and the caller has more to do. libbpf stops at an error. */
	return event->time_ns > bpf->drain_began_ns + 10 * NS_PER_MS ? -EAGAIN : 0;
}

static void keep_pace(struct bpf_engine *bpf, uint64_t now_ns)
{
	struct shared *shared = bpf->programs.shared;
	if (now_ns >= bpf->paced_ns + PACE_INTERVAL_NS) {
		double running_ns = __atomic_exchange_n(&shared->running_ns, 0, __ATOMIC_RELAXED);
		shared->pace = pace_for(running_ns / (now_ns - bpf->paced_ns),
					arrlenu(bpf->cpu_clock.fds));
		bpf->paced_ns = now_ns;
	}
	cpu_clock_vary(&bpf->cpu_clock, now_ns, shared->pace.thinning);
}

static void bpf_drain(struct engine *engine)
{
	struct bpf_engine *bpf = (struct bpf_engine *)engine;
	struct epoll_event ready[64];
	(void)epoll_wait(engine->fd, ready, COUNT_OF(ready), 0); /* takes the edges */
	bpf->drain_began_ns = monotonic_ns();
	bool has_late_reports = __atomic_exchange_n(&bpf->programs.shared->has_late_reports, false,
						    __ATOMIC_ACQUIRE);
	request_feed_tend(&bpf->requests, bpf->drain_began_ns);
	ring_buffer__consume(bpf->ring);
	bpf->programs.shared->has_woken_recorder = false;
	if (has_late_reports)
		take_late_reports(bpf);
	mapping_feed_deliver(&bpf->mappings, bpf->drain_began_ns, bpf->sink);
	keep_pace(bpf, bpf->drain_began_ns);
}

/* Only a sweep sees threads move between cgroups. */
static bool take_need_for_sweep(struct bpf_engine *bpf)
{
	return __atomic_exchange_n(&bpf->programs.shared->needs_sweep, false, __ATOMIC_SEQ_CST) ||
	       bpf->options->target == TARGET_CGROUP;
}

static struct error *sweep(struct bpf_engine *bpf, enum sweep purpose, uint64_t time_ns)
{
	bpf_drain(&bpf->engine);
	if (purpose == SWEEP_CHECKPOINT && !take_need_for_sweep(bpf))
		return NULL;
	bpf->programs.shared->sweep_ns = time_ns;
	bpf->programs.shared->sweep = purpose;
	cpu_counters_flush(&bpf->counters, &bpf->programs);
	AUTO_CLOSE int iterator = bpf_iter_create(bpf->programs.sweep_link_fd);
	if (iterator < 0)
		return error_errno(errno, "cannot list the threads");
	for (ssize_t got = 1; got; bpf_drain(&bpf->engine)) {
		char threads[THREADS_PER_READ];
		got = read(iterator, threads, sizeof threads);
		if (got < 0 && errno != EAGAIN && errno != EINTR)
			return error_errno(errno, "cannot list the threads");
	}
	if (purpose == SWEEP_ATTACH) /* which starts the count of those that run */
		cpu_counters_flush(&bpf->counters, &bpf->programs);
	if (purpose != SWEEP_LAST)
		bpf->programs.shared->sweep = SWEEP_NONE;
	return NULL;
}

static struct error *bpf_start(struct engine *engine)
{
	struct bpf_engine *bpf = (struct bpf_engine *)engine;
	request_feed_start(&bpf->requests);
	const char *caveat = programs_caveat(&bpf->programs);
	if (caveat)
		bpf->sink->note(bpf->sink->context, caveat);
	if (bpf->counters.sampler_errnum)
		note_sampling_refusal(bpf->sink, sampled_event(bpf->options->counters),
				      bpf->counters.sampler_errnum);
	return bpf->options->target == TARGET_COMMAND ? NULL
						      : sweep(bpf, SWEEP_ATTACH, monotonic_ns());
}

static struct error *bpf_checkpoint(struct engine *engine, uint64_t time_ns, bool is_last)
{
	struct bpf_engine *bpf = (struct bpf_engine *)engine;
	request_feed_checkpoint(&bpf->requests, time_ns, is_last);
	TRY(sweep(bpf, is_last ? SWEEP_LAST : SWEEP_CHECKPOINT, time_ns));
	uint64_t lost =
		__atomic_exchange_n(&bpf->programs.shared->lost_threads, 0, __ATOMIC_RELAXED);
	if (lost)
		bpf->sink->threads_lost(bpf->sink->context, lost);
	if (__atomic_exchange_n(&bpf->programs.shared->has_lost_hits, false, __ATOMIC_RELAXED))
		bpf->sink->note(bpf->sink->context, LOST_HITS_NOTE);
	return NULL;
}

static void bpf_follow_runtime(struct engine *engine, pid_t pid, const struct runtime_plan *plan)
{
	const struct programs *programs = &((struct bpf_engine *)engine)->programs;
	int plans = bpf_object__find_map_fd_by_name(programs->object, "runtime_plans");
	if (plan)
		bpf_map_update_elem(plans, &pid, plan, BPF_ANY);
	else
		bpf_map_delete_elem(plans, &pid);
}

static void bpf_destroy(struct engine *engine)
{
	struct bpf_engine *bpf = (struct bpf_engine *)engine;
	cpu_clock_deinit(&bpf->cpu_clock);
	cpu_counters_deinit(&bpf->counters);
	mapping_feed_deinit(&bpf->mappings);
	ring_buffer__free(bpf->ring);
	request_feed_deinit(&bpf->requests);
	programs_deinit(&bpf->programs);
	stack_events_deinit(&bpf->stacks);
	cleanup_close(&engine->fd);
	free(bpf);
}

static struct error *watch(struct bpf_engine *bpf, int fd)
{
	/* Edge-triggered: the ring is readable with one event in it, but signals only when urgent.
	 */
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	if (epoll_ctl(bpf->engine.fd, EPOLL_CTL_ADD, fd, &event) < 0)
		return error_errno(errno, "cannot wait for the kernel's buffers");
	return NULL;
}

static struct error *set_up(struct bpf_engine *bpf)
{
	cpu_counters_init(&bpf->counters, bpf->options);
	TRY(programs_init(&bpf->programs, bpf->options, &bpf->counters.settings));
	TRY(cpu_counters_connect(&bpf->counters, &bpf->programs));
	bpf->ring = ring_buffer__new(bpf->programs.ring_fd, handle_event, bpf, NULL);
	if (!bpf->ring)
		return error_errno(errno, "cannot map the BPF ring");
	TRY(mapping_feed_init(&bpf->mappings));
	TRY(watch(bpf, bpf->programs.ring_fd));
	array_each(fd, bpf->mappings.fds)
		TRY(watch(bpf, *fd));
	bpf->programs.shared->pace = pace_for(0, 1);
	bpf->paced_ns = monotonic_ns();
	if (request_feed_init(&bpf->requests, &bpf->programs, bpf->options, bpf->sink))
		bpf->engine.capabilities |= HAS_REQUESTS;
	TRY(programs_attach(&bpf->programs));
	return cpu_clock_init(&bpf->cpu_clock, bpf->options->frequency_hz,
			      bpf->programs.cpu_clock_fd, &bpf->programs.shared->timer_period_ns);
}

static struct error *bpf_create(const struct capture_options *options,
				const struct capture_sink *sink, struct engine **result)
{
	struct bpf_engine *bpf = xcalloc(1, sizeof *bpf);
	bpf->engine = (struct engine){ .type = &bpf_engine_type,
				       .follow_runtime = bpf_follow_runtime,
				       .fd = epoll_create1(EPOLL_CLOEXEC),
				       .drain_interval_ms = DRAIN_INTERVAL_MS,
				       .has_timeline = options->timeline != TIMELINE_OFF };
	bpf->options = options;
	bpf->sink = sink;
	struct error *error = set_up(bpf);
	bpf->engine.capabilities |= HAS_EXACT_WAITS | HAS_WAKERS;
	bpf->engine.has_timeline &= !bpf->programs.floor;
	if (error)
		bpf_destroy(&bpf->engine);
	else
		*result = &bpf->engine;
	return error;
}

const struct engine_type bpf_engine_type = {
	.name = "bpf",
	.create = bpf_create,
	.start = bpf_start,
	.drain = bpf_drain,
	.checkpoint = bpf_checkpoint,
	.destroy = bpf_destroy,
};
