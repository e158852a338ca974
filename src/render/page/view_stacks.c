/* The page's calls, shares and samples. */
#include <math.h>

#include "analysis/profile/rows.h"
#include "base/containers.h"
#include "render/page/view_parts.h"
#include "render/text/phrases.h"

static void add_calls(struct view *view)
{
	const struct profile *profile = view->profile;
	struct bundle_column *caller = bundle_column(view->bundle, "calls.caller", 1, true);
	struct bundle_column *name = bundle_column(view->bundle, "calls.name", 1, true);
	struct bundle_column *is_kernel = bundle_column(view->bundle, "calls.isKernel", 1, false);
	for (call_id id = 0; id < call_tree_size(&profile->tree); id++) {
		struct call call = call_tree_get(&profile->tree, id);
		AUTO_FREE char *text =
			id ? function_name(profile->dictionary, call.function) : xstrdup("");
		column_add(caller, call.caller);
		column_add(name, view_text(view, text));
		column_add(is_kernel, id && function_is_kernel(call.function));
	}
}

static void add_shares(struct view *view)
{
	enum {
		THREAD,
		STATE,
		KIND,
		CALL,
		SELF,
		OBJECT,
		OPERATION,
		SITE,
		LINE,
		NS,
		ESTIMATED,
		WAITS,
		COUNT
	};
	static const char *const names[COUNT] = {
		"shares.thread",   "shares.state",  "shares.kind",	  "shares.call",
		"shares.selfCall", "shares.object", "shares.operation",	  "shares.site",
		"shares.location", "shares.ns",	    "shares.estimatedNs", "shares.waits",
	};
	struct bundle_column *columns[COUNT];
	for (int i = 0; i < COUNT; i++)
		columns[i] =
			bundle_column(view->bundle, names[i], i == WAITS ? 0.01 : 1, i == THREAD);

	const struct profile *profile = view->profile;
	array_each(share, profile->shares) {
		const struct situation *situation = &share->situation;
		struct row row = share_row(profile, share);
		AUTO_FREE char *site = site_name(profile, &row);
		AUTO_FREE char *location = frame_location(profile->dictionary, row.site.frame);
		const double values[COUNT] = {
			[THREAD] = view->thread_indexes[situation->thread],
			[STATE] = situation->state,
			[KIND] = situation->kind,
			[CALL] = share->call,
			[SELF] = share->self_call,
			[OBJECT] = view_text(
				view, dictionary_text(profile->dictionary, situation->object)),
			[OPERATION] = view_text(
				view, dictionary_text(profile->dictionary, situation->operation)),
			[SITE] = view_text(view, site),
			[LINE] = view_text(view, location),
			[NS] = share->ns,
			[ESTIMATED] = share->estimated_ns,
			[WAITS] = share->waits,
		};
		for (int i = 0; i < COUNT; i++)
			column_add(columns[i], values[i]);
	}
}

/* Most slices begin where the one before ended, and take their whole length. */
static void add_slices(struct view *view, const struct weighted_sample *samples,
		       const struct slice *slices)
{
	struct bundle *bundle = view->bundle;
	double tick_ns = view->tick_ns, at = 0;
	struct bundle_column *owner = bundle_column(bundle, "packedSlices.sample", 1, true);
	struct bundle_column *skip = bundle_column(bundle, "packedSlices.skip", tick_ns, false);
	struct bundle_column *longer = bundle_column(bundle, "packedSlices.longer", tick_ns, false);
	struct bundle_column *extra = bundle_column(bundle, "packedSlices.extra", 1, false);
	array_each(sample, samples) {
		double seen = round((sample->end_ns - sample->start_ns) / tick_ns);
		for (size_t i = 0; i < sample->slice_count; i++) {
			const struct slice *slice = &slices[sample->first_slice + i];
			double start = round(view_time_ns(view, slice->start_ns) / tick_ns);
			double end = round(view_time_ns(view, slice->end_ns) / tick_ns);
			double extra_ns = slice->ns - (slice->end_ns - slice->start_ns);
			column_add(owner, sample - samples);
			column_add(skip, (start - at) * tick_ns);
			column_add(longer,
				   (end - start - (sample->type == SLICE_EXACT ? seen : 0)) *
					   tick_ns);
			column_add(extra,
				   fabs(extra_ns) < 2 ? 0 : slice->ns - (end - start) * tick_ns);
			at = end;
		}
	}
}

static void add_samples(struct view *view, const struct weighted_sample *samples)
{
	struct bundle *bundle = view->bundle;
	double tick_ns = view->tick_ns;
	struct bundle_column *share = bundle_column(bundle, "samples.share", 1, true);
	struct bundle_column *start = bundle_column(bundle, "samples.start", tick_ns, true);
	struct bundle_column *length = bundle_column(bundle, "samples.length", tick_ns, false);
	struct bundle_column *cut_off = bundle_column(bundle, "samples.cutOff", tick_ns, false);
	struct bundle_column *flags = bundle_column(bundle, "samples.flags", 1, false);
	struct bundle_column *waker = bundle_column(bundle, "samples.waker", 1, false);
	array_each(sample, samples) {
		double length_ns = sample->end_ns - sample->start_ns;
		column_add(share, sample->share - view->profile->shares);
		column_add(start, view_time_ns(view, sample->start_ns));
		column_add(length, length_ns);
		column_add(cut_off, fmax(sample->length_ns - length_ns, 0));

		column_add(flags, sample->type | sample->is_partial << 2);
		column_add(waker, view_waker(view, &sample->waker));
	}
}

struct error *add_view_stacks(struct view *view)
{
	AUTO_ARRAY struct weighted_sample *samples = NULL;
	AUTO_ARRAY struct slice *slices = NULL;
	TRY(list_samples(view->profile, &samples, &slices));
	bundle_set(view->bundle, "hasExactTotals",
		   json_boolean(view->profile->times.estimated_ns <= 0));
	add_calls(view);
	add_shares(view);
	add_samples(view, samples);
	add_slices(view, samples, slices);
	return NULL;
}
