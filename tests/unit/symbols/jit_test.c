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
	listing->host = (struct binary_host){ listing, open_listing, &listing->activity };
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reused_address_has_no_name_while_either_function_may_be_there),
		cmocka_unit_test(a_map_is_read_by_whole_lines_and_again_when_rewritten),
		cmocka_unit_test(a_dump_follows_moves_and_says_nothing_past_a_cut_record),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
