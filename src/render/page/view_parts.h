/* What the parts of the page's data share. Each part adds its keys and columns to the bundle. */
#pragma once
#include "analysis/profile/profile.h"
#include "render/page/bundle.h"

struct view {
	const struct profile *profile;
	struct bundle *bundle;
	double tick_ns;			/* what times are rounded to */
	struct thread_profile *threads; /* stb_ds array, in the page's order */
	int32_t *thread_indexes;	/* by thread_id: its place in that; or -1 */
	struct view_waker {
		struct waker key;
	} * wakers; /* stb_ds maps, in the page's order */
	struct view_text {
		char *key;
	} * texts;
};

/* These find or add, and return the place in data.wakers (-1 if unknown) or in data.texts. */
int32_t view_waker(struct view *view, const struct waker *waker);
int32_t view_text(struct view *view, const char *untrusted);
/* From the start of the profile's window. */
static inline double view_time_ns(const struct view *view, uint64_t time_ns)
{
	return (double)(int64_t)(time_ns - view->profile->window.from_ns);
}

/* Fills the bundle with all but the requests. The profile is a detailed one. */
MUST_CHECK struct error *bundle_view(struct bundle *bundle, const struct profile *profile);

MUST_CHECK struct error *add_view_stacks(struct view *view);
MUST_CHECK struct error *add_view_timeline(struct view *view);
MUST_CHECK struct error *add_view_requests(struct view *view);
MUST_CHECK struct error *add_view_findings(struct view *view);
