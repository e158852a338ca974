/* The bpf engine's counts for single turns, on a child that takes a known number of faults. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/containers.h"
#include "capture/engines.h"

#include "unit.h"

enum {
	ROUNDS = 20,
	PAGES = 50,
	PAGE = 4096
};

struct seen {
	struct observed_turn *turns; /* stb_ds arrays */
	struct observed_counts *counts;
	struct rusage usage; /* of the child's whole life */
};

static void keep_turn(void *seen, const struct observed_turn *turn)
{
	arrput(((struct seen *)seen)->turns, *turn);
}

static void keep_counts(void *seen, const struct observed_counts *counts)
{
	arrput(((struct seen *)seen)->counts, *counts);
}

/* It fits any of the sink's calls. */
static void ignore(void)
{
}

/* The sanitizer would take faults of its own, on its shadow of these pages. */
static __attribute__((no_sanitize("address"))) void take_faults(void)
{
	raise(SIGSTOP);
	for (int round = 0; round < ROUNDS; round++) {
		volatile char *pages =
			mmap(NULL, PAGES * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		for (int i = 0; i < PAGES; i++)
			pages[i * PAGE] = 1;
		usleep(1000);
	}
	_exit(0);
}

static void watch_child(struct seen *seen, struct counter_plan *plan)
{
	pid_t child = fork();
	if (!child)
		take_faults();
	waitpid(child, NULL, WUNTRACED);
	struct capture_options options = { .timeline = TIMELINE_FULL,
					   .target = TARGET_PROCESSES,
					   .pids = &child,
					   .pid_count = 1,
					   .frequency_hz = 99,
					   .stack_limit_bytes = 4096,
					   .counters = plan };
	void *other = ignore;
	struct capture_sink sink = { .context = seen,
				     .turn = keep_turn,
				     .counts = keep_counts,
				     .thread = other,
				     .sample = other,
				     .wait_changed = other,
				     .waker = other,
				     .exec_began = other,
				     .mapping = other,
				     .mappings_lost = other,
				     .note = other };
	struct engine *engine;
	struct error *error = engine_create("bpf", &options, &sink, &engine);
	error = error ?: engine->type->start(engine);
	kill(child, SIGCONT);
	wait4(child, NULL, 0, &seen->usage);
	assert_ok(error);
	assert_ok(engine->type->checkpoint(engine, monotonic_ns(), true));
	engine->type->destroy(engine);
}

TEST(each_turn_carries_its_counts)
{
	if (geteuid()) {
		print_message("needs root, to load BPF programs\n");
		skip();
	}
	struct counter_plan plan = { 0 };
	struct kernel_event faults = { .attr = { .type = PERF_TYPE_SOFTWARE,
						 .config = PERF_COUNT_SW_PAGE_FAULTS } };
	arrput(plan.events, faults);
	struct seen seen = { 0 };
	watch_child(&seen, &plan);

	assert_true(arrlen(seen.counts) >= ROUNDS);
	assert_true(arrlen(seen.counts) <= arrlen(seen.turns));
	uint64_t total = 0, whole_rounds = 0;
	for (size_t i = 0; i < arrlenu(seen.counts); i++) {
		assert_true(seen.counts[i].is_turn);
		assert_int_equal(seen.counts[i].start_ns, seen.turns[i].start_ns);
		total += seen.counts[i].values[0];
		whole_rounds += seen.counts[i].values[0] == PAGES;
	}
	assert_in_range(total, ROUNDS * PAGES, seen.usage.ru_minflt + seen.usage.ru_majflt);
	assert_true(whole_rounds >= ROUNDS / 4); /* preemption splits some */
	arrfree(seen.turns);
	arrfree(seen.counts);
	counter_plan_deinit(&plan);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_turn_carries_its_counts),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
