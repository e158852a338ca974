#include "fleet/bars.h"

#include "base/containers.h"
#include "fleet/rows.h"

struct collecting {
	struct bars *bars;
	const struct profile *profile;
};

struct summed_bar {
	struct bar_key {
		string_id address;
		uint32_t flags;
		uint64_t low_ns, width_ns;
	} key;
	uint64_t count, ns;
};

static uint64_t end_of(const struct request_count *count)
{
	return count->start_ns + count->duration_ns;
}

static void collect(void *context, const struct event *event)
{
	const struct collecting *collecting = context;
	const struct profile *profile = collecting->profile;
	if (event->type != EVENT_REQUEST_COUNT)
		return;
	uint64_t end_ns = MIN(end_of(&event->request_count), profile->recording->end_ns);
	if (end_ns > profile->window.from_ns && end_ns <= profile->window.to_ns)
		arrput(collecting->bars->counts, event->request_count);
}

static int compare_ends(const void *left, const void *right)
{
	return COMPARE(end_of(left), end_of(right));
}

struct error *bars_init(struct bars *bars, const struct profile *profile)
{
	*bars = (struct bars){ .dictionary = profile->dictionary };
	if (recording_has(profile->recording, HAS_REQUESTS))
		TRY(recording_skim(profile->recording, collect,
				   &(struct collecting){ bars, profile }));
	array_sort(bars->counts, compare_ends);
	return NULL;
}

void bars_deinit(struct bars *bars)
{
	arrfree(bars->counts);
}

static void put_columns(const struct dictionary *dictionary, const struct summed_bar *sums,
			size_t count, uint8_t **row)
{
	enum {
		ADDRESS,
		FLAGS,
		LOW,
		WIDTH,
		COUNT,
		NS,
		COLUMNS
	};
	uint8_t *columns[COLUMNS] = { 0 };
	for (size_t i = 0; i < count; i++) {
		put_string(&columns[ADDRESS], dictionary_text(dictionary, sums[i].key.address));
		put_u32(&columns[FLAGS], sums[i].key.flags);
		put_u64(&columns[LOW], sums[i].key.low_ns);
		put_u64(&columns[WIDTH], sums[i].key.width_ns);
		put_u64(&columns[COUNT], sums[i].count);
		put_u64(&columns[NS], sums[i].ns);
	}
	put_arrays(row, columns, COLUMNS, count);
}

void bars_take(struct bars *bars, uint64_t until_ns, uint8_t **row)
{
	struct summed_bar *sums = NULL;
	for (; bars->taken < arrlenu(bars->counts); bars->taken++) {
		const struct request_count *count = &bars->counts[bars->taken];
		if (end_of(count) > until_ns)
			break;
		struct bar_key key = { count->address, count->flags, count->low_ns,
				       count->width_ns };
		if (hmgeti(sums, key) < 0)
			hmputs(sums, (struct summed_bar){ .key = key });
		struct summed_bar *sum = hmgetp(sums, key);
		sum->count += count->count;
		sum->ns += count->ns;
	}
	put_columns(bars->dictionary, sums, hmlenu(sums), row);
	hmfree(sums);
}
