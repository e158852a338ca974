#include "capture/polling/user_engine.h"

#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "capture/counters/sampling.h"
#include "capture/polling/counting.h"
#include "capture/polling/discovery.h"
#include "capture/polling/perf_source.h"
#include "capture/polling/polling.h"
#include "capture/polling/stop_source.h"

/* With many threads, the rounds slow down to take no more than this part of a CPU. */
#define POLLING_SHARE 5
#define PERF_DRAIN_MS 10 /* a buffer may hold only a few dozen stacks */

struct user_engine {
	struct engine engine;
	struct watch watch;
	struct discovery discovery;
	struct perf_source perf; /* in the perf engine */
	struct tracer *tracer;	 /* in the proc engine, if it may */
	uint64_t next_round_ns;
};

static bool has_perf(const struct user_engine *user)
{
	return user->engine.type == &perf_engine_type;
}

static void on_activity(void *context, struct polled_thread *thread, bool is_running,
			uint64_t interval_ns)
{
	struct user_engine *user = context;
	if (has_perf(user))
		perf_source_cover(&user->perf, thread, false);
	if (user->tracer && is_running)
		request_stop(&user->watch, user->tracer, thread, interval_ns);
}

static void sweep_up(struct watch *watch)
{
	if (watch->has_gone_threads)
		watch_sweep_up(watch);
	watch->has_gone_threads = false;
}

static void poll_round(struct user_engine *user, bool all)
{
	struct watch *watch = &user->watch;
	uint64_t start_ns = monotonic_ns();
	watch->lateness_ns = start_ns - MIN(start_ns, user->next_round_ns);
	if (user->next_round_ns && watch->lateness_ns > SUSPENDED_NS)
		watch_note(watch, "dwell was stopped or starved for a while, and has no stacks for "
				  "that time.");
	if (has_perf(user))
		perf_source_drain(&user->perf);
	if (user->tracer)
		take_stops(watch, user->tracer);
	sweep_up(watch);
	uint64_t last_key = watch->last_key;
	discover_newborn(&user->discovery, watch);
	if (has_perf(user) && watch->last_key != last_key)
		perf_source_drain(&user->perf); /* which says whether they inherited events */
	map_each(process, watch->processes)
		poll_process(watch, process->value, all, on_activity, user);
	sweep_up(watch);

	uint64_t period_ns = MAX(watch->period_ns, POLLING_SHARE * (monotonic_ns() - start_ns));
	/* An uneven pace keeps periodic programs from staying in step. */
	user->next_round_ns = start_ns + period_ns * (0.6 + 0.8 * arc4random() / UINT32_MAX);
	struct itimerspec next = { .it_value = monotonic_deadline(user->next_round_ns) };
	timerfd_settime(user->engine.fd, TFD_TIMER_ABSTIME, &next, NULL);
}

static void user_drain(struct engine *engine)
{
	struct user_engine *user = (struct user_engine *)engine;
	if (monotonic_ns() >= user->next_round_ns)
		poll_round(user, false);
	else if (has_perf(user))
		perf_source_drain(&user->perf);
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

static struct error *user_start(struct engine *engine)
{
	struct user_engine *user = (struct user_engine *)engine;
	const struct capture_options *options = user->watch.options;
	ask_for_short_slices();
	discover_existing(&user->discovery, &user->watch);
	user->watch.has_started = true;
	if (has_perf(user))
		perf_source_note_limits(&user->perf);
	else if (sampled_event(options->counters))
		watch_note(&user->watch, "The proc engine counts the event of --sample-on, but "
					 "cannot take stacks on it.");
	if (options->target != TARGET_COMMAND) {
		poll_round(user, true);
		return NULL;
	}
	/* Orphans stay our descendants: they can be found, and Yama lets us read them. */
	prctl(PR_SET_CHILD_SUBREAPER, options->descendants);
	struct polled_thread *command = hmget(user->watch.threads, options->pids[0]);
	if (command && has_perf(user))
		perf_source_cover(&user->perf, command, true);
	timerfd_settime(engine->fd, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL);
	return NULL;
}

static struct error *user_checkpoint(struct engine *engine,
				     uint64_t time_ns __attribute__((unused)), bool is_last)
{
	struct user_engine *user = (struct user_engine *)engine;
	struct watch *watch = &user->watch;
	if (is_last) {
		tracer_destroy(TAKE(user->tracer));
		map_each(thread, watch->threads)
			thread->value->is_being_stopped = false;
	}
	poll_round(user, is_last);
	discover_thoroughly(&user->discovery, watch);
	if (has_perf(user))
		perf_source_close_finished(&user->perf);
	map_each(thread, watch->threads) {
		if (has_perf(user))
			perf_source_settle(&user->perf, thread->value);
		report_polled(watch, thread->value, is_last);
	}
	sweep_up(watch);
	return NULL;
}

static void user_destroy(struct engine *engine)
{
	struct user_engine *user = (struct user_engine *)engine;
	prctl(PR_SET_CHILD_SUBREAPER, 0);
	tracer_destroy(user->tracer);
	perf_source_deinit(&user->perf);
	discovery_deinit(&user->discovery);
	watch_deinit(&user->watch);
	cleanup_close(&engine->fd);
	free(user);
}

static struct error *set_up(struct user_engine *user)
{
	const struct capture_options *options = user->watch.options;
	if (user->engine.fd < 0)
		return error_errno(errno, "cannot make a timer");
	if (access("/proc/self/schedstat", R_OK) < 0)
		return error_new("this kernel keeps no scheduler totals in /proc\nIt must be built "
				 "with CONFIG_SCHED_INFO.");
	TRY(check_targets(options));
	counting_init(&user->watch);
	if (has_perf(user)) {
		TRY(perf_source_init(&user->perf, &user->watch));
		user->watch.perf = &user->perf;
		user->engine.blind_spots = user->perf.attributes.exclude_kernel
						   ? "estimates waits by polling, and sees no "
						     "stacks for time in the kernel"
						   : "estimates waits by polling";
	} else if (options->may_stop_threads) {
		user->tracer = tracer_create(options->stack_limit_bytes);
		user->engine.blind_spots =
			"estimates waits by polling, misses the briefest processes, and stops "
			"running threads for a moment (--ptrace never does not)";
	} else {
		user->engine.blind_spots =
			"estimates waits by polling, misses the briefest processes, and has no "
			"on-CPU stacks (--ptrace always stops threads for them)";
	}
	return NULL;
}

static struct error *create(const struct engine_type *type, const struct capture_options *options,
			    const struct capture_sink *sink, struct engine **result)
{
	struct user_engine *user = xcalloc(1, sizeof *user);
	*user = (struct user_engine){
		.engine = { .type = type,
			    .fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
			    .drain_interval_ms = type == &perf_engine_type ? PERF_DRAIN_MS : 1000 }
	};
	watch_init(&user->watch, options, sink);
	struct error *error = set_up(user);
	if (error)
		user_destroy(&user->engine);
	else
		*result = &user->engine;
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
	return create(&proc_engine_type, options, sink, result);
}

const struct engine_type perf_engine_type = { "perf",	  create_perf,	   user_start,
					      user_drain, user_checkpoint, user_destroy };
const struct engine_type proc_engine_type = { "proc",	  create_proc,	   user_start,
					      user_drain, user_checkpoint, user_destroy };
