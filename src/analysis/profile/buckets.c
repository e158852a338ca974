#include "analysis/profile/buckets.h"

#include "base/clock.h"
#include "base/containers.h"

#define BUCKET_NS (BUCKET_SECONDS * NS_PER_S)

struct bucketing {
	const struct profile *profile;
	struct bucket_entry *entries;	       /* stb_ds map */
	const struct thread_profile **threads; /* by thread_id */
};

static uint32_t bucket_of(const struct profile *profile, uint64_t time_ns)
{
	return recording_realtime_ns(profile->recording, time_ns) / BUCKET_NS * BUCKET_SECONDS;
}

struct window bucket_window(const struct profile *profile, uint32_t time_s)
{
	struct window window = profile->window;
	int64_t from_ns =
		time_s * NS_PER_S - recording_realtime_ns(profile->recording, window.from_ns);
	return (struct window){ window.from_ns + MAX(from_ns, 0),
				MIN(window.from_ns + from_ns + BUCKET_NS, window.to_ns) };
}

static void add_slice(void *context, const struct slice *slice, const struct share *share)
{
	struct bucketing *bucketing = context;
	const struct profile *profile = bucketing->profile;
	const struct situation *situation = &share->situation;
	const struct thread_profile *thread = bucketing->threads[situation->thread];
	struct bucket_key key = { bucket_of(profile, slice->start_ns),
				  thread_process(profile, situation->thread)->executable,
				  profile->dictionary->threads[situation->thread].name,
				  situation->user_stack,
				  situation->kernel_stack,
				  situation->object,
				  situation->operation,
				  situation->state,
				  situation->kind,
				  share->gap };
	for (uint64_t time_s = key.time_s; time_s <= bucket_of(profile, slice->end_ns);
	     time_s += BUCKET_SECONDS) {
		key.time_s = time_s;
		double part = slice_part_in(slice, bucket_window(profile, time_s));
		if (part <= 0)
			continue;
		if (hmgeti(bucketing->entries, key) < 0)
			hmputs(bucketing->entries, (struct bucket_entry){ .key = key });
		struct bucket_entry *entry = hmgetp(bucketing->entries, key);
		double of_thread = part * slice->ns / MAX(times_total_ns(&thread->times), 1);
		entry->ns += part * slice->ns;
		entry->estimated_ns += part * slice->estimated_ns;
		entry->waits += part * slice->waits;
		entry->switches += of_thread * thread->switches;
		entry->preemptions += of_thread * thread->preemptions;
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct bucket_entry *a = left, *b = right;
	return COMPARE(a->key.time_s, b->key.time_s) ?: memcmp(&a->key, &b->key, sizeof a->key);
}

struct error *list_buckets(const struct profile *profile, struct bucket_entry **result)
{
	*result = NULL;
	AUTO_FREE const struct thread_profile **threads =
		xcalloc(dictionary_size(profile->dictionary, TABLE_THREAD), sizeof *threads);
	array_each(thread, profile->threads)
		threads[thread->id] = thread;

	struct bucketing bucketing = { .profile = profile, .threads = threads };
	struct error *error = profile_visit(profile, add_slice, &bucketing);
	map_each(entry, bucketing.entries)
		arrput(*result, *entry);
	hmfree(bucketing.entries);
	array_sort(*result, compare_entries);
	return error;
}
