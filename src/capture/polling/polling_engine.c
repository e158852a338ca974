#include "capture/polling/polling_engine.h"

#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "capture/counters/sampling.h"
#include "capture/polling/round_engine.h"
#include "capture/polling/sources/perf.h"
#include "capture/polling/sources/stops.h"
#include "capture/polling/threads/counting.h"
#include "capture/polling/threads/discovery.h"
#include "capture/polling/threads/scripts.h"
#include "capture/polling/threads/states.h"

/* With many threads, the rounds slow down to take no more than this part of a CPU. */
#define POLLING_SHARE 5
#define PERF_DRAIN_MS 10 /* a buffer may hold only a few dozen stacks */
/* A setuid program that is traced as it starts gains no privileges, so the young are spared. */
#define YOUNGEST_TO_STOP_NS (20 * NS_PER_MS)

struct polling_engine {
	struct engine engine;
	struct poller poller;
	struct discovery discovery;
	struct perf_source perf; /* in the perf engine */
	struct tracer *tracer;	 /* in the proc engine, if it may */
	uint64_t next_round_ns;
};

static bool has_perf(const struct polling_engine *polling)
{
	return polling->engine.type == &perf_engine_type;
}

static void on_activity(void *context, struct polled_thread *thread, bool is_running,
			uint64_t interval_ns)
{
	struct polling_engine *polling = context;
	struct poller *poller = &polling->poller;
	if (has_perf(polling))
		perf_source_cover(&polling->perf, thread, false);
	/* Kernel time must land where it was spent. A late round may not know of its losses yet. */
	if (has_perf(polling) && poller->lateness_ns < 4 * poller->period_ns)
		perf_source_settle(&polling->perf, thread);
	/* Polling may be faster than the rate that was asked for. */
	uint64_t wanted_period_ns = NS_PER_S / poller->options->frequency_hz;
	if (!is_running || arc4random_uniform(wanted_period_ns) >= poller->period_ns)
		return;
	uint64_t weight_ns = (double)interval_ns * wanted_period_ns / poller->period_ns;
	struct capture_sample sample = { .is_unsampled = true };
	if (take_running_script(poller, thread, &thread->script_stack))
		sample = (struct capture_sample){ .stack = thread->script_stack.copy };
	if (thread->runs_script)
		sample_running(poller, thread, weight_ns, &sample);
	if (polling->tracer && thread->seen_ns - thread->report.begin_ns >= YOUNGEST_TO_STOP_NS)
		request_stop(polling->tracer, thread, weight_ns);
}

static void poll_round(struct polling_engine *polling, bool all)
{
	struct poller *poller = &polling->poller;
	uint64_t start_ns = monotonic_ns(), start_cpu_ns = own_cpu_ns();
	poller->lateness_ns = start_ns - MIN(start_ns, polling->next_round_ns);
	if (polling->next_round_ns && poller->lateness_ns > SUSPENDED_NS)
		poller_note(poller,
			    "dwell was stopped or starved for a while, and has no stacks for "
			    "that time.");
	if (has_perf(polling))
		perf_source_drain(&polling->perf);
	if (polling->tracer)
		take_stops(poller, polling->tracer);
	remove_gone_threads(poller);
	uint64_t last_key = poller->last_key;
	discover_newborn(&polling->discovery, poller);
	if (has_perf(polling) && poller->last_key != last_key)
		perf_source_drain(&polling->perf); /* which says whether they inherited events */
	map_each(process, poller->processes)
		poll_process(poller, process->value, all, on_activity, polling);
	remove_gone_threads(poller);

	uint64_t period_ns = MAX(poller->period_ns, POLLING_SHARE * (own_cpu_ns() - start_cpu_ns));
	/* An uneven pace keeps periodic programs from staying in step. */
	polling->next_round_ns = start_ns + period_ns * (0.6 + 0.8 * arc4random() / UINT32_MAX);
	struct itimerspec next = { .it_value = monotonic_deadline(polling->next_round_ns) };
	timerfd_settime(polling->engine.fd, TFD_TIMER_ABSTIME, &next, NULL);
}

static void polling_drain(struct engine *engine)
{
	struct polling_engine *polling = (struct polling_engine *)engine;
	if (monotonic_ns() >= polling->next_round_ns)
		poll_round(polling, false);
	else if (has_perf(polling))
		perf_source_drain(&polling->perf);
}

/*
 * A poller that gets its CPU only when the target blocks sees only how waits begin. From Linux 6.12
 * on, a short time slice lets it in at once. It gains no larger share, and needs no privilege.
 */
static void ask_for_short_slices(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t slice_ns, deadline_ns, period_ns;
	} attributes = { 0 };
	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) < 0 ||
	    attributes.policy != SCHED_OTHER)
		return;
	attributes.slice_ns = 100 * NS_PER_US;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static struct error *polling_start(struct engine *engine)
{
	struct polling_engine *polling = (struct polling_engine *)engine;
	const struct capture_options *options = polling->poller.options;
	ask_for_short_slices();
	discover_existing(&polling->discovery, &polling->poller);
	polling->poller.has_started = true;
	if (has_perf(polling))
		perf_source_note_limits(&polling->perf);
	else if (sampled_event(options->counters))
		poller_note(&polling->poller,
			    "The proc engine counts the event of --sample-on, but "
			    "cannot take stacks on it.");
	if (options->target != TARGET_COMMAND) {
		poll_round(polling, true);
		return NULL;
	}
	/* Orphans stay our descendants: they can be found, and Yama lets us read them. */
	prctl(PR_SET_CHILD_SUBREAPER, options->descendants);
	struct polled_thread *command = hmget(polling->poller.threads, options->pids[0]);
	if (command && has_perf(polling))
		perf_source_cover(&polling->perf, command, true);
	timerfd_settime(engine->fd, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL);
	return NULL;
}

static struct error *polling_checkpoint(struct engine *engine,
					uint64_t time_ns __attribute__((unused)), bool is_last)
{
	struct polling_engine *polling = (struct polling_engine *)engine;
	struct poller *poller = &polling->poller;
	if (is_last) {
		tracer_destroy(TAKE(polling->tracer));
		map_each(thread, poller->threads)
			thread->value->is_being_stopped = false;
	}
	poll_round(polling, is_last);
	discover_thoroughly(&polling->discovery, poller);
	if (has_perf(polling))
		perf_source_close_finished(&polling->perf);
	map_each(thread, poller->threads) {
		if (has_perf(polling))
			perf_source_settle(&polling->perf, thread->value);
		report_polled(poller, thread->value, is_last);
	}
	remove_gone_threads(poller);
	return NULL;
}

static void polling_destroy(struct engine *engine)
{
	struct polling_engine *polling = (struct polling_engine *)engine;
	prctl(PR_SET_CHILD_SUBREAPER, 0);
	tracer_destroy(polling->tracer);
	perf_source_deinit(&polling->perf);
	discovery_deinit(&polling->discovery);
	remove_all_threads(&polling->poller);
	poller_deinit(&polling->poller);
	cleanup_close(&engine->fd);
	free(polling);
}

static struct error *set_up(struct polling_engine *polling)
{
	const struct capture_options *options = polling->poller.options;
	if (polling->engine.fd < 0)
		return error_errno(errno, "cannot make a timer");
	TRY(check_pollable(options));
	counting_init(&polling->poller);
	if (has_perf(polling)) {
		TRY(perf_source_init(&polling->perf, &polling->poller));
		polling->engine.blind_spots = polling->perf.attributes.exclude_kernel
						      ? "estimates waits by polling, and sees no "
							"stacks for time in the kernel"
						      : "estimates waits by polling";
	} else if (options->may_stop_threads) {
		polling->tracer = tracer_create(options->stack_limit_bytes);
		polling->poller.samples_running = true;
		polling->engine.blind_spots =
			"estimates waits by polling, misses the briefest processes, and stops "
			"running threads for a moment, which can cut their reads and writes short";
	} else {
		polling->engine.blind_spots =
			"estimates waits by polling and misses the briefest "
			"processes. It has no on-CPU stacks but Python's, so other running time "
			"is [unsampled]; the perf and bpf engines have them";
	}
	return NULL;
}

static struct error *create(const struct engine_type *type, const struct capture_options *options,
			    const struct capture_sink *sink, struct engine **result)
{
	struct polling_engine *polling = xcalloc(1, sizeof *polling);
	*polling = (struct polling_engine){
		.engine = { .type = type,
			    .fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
			    .drain_interval_ms = type == &perf_engine_type ? PERF_DRAIN_MS : 1000 }
	};
	poller_init(&polling->poller, options, sink);
	struct error *error = set_up(polling);
	if (error)
		polling_destroy(&polling->engine);
	else
		*result = &polling->engine;
	return error;
}

static struct error *create_perf(const struct capture_options *options,
				 const struct capture_sink *sink, struct engine **result)
{
	return create(&perf_engine_type, options, sink, result);
}

static struct error *create_proc(const struct capture_options *options,
				 const struct capture_sink *sink, struct engine **result)
{
	return options->rounds ? round_engine_type.create(options, sink, result)
			       : create(&proc_engine_type, options, sink, result);
}

const struct engine_type perf_engine_type = { "perf",	     create_perf,	 polling_start,
					      polling_drain, polling_checkpoint, polling_destroy };
const struct engine_type proc_engine_type = { "proc",	     create_proc,	 polling_start,
					      polling_drain, polling_checkpoint, polling_destroy };
