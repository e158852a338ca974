/* The parsers of perf maps and jitdumps, and look-ups in what they make. */
#include "base/containers.h"
#include "symbols/worker/jit_formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void look_up_and_free(struct jit_table *table)
{
	for (ptrdiff_t i = 0; i < MIN(arrlen(table->functions), 16); i++) {
		const struct jit_function *function = &table->functions[i];
		uint64_t last = function->start + function->size - 1;
		const struct jit_function *found =
			jit_table_find(table, last, function->time.latest_ns);
		if (found && last - found->start >= found->size)
			abort();
		const struct jit_function **history = jit_table_history(table, last);
		arrfree(history);
	}
	jit_table_deinit(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct jit_table map = { 0 }, dumped = { 0 };
	if (parse_perf_map(&map, byte_reader_of(data, size), (struct jit_time){ 1, 2 }) > size)
		abort();
	look_up_and_free(&map);

	/* Half of the inputs start at a record, which spares the fuzzer the magic number. */
	struct jitdump dump = { .has_header = size % 2 };
	if (parse_jitdump(&dump, &dumped, byte_reader_of(data, size), 2 * size) > 2 * size)
		abort();
	look_up_and_free(&dumped);
	return 0;
}
