#include "capture/polling/sources/stops.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/containers.h"
#include "capture/polling/threads/registers.h"
#include "capture/polling/threads/scripts.h"
#include "capture/polling/threads/states.h"

#define MOST_PIECES_OF_CALL 64

/* A thread stops only once it has a CPU, so several stops may have to be under way. */
#define MOST_THREADS 8
#define PATIENCE_NS (200 * NS_PER_MS)

struct tracer {
	uint32_t stack_limit_bytes;
	pthread_mutex_t lock;
	pthread_cond_t has_request, has_news;
	STAILQ_HEAD(, stop) requests, answers;
	unsigned threads, idle_threads, queued;
	bool is_closing, is_abandoned;
};

void stop_destroy(struct stop *stop)
{
	taken_stack_deinit(&stop->stack);
	free(stop);
}

/* Returns false if the tracee could not be let go, which only this thread's exit will then do. */
static bool stop_and_copy(struct stop *stop, uint32_t stack_limit_bytes)
{
	struct task_syscall call;
	if (!task_read_syscall(&(struct task){ .pid = stop->pid, .tid = stop->tid }, &call) ||
	    (errno = EAGAIN, !call.is_running) ||
	    ptrace(PTRACE_SEIZE, stop->tid, NULL, PTRACE_O_TRACEEXIT) < 0) {
		stop->errnum = errno == EACCES ? EPERM : errno;
		return true;
	}
	if (ptrace(PTRACE_INTERRUPT, stop->tid, NULL, NULL) < 0)
		ptrace(PTRACE_INTERRUPT, stop->pid, NULL,
		       NULL); /* an exec has just given it that id */

	/* Any id, as an exec changes it. WNOWAIT leaves a signal with the tracee, should we die. */
	siginfo_t info = { 0 };
	stop->errnum = ESRCH;
	if (TEMP_FAILURE_RETRY(waitid(P_ALL, 0, &info,
				      WEXITED | WSTOPPED | WNOWAIT | __WALL | __WNOTHREAD)) < 0 ||
	    info.si_code != CLD_TRAPPED)
		return false;
	stop->since_ns = monotonic_ns();
	stop->stack.copy.initial_sp = stop->initial_sp;
	if (registers_from_tracee(info.si_pid, &stop->stack.copy, &stop->stack.end)) {
		stop->errnum = 0;
		if (!stop->stack.end)
			copy_stack_memory(info.si_pid, stack_limit_bytes, &stop->stack);
	}
	task_read_schedstat(&(struct task){ .pid = stop->pid, .tid = info.si_pid },
			    &stop->schedstat);
	long signal =
		info.si_status >> 8 ? 0 : info.si_status; /* an event, or a signal on its way */
	stop->stopped_ns = monotonic_ns() - stop->since_ns;
	return ptrace(PTRACE_DETACH, info.si_pid, NULL, signal) == 0;
}

static void free_tracer(struct tracer *tracer)
{
	STAILQ_CONCAT(&tracer->answers, &tracer->requests);
	for (struct stop *stop = STAILQ_FIRST(&tracer->answers), *next; stop; stop = next) {
		next = STAILQ_NEXT(stop, link);
		stop_destroy(stop);
	}
	free(tracer);
}

static void *serve_requests(void *argument)
{
	struct tracer *tracer = argument;
	pthread_mutex_lock(&tracer->lock);
	for (bool is_clean = true; is_clean && !tracer->is_closing;) {
		struct stop *stop = STAILQ_FIRST(&tracer->requests);
		if (!stop) {
			pthread_cond_wait(&tracer->has_request, &tracer->lock);
			continue;
		}
		STAILQ_REMOVE_HEAD(&tracer->requests, link);
		tracer->queued--;
		tracer->idle_threads--;
		pthread_mutex_unlock(&tracer->lock);
		is_clean = stop_and_copy(stop, tracer->stack_limit_bytes);
		pthread_mutex_lock(&tracer->lock);
		tracer->idle_threads++;
		STAILQ_INSERT_TAIL(&tracer->answers, stop, link);
		pthread_cond_signal(&tracer->has_news);
	}
	tracer->idle_threads--;
	bool is_last = !--tracer->threads && tracer->is_abandoned;
	pthread_cond_signal(&tracer->has_news);
	pthread_mutex_unlock(&tracer->lock);
	if (is_last)
		free_tracer(tracer);
	return NULL;
}

struct tracer *tracer_create(uint32_t stack_limit_bytes)
{
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP },
		  NULL);
	struct tracer *tracer = xcalloc(1, sizeof *tracer);
	*tracer = (struct tracer){ .stack_limit_bytes = stack_limit_bytes,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .has_request = PTHREAD_COND_INITIALIZER,
				   .has_news = PTHREAD_COND_INITIALIZER };
	STAILQ_INIT(&tracer->requests);
	STAILQ_INIT(&tracer->answers);
	return tracer;
}

/* With the lock held. False once the deadline has passed. */
static bool await_news(struct tracer *tracer, uint64_t deadline_ns)
{
	struct timespec deadline = monotonic_deadline(deadline_ns);
	return monotonic_ns() < deadline_ns &&
	       pthread_cond_clockwait(&tracer->has_news, &tracer->lock, CLOCK_MONOTONIC,
				      &deadline) == 0;
}

void tracer_destroy(struct tracer *tracer)
{
	if (!tracer)
		return;
	pthread_mutex_lock(&tracer->lock);
	tracer->is_closing = true;
	pthread_cond_broadcast(&tracer->has_request);
	uint64_t deadline_ns = monotonic_ns() + PATIENCE_NS;
	while (tracer->threads && await_news(tracer, deadline_ns))
		;
	/* One whose tracee is stuck in the kernel stays, to let it go when it comes out. */
	bool is_abandoned = tracer->is_abandoned = tracer->threads;
	pthread_mutex_unlock(&tracer->lock);
	if (!is_abandoned)
		free_tracer(tracer);
}

/* With the lock held. */
static void add_thread_if_needed(struct tracer *tracer)
{
	pthread_t thread;
	if (tracer->queued > tracer->idle_threads && tracer->threads < MOST_THREADS &&
	    pthread_create(&thread, NULL, serve_requests, tracer) == 0) {
		pthread_detach(thread);
		tracer->threads++;
		tracer->idle_threads++;
	}
}

static void tracer_request(struct tracer *tracer, struct stop *stop)
{
	pthread_mutex_lock(&tracer->lock);
	STAILQ_INSERT_TAIL(&tracer->requests, stop, link);
	tracer->queued++;
	add_thread_if_needed(tracer);
	pthread_mutex_unlock(&tracer->lock);
	pthread_cond_signal(&tracer->has_request);
}

struct stop *tracer_collect(struct tracer *tracer, uint64_t timeout_ns)
{
	uint64_t deadline_ns = monotonic_ns() + timeout_ns;
	pthread_mutex_lock(&tracer->lock);
	do
		add_thread_if_needed(tracer);
	while (STAILQ_EMPTY(&tracer->answers) && await_news(tracer, deadline_ns));
	struct stop *stop = STAILQ_FIRST(&tracer->answers);
	if (stop)
		STAILQ_REMOVE_HEAD(&tracer->answers, link);
	pthread_mutex_unlock(&tracer->lock);
	return stop;
}

void request_stop(struct tracer *tracer, struct polled_thread *thread, uint64_t weight_ns)
{
	struct stop *stop = xcalloc(1, sizeof *stop);
	*stop = (struct stop){ .pid = thread->task.pid,
			       .tid = thread->task.tid,
			       .initial_sp = thread->process->initial_sp,
			       .weight_ns = weight_ns };
	thread->is_being_stopped = true;
	tracer_request(tracer, stop);
}

static void send_blocked(struct poller *poller, const struct polled_thread *thread,
			 struct capture_sample sample, uint64_t weight_ns)
{
	sample.times[0] = (struct drawn_time){ .start_ns = thread->seen_ns,
					       .threshold_ns = weight_ns,
					       .state = STATE_BLOCKED };
	sample.time_count = 1;
	poller->sink->sample(poller->sink->context, &sample);
}

/*
 * A thread stops only when it has a CPU and its system call is over. It runs none of its own code
 * meanwhile, so all that time belongs to this stack.
 */
static void sample_stop(struct poller *poller, struct polled_thread *thread,
			const struct stop *stop)
{
	struct capture_sample sample = { .stack = stop->stack.copy,
					 .end = stop->stack.end,
					 .facts.system_call = UNKNOWN_SYSTEM_CALL };
	struct interval delay = interval_between(&thread->seen, &stop->schedstat,
						 less(stop->since_ns, thread->seen_ns));
	uint64_t running_ns = MIN(delay.running_ns, less(delay.length_ns, delay.runnable_ns));
	/* A short wait for a CPU may be our own doing: the poller took its place. */
	bool was_queued = delay.runnable_ns > poller->period_ns / 4;
	/* A long call goes in pieces, so that a reader finds each part where it was spent. */
	uint64_t pieces = MIN(running_ns / (4 * poller->period_ns), MOST_PIECES_OF_CALL);
	for (uint64_t i = 0; i < pieces; i++) {
		struct capture_sample piece = sample;
		piece.stack.time_ns =
			thread->seen_ns + delay.length_ns * (2 * i + 1) / (2 * pieces);
		sample_running(poller, thread, running_ns / pieces, &piece);
	}
	running_ns = pieces ? running_ns % pieces : running_ns;
	running_ns += stop->weight_ns * (was_queued ? thread->running_share : 1);
	thread->preempted_ns += delay.runnable_ns;
	sample_running(poller, thread, running_ns, &sample);
	if (delay.blocked_ns > poller->period_ns)
		send_blocked(poller, thread, sample, delay.blocked_ns);
	sample.facts.kernel_state = TASK_STOPPED;
	send_blocked(poller, thread, sample, stop->stopped_ns + 1);

	/* After an exec, the totals under this id may be another thread's. */
	if (stop->schedstat.slices < thread->seen.slices ||
	    delay.running_ns > delay.length_ns + LONGEST_LAG_NS)
		return;
	thread->seen = stop->schedstat;
	thread->seen_ns = MAX(thread->seen_ns, stop->since_ns);
	thread->has_news = true;
}

static void take_stop(struct poller *poller, const struct stop *stop)
{
	struct polled_thread *thread = hmget(poller->threads, stop->tid);
	if (!thread || thread->is_gone)
		return;
	thread->is_being_stopped = false;
	if (stop->errnum == EPERM)
		poller_note(poller, "Some threads have no on-CPU stacks: a debugger holds them, or "
				    "ptrace is not allowed. 'dwell doctor' says more.");
	if (thread->runs_script)
		keep_native_stack(thread, &stop->stack.copy);
	else if (stop->errnum)
		sample_running(poller, thread, stop->weight_ns,
			       &(struct capture_sample){ .end = STACK_MOVED_ON,
							 .is_unsampled = stop->errnum != EAGAIN });
	else
		sample_stop(poller, thread, stop);
}

void take_stops(struct poller *poller, struct tracer *tracer)
{
	for (struct stop *stop; (stop = tracer_collect(tracer, 0)); stop_destroy(stop))
		take_stop(poller, stop);
}
