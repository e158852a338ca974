#include <sys/mman.h>

#include "base/clock.h"
#include "harness.h"
#include "symbols/worker/jit_file.h"

static const char *name_of(const struct jit_function *function)
{
	return function ? function->name : "none";
}

TEST(a_reused_address_has_no_name_while_either_function_may_be_there)
{
	struct jit_table table = { 0 };
	jit_table_add(&table, 0x1ff0, 0x20, (struct jit_time){ 10, 20 }, "old", 3);
	jit_table_add(&table, 0x2000, 0x8, (struct jit_time){ 30, 40 }, "new", 3);
	assert_string_equal(name_of(jit_table_find(&table, 0x2000, 5)), "none");
	assert_string_equal(name_of(jit_table_find(&table, 0x2000, 25)), "old");
	assert_string_equal(name_of(jit_table_find(&table, 0x2000, 35)), "none");
	assert_string_equal(name_of(jit_table_find(&table, 0x2000, 45)), "new");
	assert_string_equal(name_of(jit_table_find(&table, 0x2010, 45)), "none");
	jit_table_deinit(&table);
}

TEST(a_full_table_forgets_and_goes_on_naming)
{
	enum {
		COUNT = 100000,
		NAME_BYTES = 1000,
		HOT = 0x1000,
		REUSED = 0x2000,
		FRESH = 0x10000
	};
	struct jit_table table = { 0 };
	char name[NAME_BYTES + 1];
	jit_table_add(&table, HOT, 16, (struct jit_time){ 0, 0 }, "hot", 3);
	assert_non_null(jit_table_find(&table, HOT, 1));
	for (uint64_t i = 1; i <= COUNT; i++) {
		snprintf(name, sizeof name, "%-*ju", NAME_BYTES, (uintmax_t)i);
		jit_table_add(&table, i % 2 ? FRESH + 16 * i : REUSED + i % 128 * 8, 16,
			      (struct jit_time){ 10 * i - 5, 10 * i }, name, NAME_BYTES);
		assert_in_range(table.cost_bytes, 1, 32 << 20);
	}
	assert_string_equal(name_of(jit_table_find(&table, HOT, 10 * COUNT)), "hot");
	assert_string_equal(name_of(jit_table_find(&table, REUSED + COUNT % 128 * 8, 10 * COUNT)),
			    name);
	/* Whatever it says of the past is true. */
	for (uint64_t i = 128; i + 128 < COUNT; i += 128) {
		const struct jit_function *found = jit_table_find(&table, REUSED, 10 * i + 1);
		assert_true(!found || strtoul(found->name, NULL, 10) == i);
		assert_null(jit_table_find(&table, REUSED, 10 * i + 1280 - 1));
	}
	jit_table_deinit(&table);
}

struct listing {
	int fd;
	struct worker_activity activity;
	struct binary_host host;
	struct jit_file *file;
};

static int open_listing(void *context, uint64_t id, enum wanted_file wanted, const char *build_id,
			const char *name)
{
	(void)id, (void)wanted, (void)build_id, (void)name;
	return ((struct listing *)context)->fd;
}

static void listing_init(struct listing *listing, enum module_kind kind)
{
	listing->fd = memfd_create("listing", MFD_CLOEXEC);
	listing->host = (struct binary_host){ listing, open_listing, &listing->activity, NULL };
	listing->file = jit_file_create(&listing->host, 1, "listing", kind);
}

static void append(const struct listing *listing, const void *bytes, size_t size)
{
	assert_int_equal(write(listing->fd, bytes, size), size);
}

static const char *name_from_now_on(const struct listing *listing, uint64_t address)
{
	return name_of(jit_file_find(listing->file, address, monotonic_ns() + NS_PER_S));
}

TEST(a_map_is_read_by_whole_lines_and_again_when_rewritten)
{
	struct listing map;
	listing_init(&map, MODULE_PERF_MAP);
	dprintf(map.fd, "0x1000 0x10 int A.");
	assert_string_equal(name_from_now_on(&map, 0x1000), "none");
	dprintf(map.fd, "run()\n");
	assert_string_equal(name_from_now_on(&map, 0x1000), "int A.run()");
	lseek(map.fd, 0, SEEK_SET);
	dprintf(map.fd, "0x1000 0x10 int B.run()\n");
	assert_string_equal(name_from_now_on(&map, 0x1000), "int B.run()");
	jit_file_destroy(map.file);
}

TEST(a_dump_follows_moves_and_says_nothing_past_a_cut_record)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof header };
	const uint64_t load[8] = { sizeof load << 32, 10, 0, 0, 0x1000, 8, 7, 'f' };
	const uint64_t move[8] = { sizeof move << 32 | 1, 20, 0, 0, 0x1000, 0x2000, 8, 7 };
	struct listing dump;
	listing_init(&dump, MODULE_JITDUMP);
	append(&dump, header, sizeof header);
	append(&dump, load, sizeof load);
	append(&dump, move, sizeof move);
	assert_string_equal(name_from_now_on(&dump, 0x2000), "f");
	assert_string_equal(name_of(jit_file_find(dump.file, 0x2000, 15)), "none");
	append(&dump, load, sizeof load / 2);
	assert_string_equal(name_from_now_on(&dump, 0x2000), "none");
	assert_string_equal(name_of(jit_file_find(dump.file, 0x1000, 15)), "f");
	jit_file_destroy(dump.file);
}

TEST(a_child_has_what_its_parent_listed_before_the_fork)
{
	struct listing parent, child;
	listing_init(&parent, MODULE_PERF_MAP);
	listing_init(&child, MODULE_PERF_MAP);
	dprintf(parent.fd, "1000 10 kept\n2000 10 replaced\n");
	child.file->parents_map = parent.file;
	child.file->forked_ns = monotonic_ns();
	assert_string_equal(name_from_now_on(&parent, 0x1000), "kept");
	dprintf(parent.fd, "1000 10 later\n");
	assert_string_equal(name_from_now_on(&parent, 0x1000), "later");
	dprintf(child.fd, "2000 10 own\n");

	struct jit_sources sources = { .perf_map = child.file,
				       .time_ns = monotonic_ns() + NS_PER_S };
	struct jit_file *file;
	assert_string_equal(name_of(jit_sources_find(&sources, 0x1000, &file)), "kept");
	assert_ptr_equal(file, parent.file);
	assert_string_equal(name_of(jit_sources_find(&sources, 0x2000, &file)), "own");
	jit_file_destroy(child.file);
	jit_file_destroy(parent.file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reused_address_has_no_name_while_either_function_may_be_there),
		cmocka_unit_test(a_full_table_forgets_and_goes_on_naming),
		cmocka_unit_test(a_child_has_what_its_parent_listed_before_the_fork),
		cmocka_unit_test(a_map_is_read_by_whole_lines_and_again_when_rewritten),
		cmocka_unit_test(a_dump_follows_moves_and_says_nothing_past_a_cut_record),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
