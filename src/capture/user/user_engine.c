#include "capture/user/user_engine.h"

#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "capture/user/discovery.h"
#include "capture/user/perf_source.h"
#include "capture/user/polling.h"
#include "capture/user/tracer.h"

/* With many threads, the rounds slow down to take no more than this part of a CPU. */
#define POLLING_SHARE 5
/* A setuid program that is traced as it starts gains no privileges, so the young are spared. */
#define YOUNGEST_TO_STOP_NS (20 * NS_PER_MS)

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
	if (!user->tracer || !is_running ||
	    thread->seen_ns - thread->report.begin_ns < YOUNGEST_TO_STOP_NS)
		return;
	struct stop *stop = xcalloc(1, sizeof *stop);
	*stop = (struct stop){ .pid = thread->task.pid,
			       .tid = thread->task.tid,
			       .initial_sp = thread->process->initial_sp,
			       .tag = interval_ns };
	thread->is_being_stopped = true;
	tracer_request(user->tracer, stop);
}

static void take_stop(struct watch *watch, const struct stop *stop)
{
	struct polled_thread *thread = hmget(watch->threads, stop->tid);
	if (!thread)
		return;
	thread->is_being_stopped = false;
	if (stop->errnum == EPERM)
		watch_note(
			watch,
			"Some threads have no on-CPU stacks: a debugger holds them, or ptrace is "
			"not allowed. 'dwell doctor' says more.");
	if (stop->errnum && stop->errnum != EAGAIN)
		return;
	uint64_t time_ns = thread->seen_ns, interval_ns = stop->tag;
	struct drawn_time sighted = { .start_ns = time_ns,
				      .threshold_ns = interval_ns,
				      .state = STATE_RUNNING };
	/* A short wait for a CPU may be our own doing: the poller took its place. */
	if (stop->schedstat.runnable_ns > thread->seen.runnable_ns + watch->period_ns / 4) {
		sighted.state = STATE_RUNNABLE;
		sighted.threshold_ns =
			MAX(interval_ns, stop->schedstat.runnable_ns - thread->seen.runnable_ns);
	}
	/* The stop itself shows in the thread's blocked time. */
	struct drawn_time stopped = { .start_ns = time_ns,
				      .threshold_ns = stop->stopped_ns + 1,
				      .state = STATE_BLOCKED };
	struct capture_sample sample = {
		.thread_key = thread->report.id.key,
		.times = { sighted, stopped },
		.time_count = stop->errnum ? 1 : 2,
		.stack = stop->stack.copy,
		.end = stop->errnum ? STACK_MOVED_ON : stop->stack.end,
		.facts = { .system_call = UNKNOWN_SYSTEM_CALL, .kernel_state = TASK_STOPPED },
	};
	watch->sink->sample(watch->sink->context, &sample);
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
	if (has_perf(user))
		perf_source_drain(&user->perf);
	for (struct stop *stop; user->tracer && (stop = tracer_collect(user->tracer, 0));
	     stop_destroy(stop))
		take_stop(watch, stop);
	sweep_up(watch);
	discover_newborn(&user->discovery, watch);
	map_each(process, watch->processes)
		poll_process(watch, process->value, all, on_activity, user);
	sweep_up(watch);

	uint64_t period_ns = MAX(watch->period_ns, POLLING_SHARE * (monotonic_ns() - start_ns));
	/* An uneven pace keeps periodic programs from staying in step. */
	user->next_round_ns = start_ns + period_ns * (0.6 + 0.8 * arc4random() / UINT32_MAX);
	struct itimerspec next = { .it_value = { user->next_round_ns / NS_PER_S,
						 user->next_round_ns % NS_PER_S } };
	timerfd_settime(user->engine.fd, TFD_TIMER_ABSTIME, &next, NULL);
}

static void user_drain(struct engine *engine)
{
	struct user_engine *user = (struct user_engine *)engine;
	if (monotonic_ns() >= user->next_round_ns)
		poll_round(user, false);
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
	if (has_perf(user)) {
		TRY(perf_source_init(&user->perf, &user->watch));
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
	*user = (struct user_engine){ .engine = {
					      .type = type,
					      .fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
					      .drain_interval_ms = 1000 } };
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
