#include "fleet/batch.h"

#include <math.h>

#include "base/clock.h"
#include "base/containers.h"
#include "fleet/rows.h"

#define FULL_BATCH_BYTES (8 << 20)

struct batcher {
	const struct profile *profile;
	const struct origin_labels *labels;
	uint8_t *batch;
	struct {
		struct bucket_key key; /* with the day as its time */
		uint64_t value;
	} * stacks; /* stb_ds map of those in the batch */
	struct left_over {
		uint64_t key; /* a program and a thread's name */
		double switches, preemptions;
	} * left_over; /* stb_ds map: what rounding has not yet given out */
};

static void put_row(struct batcher *batcher, struct row_header header, const uint8_t *row)
{
	put_bytes(&batcher->batch, &header, sizeof header);
	put_varint(&batcher->batch, arrlenu(row));
	put_bytes(&batcher->batch, row, arrlenu(row));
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
	put_row(batcher, (struct row_header){ id, day, true }, row);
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
	for (int i = 0; i < COLUMNS; i++) {
		put_varint(row, count);
		put_bytes(row, columns[i], arrlenu(columns[i]));
		arrfree(columns[i]);
	}
}

static void add_bucket(struct batcher *batcher, const struct bucket_entry *entries, size_t count)
{
	const struct profile *profile = batcher->profile;
	const struct origin_labels *labels = batcher->labels;
	const struct chunk *chunk = &profile->recording->first_chunk;
	uint32_t time_s = entries->key.time_s;
	struct window window = bucket_window(profile, time_s);
	AUTO_ARRAY uint8_t *row = NULL;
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
	put_entries(batcher, &row, entries, count);
	put_row(batcher, (struct row_header){ .day = time_s / SECONDS_A_DAY }, row);
}

struct error *make_batches(const struct profile *profile, const struct origin_labels *labels,
			   batch_taker *take, void *context, size_t *buckets)
{
	AUTO_ARRAY struct bucket_entry *entries = NULL;
	struct error *error = list_buckets(profile, &entries);
	struct batcher batcher = { .profile = profile, .labels = labels };
	for (size_t first = 0, end = 0, count = arrlenu(entries); !error && first < count;
	     first = end) {
		while (end < count && entries[end].key.time_s == entries[first].key.time_s)
			end++;
		add_bucket(&batcher, entries + first, end - first);
		++*buckets;
		if (end < count && arrlen(batcher.batch) < FULL_BATCH_BYTES)
			continue;
		error = take(context, batcher.batch, arrlenu(batcher.batch));
		array_clear(batcher.batch);
		hmfree(batcher.stacks);
	}
	arrfree(batcher.batch);
	hmfree(batcher.left_over);
	return error;
}
