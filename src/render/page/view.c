#include "render/page/view.h"

#include "analysis/profile/processes.h"
#include "analysis/profile/waits.h"
#include "base/clock.h"
#include "base/containers.h"
#include "render/page/document.h"
#include "render/page/view_parts.h"
#include "render/table/json.h"

/* Past this size of the recording, the page gives up digits to stay small. */
#define FINE_BYTES (2 << 20)

int32_t view_waker(struct view *view, const struct waker *waker)
{
	if (waker->type && hmgeti(view->wakers, *waker) < 0)
		hmputs(view->wakers, (struct view_waker){ *waker });
	return waker->type ? hmgeti(view->wakers, *waker) : -1;
}

int32_t view_text(struct view *view, const char *untrusted)
{
	if (shgeti(view->texts, untrusted) < 0)
		shputs(view->texts, (struct view_text){ (char *)untrusted });
	return shgeti(view->texts, untrusted);
}

static int compare_threads(const void *left, const void *right, void *context)
{
	const struct dictionary *dictionary = context;
	const struct thread *a = &dictionary->threads[((const struct thread_profile *)left)->id];
	const struct thread *b = &dictionary->threads[((const struct thread_profile *)right)->id];
	const struct process *of_a = &dictionary->processes[a->process];
	const struct process *of_b = &dictionary->processes[b->process];
	int order = COMPARE(of_a->member, of_b->member) ?: COMPARE(of_a->start_ns, of_b->start_ns);
	order = order ?: COMPARE(a->process, b->process);
	return order ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->tid, b->tid);
}

static json_t *thread_object(const struct view *view, const struct thread_profile *thread,
			     size_t process)
{
	const double *state_ns = thread->times.state_ns;
	return json_pack("{so,sI,sI,sf,sf,s[fff],sf,sb}", "name",
			 json_text(thread_name(view->profile, thread->id)), "tid",
			 (json_int_t)view->profile->dictionary->threads[thread->id].tid, "process",
			 (json_int_t)process, "start", view_time_ns(view, thread->first_ns), "end",
			 view_time_ns(view, thread->last_ns), "stateNs", state_ns[0], state_ns[1],
			 state_ns[2], "switches", thread->switches, "isIdle", thread->is_idle);
}

static json_t *process_object(const struct profile *profile, process_id id)
{
	const struct process *process = &profile->dictionary->processes[id];
	AUTO_FREE char *label = process_label(profile->dictionary, id);
	return json_pack("{sI,so,so}", "pid", (json_int_t)process->pid, "label", json_text(label),
			 "host", json_text(process_host(profile, process)));
}

static void add_threads(struct view *view)
{
	const struct dictionary *dictionary = view->profile->dictionary;
	array_each(thread, view->profile->threads)
		arrput(view->threads, *thread);
	if (view->threads)
		qsort_r(view->threads, arrlenu(view->threads), sizeof *view->threads,
			compare_threads, (void *)dictionary);

	json_t *threads = json_array(), *processes = json_array();
	process_id last = 0;
	array_each(thread, view->threads) {
		process_id id = dictionary->threads[thread->id].process;
		if (id != last || thread == view->threads) {
			json_array_append_new(processes, process_object(view->profile, id));
		}
		last = id;
		view->thread_indexes[thread->id] = thread - view->threads;
		json_array_append_new(threads,
				      thread_object(view, thread, json_array_size(processes) - 1));
	}
	bundle_set(view->bundle, "threads", threads);
	bundle_set(view->bundle, "processes", processes);
}

static void add_wakers(struct view *view)
{
	const struct profile *profile = view->profile;
	struct bundle_column *type = bundle_column(view->bundle, "wakers.type", 1, false);
	struct bundle_column *thread = bundle_column(view->bundle, "wakers.thread", 1, true);
	struct bundle_column *name = bundle_column(view->bundle, "wakers.name", 1, false);
	struct bundle_column *pid = bundle_column(view->bundle, "wakers.pid", 1, true);
	struct bundle_column *call = bundle_column(view->bundle, "wakers.call", 1, false);
	map_each(entry, view->wakers) {
		const struct waker *waker = &entry->key;
		column_add(type, waker->type);
		column_add(thread, view->thread_indexes[waker->thread]);
		column_add(name, view_text(view, dictionary_text(
							 profile->dictionary,
							 waker_name(profile->dictionary, waker))));
		column_add(pid, waker->thread ? thread_process(profile, waker->thread)->pid
					      : waker->pid);
		column_add(call, profile->tree.of_stacks[waker->stack]);
	}
}

static void add_facts(struct view *view)
{
	const struct profile *profile = view->profile;
	const struct chunk *chunk = &profile->recording->first_chunk;
	AUTO_FREE char *title = join_words(profile->dictionary, chunk->title);
	struct bundle *bundle = view->bundle;
	bundle_set(bundle, "title", json_text(title));
	bundle_set(bundle, "host", json_text(dictionary_text(profile->dictionary, chunk->host)));
	bundle_set(bundle, "engine",
		   json_text(dictionary_text(profile->dictionary, chunk->engine)));
	uint64_t realtime_ns = recording_realtime_ns(profile->recording, profile->window.from_ns);
	bundle_set(bundle, "startMs", json_integer(realtime_ns / NS_PER_MS));
	bundle_set(bundle, "offsetNs",
		   json_real(profile->window.from_ns - profile->recording->start_ns));
	bundle_set(bundle, "durationNs", json_real(profile_duration_ns(profile)));
	bundle_set(bundle, "lengthsAreMeasured", json_boolean(lengths_are_measured(profile)));
	bundle_set(bundle, "hasSums",
		   json_boolean(!recording_has(profile->recording, HAS_SAMPLES)));
	json_t *kinds = json_array();
	for (int kind = 0; kind < KIND_COUNT; kind++)
		json_array_append_new(kinds, json_string(wait_kind_name(kind)));
	bundle_set(bundle, "kinds", kinds);
}

static struct error *add_parts(struct view *view, bool with_requests)
{
	view_text(view, "");
	add_facts(view);
	add_threads(view);
	TRY(add_view_stacks(view));
	TRY(add_view_timeline(view));
	TRY(add_view_findings(view));
	if (with_requests)
		TRY(add_view_requests(view));
	add_wakers(view);
	json_t *texts = json_array();
	for (ptrdiff_t i = 0; i < shlen(view->texts); i++)
		json_array_append_new(texts, json_text(view->texts[i].key));
	bundle_set(view->bundle, "texts", texts);
	return NULL;
}

static struct error *fill_bundle(struct bundle *bundle, const struct profile *profile,
				 bool with_requests)
{
	size_t threads = dictionary_size(profile->dictionary, TABLE_THREAD);
	AUTO_FREE int32_t *indexes =
		memset(xcalloc(threads, sizeof *indexes), -1, threads * sizeof *indexes);
	struct view view = { .profile = profile,
			     .bundle = bundle,
			     .tick_ns = profile->recording->file_bytes > FINE_BYTES ? 1000 : 10,
			     .thread_indexes = indexes };
	sh_new_arena(view.texts);
	struct error *error = add_parts(&view, with_requests);
	arrfree(view.threads);
	hmfree(view.wakers);
	shfree(view.texts);
	return error;
}

struct error *bundle_view(struct bundle *bundle, const struct profile *profile)
{
	return fill_bundle(bundle, profile, false);
}

struct error *render_view(FILE *out, const struct profile *profile)
{
	AUTO(bundle_deinit) struct bundle bundle;
	bundle_init(&bundle);
	TRY(fill_bundle(&bundle, profile, true));
	render_document(out, "view.js", &bundle);
	return NULL;
}
