/* The page's calls, shares and pieces. */
#include <math.h>

#include "analysis/loose.h"
#include "analysis/pieces.h"
#include "analysis/rows.h"
#include "base/containers.h"
#include "render/page/view_parts.h"
#include "render/text/phrases.h"

/* Returns the call for time without a sample, which it adds if the profile has none. */
static call_id add_calls(struct view *view)
{
	const struct profile *profile = view->profile;
	struct bundle_column *caller = bundle_column(view->bundle, "calls.caller", 1, true);
	struct bundle_column *name = bundle_column(view->bundle, "calls.name", 1, true);
	struct bundle_column *is_kernel = bundle_column(view->bundle, "calls.isKernel", 1, false);
	call_id count = call_tree_size(&profile->tree), unsampled = 0;
	for (call_id id = 0; id < count || !unsampled; id++) {
		struct call call = id < count ? call_tree_get(&profile->tree, id)
					      : (struct call){ .function = GAP_UNSAMPLED };
		if (id && call.function == GAP_UNSAMPLED)
			unsampled = id;
		AUTO_FREE char *text =
			id ? function_name(profile->dictionary, call.function) : xstrdup("");
		column_add(caller, call.caller);
		column_add(name, view_text(view, text));
		column_add(is_kernel, id && function_is_kernel(call.function));
	}
	return unsampled;
}

static void add_shares(struct view *view, call_id unsampled)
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
		const struct origin *origin = &share->origin;
		struct row row = share_row(profile, share);
		AUTO_FREE char *site = site_name(profile, &row);
		AUTO_FREE char *location = frame_location(profile->dictionary, row.site.frame);
		const double values[COUNT] = {
			[THREAD] = view->thread_indexes[origin->thread],
			[STATE] = origin->state,
			[KIND] = origin->kind,
			[CALL] = share->call,
			[SELF] = share->self_call,
			[OBJECT] = view_text(view,
					     dictionary_text(profile->dictionary, origin->object)),
			[OPERATION] = view_text(
				view, dictionary_text(profile->dictionary, origin->operation)),
			[SITE] = view_text(view, site),
			[LINE] = view_text(view, location),
			[NS] = share->ns,
			[ESTIMATED] = share->estimated_ns,
			[WAITS] = share->waits,
		};
		for (int i = 0; i < COUNT; i++)
			column_add(columns[i], values[i]);
	}

	bundle_set(view->bundle, "firstSpare", json_integer(arrlen(profile->shares)));
	double spare[COUNT] = {
		[CALL] = unsampled, [SELF] = unsampled, [SITE] = view_unsampled_text(view)
	};
	for (ptrdiff_t thread = 0; thread < arrlen(view->threads); thread++) {
		for (int state = 0; state < STATE_COUNT; state++) {
			spare[THREAD] = thread;
			spare[STATE] = state;
			for (int i = 0; i < COUNT; i++)
				column_add(columns[i], spare[i]);
		}
	}
}

static struct error *add_loose_spans(struct view *view)
{
	static const char *const names[STATE_COUNT] = { "loose.running", "loose.runnable",
							"loose.blocked" };
	const struct profile *profile = view->profile;
	struct bundle *bundle = view->bundle;
	bool has_all_time =
		filter_takes_all_states(profile->filter) && !profile->recording->has_sums;
	bundle_set(bundle, "hasAllTime", json_boolean(has_all_time));
	bundle_set(bundle, "hasExactTotals", json_boolean(profile->times.estimated_ns <= 0));
	AUTO_ARRAY struct loose_span *spans = NULL;
	if (has_all_time)
		TRY(find_loose_spans(profile, &spans));

	struct bundle_column *thread = bundle_column(bundle, "loose.thread", 1, true);
	struct bundle_column *start = bundle_column(bundle, "loose.start", view->tick_ns, true);
	struct bundle_column *length = bundle_column(bundle, "loose.length", view->tick_ns, true);
	struct bundle_column *states[STATE_COUNT];
	for (int state = 0; state < STATE_COUNT; state++)
		states[state] = bundle_column(bundle, names[state], view->tick_ns / 10, false);
	array_each(span, spans) {
		if (view->thread_indexes[span->thread] < 0)
			continue;
		column_add(thread, view->thread_indexes[span->thread]);
		column_add(start, view_time_ns(view, span->start_ns));
		column_add(length, span->end_ns - span->start_ns);
		for (int state = 0; state < STATE_COUNT; state++)
			column_add(states[state], span->state_ns[state]);
	}
	return NULL;
}

static void add_pieces(struct view *view, const struct piece *pieces)
{
	struct bundle *bundle = view->bundle;
	double tick_ns = view->tick_ns;
	struct bundle_column *share = bundle_column(bundle, "pieces.share", 1, true);
	struct bundle_column *start = bundle_column(bundle, "pieces.start", tick_ns, true);
	struct bundle_column *length = bundle_column(bundle, "pieces.length", tick_ns, false);
	struct bundle_column *cut_off = bundle_column(bundle, "pieces.cutOff", tick_ns, false);
	struct bundle_column *extra = bundle_column(bundle, "pieces.extra", tick_ns, false);
	struct bundle_column *flags = bundle_column(bundle, "pieces.flags", 1, false);
	struct bundle_column *waker = bundle_column(bundle, "pieces.waker", 1, false);
	array_each(piece, pieces) {
		double length_ns = piece->end_ns - piece->start_ns;
		column_add(share, piece->share - view->profile->shares);
		column_add(start, view_time_ns(view, piece->start_ns));
		column_add(length, length_ns);
		column_add(cut_off, fmax(piece->length_ns - length_ns, 0));
		column_add(extra, piece->ns - length_ns);
		column_add(flags, piece->type | piece->is_partial << 2);
		column_add(waker, view_waker(view, &piece->waker));
	}
}

struct error *add_view_stacks(struct view *view)
{
	AUTO_ARRAY struct piece *pieces = NULL;
	TRY(place_shares(view->profile, &pieces));
	add_shares(view, add_calls(view));
	add_pieces(view, pieces);
	return add_loose_spans(view);
}
