#include "capture/counters/hybrid.h"

#include <ftw.h>
#include <sys/stat.h>

#include "base/containers.h"

#include "unit.h"

static const struct core_kinds hybrid = { 2, { 10, 4 } };
static const struct perf_event_attr instructions = { .type = PERF_TYPE_HARDWARE,
						     .config = PERF_COUNT_HW_INSTRUCTIONS };

static bool opens(struct perf_event_attr event __attribute__((unused)))
{
	return true;
}

static bool opens_on_big_cores(struct perf_event_attr event)
{
	return event.config >> PERF_PMU_TYPE_SHIFT == 4;
}

static void put_file(const char *folder, const char *pmu, const char *name, const char *text)
{
	AUTO_FREE char *inner = xasprintf("%s/%s", folder, pmu),
		       *path = xasprintf("%s/%s", inner, name);
	mkdir(inner, 0700);
	AUTO_FCLOSE FILE *file = fopen(path, "we");
	fputs(text, file);
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
			int type __attribute__((unused)), struct FTW *place __attribute__((unused)))
{
	return remove(path);
}

TEST(the_pmus_that_list_cpus_are_those_of_cores)
{
	char folder[] = "/tmp/dwell-pmus-XXXXXX";
	assert_non_null(mkdtemp(folder));
	put_file(folder, "software", "type", "1\n");
	assert_int_equal(find_core_kinds(folder).count, 0);
	put_file(folder, "cpu_atom", "type", "10\n");
	put_file(folder, "cpu_atom", "cpus", "8-15\n");
	put_file(folder, "cpu_core", "type", "4\n");
	put_file(folder, "cpu_core", "cpus", "0-7\n");
	struct core_kinds kinds = find_core_kinds(folder);
	nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	assert_memory_equal(&kinds, &hybrid, sizeof kinds);
}

TEST(a_generic_event_is_the_sum_over_the_kinds_of_core)
{
	struct event_parts parts = split_by_core(&hybrid, instructions, opens);
	assert_int_equal(parts.count, 2);
	assert_int_equal(parts.configs[0], 0xa00000001);
	assert_int_equal(parts.configs[1], 0x400000001);
	struct observed_counts counts = { 0 };
	counts_add_parts(&counts, 0, &parts,
			 (struct reading[]){ { 100, 1000, 750 }, { 900, 1001, 249 } });
	counts_add_parts(&counts, 1, &parts,
			 (struct reading[]){ { 100, 1000, 250 }, { 900, 1000, 250 } });
	assert_int_equal(counts.values[0], 1000);
	assert_int_equal(counts.values[1], 2000); /* this one did take turns */
	assert_int_equal(counts.scaled, 1 << 1);
	assert_int_equal(counts.missed, 0);
}

TEST(what_one_kind_of_core_cannot_count_is_short_and_not_scaled)
{
	const struct event_parts cases[] = {
		split_by_core(&hybrid, instructions, opens_on_big_cores),
		split_by_core(&hybrid, (struct perf_event_attr){ .type = PERF_TYPE_RAW }, opens),
		split_by_core(&hybrid, (struct perf_event_attr){ .type = 10 }, opens),
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct observed_counts counts = { 0 };
		counts_add_parts(&counts, 0, &cases[i], &(struct reading){ 900, 1000, 250 });
		assert_int_equal(counts.values[0], 900);
		assert_int_equal(counts.missed, 1);
		assert_int_equal(counts.scaled, 0);
	}
}

TEST(other_events_and_other_machines_need_no_parts)
{
	const struct event_parts cases[] = {
		split_by_core(&(struct core_kinds){ 1, { 8 } }, instructions, opens),
		split_by_core(&hybrid,
			      (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE, .config = 1 },
			      opens),
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_int_equal(cases[i].count, 1);
		assert_int_equal(cases[i].configs[0], 1);
		assert_false(cases[i].misses_cores);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_pmus_that_list_cpus_are_those_of_cores),
		cmocka_unit_test(a_generic_event_is_the_sum_over_the_kinds_of_core),
		cmocka_unit_test(what_one_kind_of_core_cannot_count_is_short_and_not_scaled),
		cmocka_unit_test(other_events_and_other_machines_need_no_parts),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
