#include "render/page/view_causes.h"

#include <string.h>

#include "render/reports/requests_parts.h"
#include "render/table/json.h"
#include "render/text/phrases.h"

/* A cause reads as its activity, its words and its function. */
struct wording {
	const char *activity, *words, *function, *location;
};

void causes_init(struct causes *causes, struct view *view)
{
	*causes = (struct causes){ .list = json_array() };
	sh_new_arena(causes->places);
	bundle_set(view->bundle, "causes", causes->list);
}

void causes_deinit(struct causes *causes)
{
	shfree(causes->places);
}

static int32_t find_place(struct causes *causes, struct wording wording)
{
	const char *function = wording.function ?: "";
	AUTO_FREE char *key = xasprintf("%s\n%s\n%s", wording.activity, wording.words, function);
	if (shgeti(causes->places, key) < 0) {
		shputs(causes->places, (typeof(*causes->places)){ key });
		json_array_append_new(causes->list,
				      json_pack("{ss,so,so,so}", "activity", wording.activity,
						"words", json_text(wording.words), "site",
						json_text(function), "location",
						json_text(wording.location ?: "")));
	}
	return shgeti(causes->places, key);
}

static void add_note(char **notes, const char *lead, const char *text)
{
	if (*text)
		phrase_add(notes, "%s%s%s", **notes ? "; " : "", lead, text);
}

static struct cause find_function(struct causes *causes, struct view *view,
				  const struct holdup *holdup)
{
	const struct profile *profile = view->profile;
	const struct doing *doing = &holdup->doing;
	struct row row = { .situation = { .state = doing->state, .kind = doing->kind },
			   .gap = doing->gap,
			   .site = sites_find(&profile->sites, doing->stack, doing->state) };
	AUTO_FREE char *site = site_name(profile, &row), *notes = xstrdup("");
	AUTO_FREE char *handler = holdup->handler
					  ? function_name(profile->dictionary, holdup->handler)
					  : xstrdup(site);
	AUTO_FREE char *location = frame_location(profile->dictionary, row.site.frame);
	AUTO_FREE char *anchor = describe_anchor(profile->dictionary, row.site);
	struct wording wording = { activity_name(&row.situation), "", site, location };
	if (holdup->is_queued) {
		if (doing->state != STATE_RUNNABLE)
			phrase_add(&notes, "%s in %s", wording.activity, site);
		wording = (struct wording){ "queued", "behind ", .function = handler };
	} else if (strcmp(handler, site) != 0) {
		add_note(&notes, "under ", handler);
	} else {
		add_note(&notes, "", anchor);
	}
	add_note(&notes, "", dictionary_text(profile->dictionary, holdup->object));
	AUTO_FREE char *label = NULL;
	AUTO_FREE char *blocker = describe_blocker(profile, holdup, &label);
	if (blocker && *blocker) {
		add_note(&notes, "", label);
		phrase_add(&notes, " %s", blocker);
	}
	return (struct cause){ find_place(causes, wording), view_text(view, notes) };
}

struct cause causes_find(struct causes *causes, struct view *view, const struct holdup *holdup)
{
	AUTO_FREE char *awaiting = xasprintf(
		"awaiting %s", dictionary_text(view->profile->dictionary, holdup->object));
	bool wants_cpu = holdup->doing.state == STATE_RUNNABLE;
	struct wording wording;
	if (holdup->is_queued && (holdup->is_parked || (wants_cpu && !holdup->handler)))
		wording = (struct wording){ "queued", .words = holdup->is_parked ? "before any read"
										 : "for a CPU" };
	else if (holdup->is_parked && holdup->object)
		wording = (struct wording){ "network", .words = awaiting };
	else if (holdup->is_parked)
		wording = (struct wording){ "parked", .words = "no thread is on it" };
	else if (wants_cpu && !holdup->is_queued)
		wording = (struct wording){ "runnable", .words = "waiting for a CPU" };
	else
		return find_function(causes, view, holdup);
	return (struct cause){ .place = find_place(causes, wording) };
}
