#include "fleet/pulled.h"

#include "base/clock.h"
#include "base/containers.h"
#include "fleet/rows.h"
#include "fleet/tables.h"
#include "recording/schema.h"

/*
 * PREWHERE tries each bucket once, where WHERE would try each of its entries. A bucket has
 * thousands of those, so only a small block stays in the CPU's cache once it is joined.
 */
static const char sums_query[] =
	"SELECT host_id, entries.stack, min(time), max(time), sum(entries.ns), "
	"sum(entries.exact_ns), "
	"sum(entries.thousandths_of_waits), sum(entries.switches), sum(entries.preemptions) "
	"FROM `%s`.times FINAL ARRAY JOIN entries %s GROUP BY host_id, entries.stack%s "
	"SETTINGS max_block_size = 32 FORMAT RowBinary";
static const char stacks_query[] =
	"SELECT " STACK_COLUMNS
	" FROM `%s`.stacks PREWHERE day >= toDate(%u) AND day <= toDate(%u) AND id IN (%s) "
	"LIMIT 1 BY id FORMAT RowBinary";
static const char bars_query[] =
	"SELECT host_id, bars.address, bars.flags, bars.low_ns, bars.width_ns, min(time), "
	"max(time), "
	"sum(bars.count), sum(bars.ns) FROM `%s`.requests FINAL ARRAY JOIN bars %s "
	"GROUP BY host_id, bars.address, bars.flags, bars.low_ns, bars.width_ns%s FORMAT RowBinary";
static const char coverage_query[] =
	"SELECT host_id, sum(covered_ns) FROM `%s`.requests FINAL %s GROUP BY host_id "
	"FORMAT RowBinary";
#define IDS_PER_QUERY 10000 /* a query may have 256 KB */

struct pulling {
	struct pulled *pulled;
	const struct server *server;
	struct wanted_stack {
		uint64_t key;
		struct pulled_sum model; /* all but the figures */
		bool is_found;
	} * stacks; /* stb_ds map */
	uint32_t first_s, last_s;
};

static string_id read_text_id(struct dictionary *dictionary, struct byte_reader *row)
{
	AUTO_FREE char *text = read_string(row);
	return dictionary_add_string(dictionary, text);
}

static enum wait_kind read_kind(struct byte_reader *row)
{
	AUTO_FREE char *name = read_string(row);
	for (int kind = 0; kind < KIND_COUNT; kind++)
		if (strcmp(wait_kind_name(kind), name) == 0)
			return kind;
	return KIND_OTHER; /* from a newer dwell */
}

static uint64_t read_amount(struct byte_reader *row)
{
	uint64_t amount = read_u64(row);
	row->failed |= amount > MAX_AMOUNT;
	return amount;
}

static void read_sum(struct pulling *pulling, struct byte_reader *row)
{
	struct pulled *pulled = pulling->pulled;
	struct pulled_host host = { .key = read_u64(row) };
	struct wanted_stack stack = { .key = read_u64(row) };
	uint32_t first_s = read_u32(row), last_s = read_u32(row);
	struct sum sum = { .state = stack.key & ID_STATE_MASK,
			   .start_ns = first_s * NS_PER_S,
			   .duration_ns = (last_s - first_s + BUCKET_SECONDS) * NS_PER_S };
	sum.ns = read_amount(row);
	uint64_t exact_ns = read_amount(row);
	sum.estimated_ns = sum.ns - MIN(exact_ns, sum.ns);
	sum.thousandths_of_waits = read_amount(row);
	sum.switches = read_amount(row);
	sum.preemptions = read_amount(row);
	row->failed |= sum.state >= STATE_COUNT || last_s < first_s;

	if (hmgeti(pulling->stacks, stack.key) < 0)
		hmputs(pulling->stacks, stack);
	if (hmgeti(pulled->hosts, host.key) < 0)
		hmputs(pulled->hosts, host);
	struct pulled_host *known = hmgetp(pulled->hosts, host.key);
	arrput(known->sums,
	       ((struct pulled_sum){ .sum = sum, .stack = hmgeti(pulling->stacks, stack.key) }));
	pulling->first_s = MIN(pulling->first_s, first_s);
	pulling->last_s = MAX(pulling->last_s, last_s);
}

static void read_frames(struct dictionary *dictionary, struct byte_reader *row, struct sum *sum)
{
	AUTO_ARRAY uint32_t *cells = NULL;
	size_t depth = 0;
	for (int column = 0; column < FRAME_COLUMNS; column++) {
		size_t length = read_length(row);
		row->failed |= (column && length != depth) || length > MAX_DEPTH;
		depth = length;
		for (size_t i = 0; i < depth && !row->failed; i++)
			arrput(cells, column < TEXT_COLUMNS ? read_text_id(dictionary, row)
							    : read_u32(row));
	}
	for (size_t i = 0; i < depth && !row->failed; i++) {
		uint32_t flags = cells[COLUMN_FLAGS * depth + i];
		struct module module = { cells[COLUMN_MODULE * depth + i],
					 cells[COLUMN_BUILD * depth + i] };
		struct frame frame = { .function = cells[COLUMN_FUNCTION * depth + i],
				       .file = cells[COLUMN_FILE * depth + i],
				       .module = dictionary_add(dictionary, TABLE_MODULE, &module),
				       .line = cells[COLUMN_LINE * depth + i],
				       .flags = (uint8_t)flags,
				       .type = (uint8_t)(flags >> FRAME_TYPE_SHIFT),
				       .end = flags >> FRAME_END_SHIFT };
		row->failed |= frame.type >= FRAME_TYPE_COUNT || frame.end >= STACK_END_COUNT;
		stack_id *part = frame.type == FRAME_KERNEL ? &sum->kernel_stack : &sum->user_stack;
		*part = dictionary_add_call(dictionary, *part,
					    dictionary_add(dictionary, TABLE_FRAME, &frame));
	}
}

static void read_stack(struct pulling *pulling, struct byte_reader *row)
{
	struct dictionary *dictionary = &pulling->pulled->dictionary;
	struct wanted_stack stack = { .key = read_u64(row), .is_found = true };
	struct sum *sum = &stack.model.sum;
	stack.model.program = read_text_id(dictionary, row);
	stack.model.thread = read_text_id(dictionary, row);
	free(read_string(row)); /* the state, which the id has too */
	sum->kind = read_kind(row);
	sum->object = read_text_id(dictionary, row);
	sum->operation = read_text_id(dictionary, row);
	const uint8_t *is_lost = read_bytes(row, 1);
	sum->is_lost = is_lost && *is_lost;
	read_frames(dictionary, row, sum);
	if (hmgeti(pulling->stacks, stack.key) >= 0)
		hmputs(pulling->stacks, stack);
}

static void read_bar(struct pulling *pulling, struct byte_reader *row)
{
	uint64_t id = read_u64(row);
	struct request_count bar = { .address = read_text_id(&pulling->pulled->dictionary, row) };
	bar.flags = read_u32(row);
	bar.low_ns = read_amount(row);
	bar.width_ns = read_amount(row);
	uint32_t first_s = read_u32(row), last_s = read_u32(row);
	bar.start_ns = first_s * NS_PER_S;
	bar.duration_ns = (last_s - first_s + BUCKET_SECONDS) * NS_PER_S;
	bar.count = read_amount(row);
	bar.ns = read_amount(row);
	row->failed |= last_s < first_s || bar.low_ns + bar.width_ns > MAX_AMOUNT;
	struct pulled_host *host = hmgetp_null(pulling->pulled->hosts, id);
	if (host)
		arrput(host->bars, bar);
}

static void read_coverage(struct pulling *pulling, struct byte_reader *row)
{
	uint64_t id = read_u64(row), covered_ns = read_u64(row);
	struct pulled_host *host = hmgetp_null(pulling->pulled->hosts, id);
	if (host)
		host->with_requests_ns = covered_ns;
}

static struct error *read_rows(struct pulling *pulling, const char *sql,
			       void (*read_row)(struct pulling *, struct byte_reader *))
{
	AUTO_ARRAY uint8_t *answer = NULL;
	TRY(server_ask(pulling->server, sql, &answer));
	struct byte_reader rows = byte_reader_of(answer, arrlenu(answer));
	while (bytes_left(&rows) && !rows.failed)
		read_row(pulling, &rows);
	return rows.failed ? error_new("the answer of %s is malformed", pulling->server->address)
			   : NULL;
}

static struct error *fetch_stacks(struct pulling *pulling, size_t first)
{
	AUTO_FREE char *ids = xcalloc(IDS_PER_QUERY, sizeof "18446744073709551615,");
	char *out = ids;
	for (size_t i = first; i < MIN(hmlenu(pulling->stacks), first + IDS_PER_QUERY); i++)
		out += sprintf(out, "%s%ju", i > first ? "," : "",
			       (uintmax_t)pulling->stacks[i].key);
	AUTO_FREE char *sql =
		xasprintf(stacks_query, pulling->server->database, pulling->first_s / SECONDS_A_DAY,
			  pulling->last_s / SECONDS_A_DAY, ids);
	return read_rows(pulling, sql, read_stack);
}

static void fill_in_stacks(struct pulling *pulling)
{
	map_each(host, pulling->pulled->hosts) {
		array_each(pulled, host->sums) {
			const struct wanted_stack *stack = &pulling->stacks[pulled->stack];
			const struct sum *model = &stack->model.sum;
			struct sum *sum = &pulled->sum;
			pulled->program = stack->model.program;
			pulled->thread = stack->model.thread;
			sum->user_stack = model->user_stack;
			sum->kernel_stack = model->kernel_stack;
			sum->kind = model->kind;
			sum->object = model->object;
			sum->operation = model->operation;
			sum->is_lost = model->is_lost || !stack->is_found;
			pulling->pulled->stackless_ns += stack->is_found ? 0 : sum->ns;
		}
	}
}

/* What it adds to a GROUP BY. */
static char *step_sql(uint32_t step_s)
{
	return step_s ? xasprintf(", intDiv(toUInt32(time), %u)", step_s) : xstrdup("");
}

struct error *pulled_init(struct pulled *pulled, const struct server *server,
			  const struct selection *selection, uint32_t step_s)
{
	*pulled = (struct pulled){ 0 };
	dictionary_init(&pulled->dictionary);
	struct pulling pulling = { .pulled = pulled, .server = server, .first_s = UINT32_MAX };
	AUTO_FREE char *condition = selection_sql(selection);
	AUTO_FREE char *step = step_sql(step_s);
	AUTO_FREE char *sql = xasprintf(sums_query, server->database, condition, step);
	struct error *error = read_rows(&pulling, sql, read_sum);
	for (size_t first = 0; !error && first < hmlenu(pulling.stacks); first += IDS_PER_QUERY)
		error = fetch_stacks(&pulling, first);
	if (!error && pulling.stacks)
		fill_in_stacks(&pulling);
	hmfree(pulling.stacks);
	return error;
}

struct error *pulled_add_requests(struct pulled *pulled, const struct server *server,
				  const struct selection *selection, uint32_t step_s)
{
	bool has_table;
	TRY(find_requests_table(server, &has_table));
	if (!has_table)
		return NULL;
	struct pulling pulling = { .pulled = pulled, .server = server };
	AUTO_FREE char *condition = selection_sql(selection), *step = step_sql(step_s);
	AUTO_FREE char *coverage = xasprintf(coverage_query, server->database, condition);
	AUTO_FREE char *bars = xasprintf(bars_query, server->database, condition, step);
	/* In this order, a push in between cannot make the bars seem more complete than they are.
	 */
	return read_rows(&pulling, coverage, read_coverage) ?: read_rows(&pulling, bars, read_bar);
}

void pulled_deinit(struct pulled *pulled)
{
	map_each(host, pulled->hosts) {
		arrfree(host->sums);
		arrfree(host->bars);
	}
	hmfree(pulled->hosts);
	dictionary_deinit(&pulled->dictionary);
}
