#include "fleet/batch.h"

#include <math.h>

#include "base/clock.h"
#include "base/containers.h"
#include "fleet/bars.h"
#include "fleet/rows.h"

#define FULL_BATCH_BYTES (8 << 20)

struct batcher {
	const struct profile *profile;
	const struct origin_labels *labels;
	uint8_t *batches[BATCH_KIND_COUNT];
	struct bars bars;
	struct {
		struct bucket_key key; /* with the day as its time */
		uint64_t value;
	} * stacks; /* stb_ds map of those in the batch */
	struct left_over {
		uint64_t key; /* a program and a thread's name */
		double switches, preemptions;
	} * left_over; /* stb_ds map: what rounding has not yet given out */
};

static void put_row(uint8_t **batch, struct row_header header, const uint8_t *row)
{
	put_bytes(batch, &header, sizeof header);
	put_varint(batch, arrlenu(row));
	put_bytes(batch, row, arrlenu(row));
}

static void put_frames(uint8_t **row, const struct dictionary *dictionary, const frame_id *frames)
{
	for (int column = 0; column < FRAME_COLUMNS; column++) {
		put_varint(row, arrlenu(frames));
		array_each(id, frames) {
			const struct frame *frame = &dictionary->frames[*id];
			const struct module *module = &dictionary->modules[frame->module];
			const string_id texts[TEXT_COLUMNS] = { frame->function, frame->file,
								module->path, module->build_id };
			if (column < TEXT_COLUMNS)
				put_string(row, dictionary_text(dictionary, texts[column]));
			else
				put_u32(row, column == COLUMN_LINE
						     ? frame->line
						     : frame->flags |
							       frame->type << FRAME_TYPE_SHIFT |
							       frame->end << FRAME_END_SHIFT);
		}
	}
}

/* The columns after its id. */
static uint8_t *encode_stack(const struct dictionary *dictionary, const struct bucket_key *key)
{
	const char *texts[] = { dictionary_text(dictionary, key->executable),
				dictionary_text(dictionary, key->thread),
				thread_state_name(key->state),
				wait_kind_name(key->kind),
				dictionary_text(dictionary, key->object),
				dictionary_text(dictionary, key->operation) };
	uint8_t *row = NULL;
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		put_string(&row, texts[i]);
	arrput(row, key->gap == GAP_LOST);
	AUTO_ARRAY frame_id *frames = dictionary_list_frames(dictionary, key->user_stack);
	AUTO_ARRAY frame_id *kernel = dictionary_list_frames(dictionary, key->kernel_stack);
	array_each(frame, kernel)
		arrput(frames, *frame);
	put_frames(&row, dictionary, frames);
	return row;
}

/* Returns its id, and sees to it that the batch has it. */
static uint64_t add_stack(struct batcher *batcher, struct bucket_key key)
{
	uint32_t day = key.time_s /= SECONDS_A_DAY;
	if (hmgeti(batcher->stacks, key) >= 0)
		return hmget(batcher->stacks, key);
	AUTO_ARRAY uint8_t *columns = encode_stack(batcher->profile->dictionary, &key), *row = NULL;
	uint64_t id = (XXH3_64bits(columns, arrlenu(columns)) & ~ID_STATE_MASK) | key.state;
	put_bytes(&row, (uint8_t[]){ day, day >> 8 }, 2);
	put_u64(&row, id);
	put_bytes(&row, columns, arrlenu(columns));
	put_row(&batcher->batches[BATCH_TIMES], (struct row_header){ id, day, true }, row);
	hmput(batcher->stacks, key, id);
	return id;
}

static uint32_t take_whole(double *left_over)
{
	double whole = fmin(fmax(round(*left_over), 0), UINT32_MAX);
	*left_over -= whole;
	return whole;
}

static struct left_over *left_over_of(struct batcher *batcher, const struct bucket_entry *entry)
{
	uint64_t thread = (uint64_t)entry->key.executable << 32 | entry->key.thread;
	if (hmgeti(batcher->left_over, thread) < 0)
		hmputs(batcher->left_over, (struct left_over){ .key = thread });
	return hmgetp(batcher->left_over, thread);
}

/* A thread's first entry has all its switches: zeros take next to no room. */
static void put_entries(struct batcher *batcher, uint8_t **row, const struct bucket_entry *entries,
			size_t count)
{
	enum {
		STACK,
		NS,
		EXACT,
		WAITS,
		SWITCHES,
		PREEMPTIONS,
		COLUMNS
	};
	uint8_t *columns[COLUMNS] = { 0 };
	for (size_t i = 0; i < count; i++) {
		left_over_of(batcher, &entries[i])->switches += entries[i].switches;
		left_over_of(batcher, &entries[i])->preemptions += entries[i].preemptions;
	}
	for (const struct bucket_entry *entry = entries; entry < entries + count; entry++) {
		put_u64(&columns[STACK], add_stack(batcher, entry->key));
		put_u64(&columns[NS], llround(entry->ns));
		put_u64(&columns[EXACT], llround(entry->ns - entry->estimated_ns));
		put_u64(&columns[WAITS], llround(1000 * entry->waits));
		put_u32(&columns[SWITCHES], take_whole(&left_over_of(batcher, entry)->switches));
		put_u32(&columns[PREEMPTIONS],
			take_whole(&left_over_of(batcher, entry)->preemptions));
	}
	put_arrays(row, columns, COLUMNS, count);
}

/* BUCKET_COLUMNS, as an stb_ds array. */
static uint8_t *begin_row(const struct batcher *batcher, uint32_t time_s)
{
	const struct profile *profile = batcher->profile;
	const struct origin_labels *labels = batcher->labels;
	const struct chunk *chunk = &profile->recording->first_chunk;
	struct window window = bucket_window(profile, time_s);
	uint8_t *row = NULL;
	put_string(&row, labels->service);
	put_u32(&row, time_s);
	const char *host = labels->host ?: dictionary_text(profile->dictionary, chunk->host);
	put_string(&row, host);
	put_u64(&row, host_id(host));
	put_u64(&row, chunk->identity ?: chunk->realtime_ns - chunk->earlier_ns);
	put_u64(&row,
		recording_realtime_ns(profile->recording, window.from_ns) - time_s * NS_PER_S);
	put_u64(&row, window.to_ns - window.from_ns);
	put_string(&row, dictionary_text(profile->dictionary, chunk->engine));
	for (int is_value = 0; is_value < 2; is_value++) {
		put_varint(&row, arrlenu(labels->labels));
		array_each(label, labels->labels)
			put_string(&row, is_value ? label->value : label->name);
	}
	return row;
}

/* A row of requests with no bars says that there were none. The last takes all that are left. */
static void add_bucket(struct batcher *batcher, const struct bucket_entry *entries, size_t count,
		       bool is_last)
{
	uint32_t time_s = entries->key.time_s;
	struct row_header header = { .day = time_s / SECONDS_A_DAY };
	AUTO_ARRAY uint8_t *times = begin_row(batcher, time_s);
	put_entries(batcher, &times, entries, count);
	put_row(&batcher->batches[BATCH_TIMES], header, times);
	if (!recording_has(batcher->profile->recording, HAS_REQUESTS))
		return;
	AUTO_ARRAY uint8_t *requests = begin_row(batcher, time_s);
	bars_take(&batcher->bars,
		  is_last ? UINT64_MAX : bucket_window(batcher->profile, time_s).to_ns, &requests);
	put_row(&batcher->batches[BATCH_REQUESTS], header, requests);
}

static bool is_full(const struct batcher *batcher)
{
	return arrlen(batcher->batches[BATCH_TIMES]) + arrlen(batcher->batches[BATCH_REQUESTS]) >=
	       FULL_BATCH_BYTES;
}

static struct error *hand_over(struct batcher *batcher, batch_taker *take, void *context)
{
	hmfree(batcher->stacks);
	for (enum batch_kind kind = 0; kind < BATCH_KIND_COUNT; kind++) {
		AUTO_ARRAY uint8_t *batch = TAKE(batcher->batches[kind]);
		if (batch)
			TRY(take(context, kind, batch, arrlenu(batch)));
	}
	return NULL;
}

static void batcher_deinit(struct batcher *batcher)
{
	for (enum batch_kind kind = 0; kind < BATCH_KIND_COUNT; kind++)
		arrfree(batcher->batches[kind]);
	hmfree(batcher->left_over);
	bars_deinit(&batcher->bars);
}

struct error *make_batches(const struct profile *profile, const struct origin_labels *labels,
			   batch_taker *take, void *context, size_t *buckets)
{
	AUTO_ARRAY struct bucket_entry *entries = NULL;
	TRY(list_buckets(profile, &entries));
	AUTO(batcher_deinit) struct batcher batcher = { .profile = profile, .labels = labels };
	TRY(bars_init(&batcher.bars, profile));
	for (size_t first = 0, end = 0, count = arrlenu(entries); first < count; first = end) {
		while (end < count && entries[end].key.time_s == entries[first].key.time_s)
			end++;
		add_bucket(&batcher, entries + first, end - first, end == count);
		++*buckets;
		if (end == count || is_full(&batcher))
			TRY(hand_over(&batcher, take, context));
	}
	return NULL;
}
