/* The summary's findings, and which of them each share belongs to. web/findings.js reads them. */
#include <errno.h>

#include "base/containers.h"
#include "render/page/view_parts.h"
#include "render/reports/counters.h"
#include "render/reports/events.h"
#include "render/reports/findings.h"
#include "render/table/json.h"
#include "render/text/caveats.h"
#include "render/text/figures.h"
#include "render/text/phrases.h"
#include "render/text/stripped.h"

#define TABLE_WIDTH 120
#define UNBROKEN_WIDTH (1 << 20)

enum {
	GROUP,
	SITE,
	LOCATION,
	ASIDE,
	ENDING,
	COLUMNS
};

static void add_row(struct view *view, struct bundle_column **columns, size_t group,
		    const struct row *row, const struct line *line)
{
	const struct profile *profile = view->profile;
	const struct screen screen = { .width = TABLE_WIDTH, .unicode = true };
	bool is_loader = profile->sites.owners[row->site.frame] == OWNER_LOADER;
	AUTO_FREE char *site = site_name(profile, row);
	AUTO_FREE char *location =
		frame_location(profile->dictionary, is_loader ? 0 : row->site.frame);
	AUTO_FREE char *objects = describe_objects(&screen, profile, row);
	AUTO_FREE char *aside = describe_aside(profile, row, objects);
	AUTO_FREE char *anchor = describe_anchor(profile->dictionary, row->site);
	if (anchor_leads(profile->dictionary, row->site)) /* here the site is a link to itself */
		phrase_add(&aside, "%s%s", *aside ? ", " : "", anchor);
	AUTO_FREE char *ending = xasprintf("%s%s%s", line->ending ?: "",
					   line->meanwhile ? ", " : "", line->meanwhile ?: "");
	column_add(columns[GROUP], group);
	column_add(columns[SITE], view_text(view, site));
	column_add(columns[LOCATION], view_text(view, location));
	column_add(columns[ASIDE], view_text(view, aside));
	column_add(columns[ENDING], view_text(view, ending));
}

static void add_rows(struct view *view, const struct panel *panels)
{
	static const char *const names[COLUMNS] = { "findings.group", "findings.site",
						    "findings.location", "findings.aside",
						    "findings.ending" };
	struct bundle_column *columns[COLUMNS];
	for (int i = 0; i < COLUMNS; i++)
		columns[i] = bundle_column(view->bundle, names[i], 1, i == GROUP);

	const struct share *shares = view->profile->shares;
	size_t count = arrlenu(shares);
	AUTO_FREE size_t *places = xcalloc(count + 1, sizeof *places); /* from 1 */
	array_each(panel, panels) {
		for (size_t i = 0; i < arrlenu(panel->rows); i++) {
			struct line line =
				i < arrlenu(panel->lines) ? panel->lines[i] : (struct line){ 0 };
			add_row(view, columns, panel - panels, &panel->rows[i], &line);
			array_each(share, panel->rows[i].shares)
				places[*share - shares] = columns[GROUP]->count;
		}
	}
	struct bundle_column *finding = bundle_column(view->bundle, "shares.finding", 1, true);
	struct bundle_column *is_idle = bundle_column(view->bundle, "shares.isIdle", 1, false);
	for (size_t i = 0; i < count; i++) {
		column_add(finding, (double)places[i] - 1);
		column_add(is_idle, is_set_apart(view->profile, &shares[i]));
	}
}

static void add_groups(struct view *view, const struct findings *findings)
{
	json_t *groups = json_array();
	array_each(panel, findings->panels) {
		json_t *threads = json_array();
		array_each(thread, panel->group->threads)
			json_array_append_new(threads,
					      json_integer(view->thread_indexes[thread->id]));
		bool is_telling = json_array_size(groups) < findings->ranking.telling;
		json_array_append_new(groups,
				      json_pack("{so,so,sb,sb}", "name", json_text(panel->name),
						"threads", threads, "isTelling", is_telling,
						"listsProcesses", panel->listed_processes > 0));
	}
	bundle_set(view->bundle, "groups", groups);
}

static void print_limits(const struct screen *screen, const struct profile *profile,
			 const struct findings *findings)
{
	(void)findings;
	const struct recording *recording = profile->recording;
	AUTO_FREE char *incomplete = describe_incomplete(recording);
	AUTO_FREE char *filter = describe_filter(profile->filter);
	if (incomplete)
		screen_paragraph(screen, INK_PLAIN, "The recording %s.", incomplete);
	if (*filter)
		screen_paragraph(screen, INK_PLAIN, "This page holds only what matches %s.",
				 filter);
	if (filter_has_range(profile->filter))
		screen_paragraph(screen, INK_PLAIN,
				 "This page holds only %.3f s to %.3f s of a recording of %s. Its "
				 "times count from the first of those.",
				 (profile->window.from_ns - recording->start_ns) / 1e9,
				 (profile->window.to_ns - recording->start_ns) / 1e9,
				 figure_time(recording->end_ns - recording->start_ns).text);
	print_caveats(screen, profile, false);
}

static void print_remarks(const struct screen *screen, const struct profile *profile,
			  const struct findings *findings)
{
	print_cpu_holders(screen, profile, findings->telling, arrlenu(findings->telling));
	print_counts_briefly(screen, profile);
}

static void print_events(const struct screen *screen, const struct profile *profile,
			 const struct findings *findings)
{
	(void)findings;
	print_event_sites(screen, profile, MOST_EVENT_SITES);
}

/* These are in the terminal's words, with a line for each paragraph. */
static const struct prose {
	const char *key;
	int width;
	void (*print)(const struct screen *, const struct profile *, const struct findings *);
} proses[] = {
	{ "caveats", UNBROKEN_WIDTH, print_limits },
	{ "remarks", UNBROKEN_WIDTH, print_remarks },
	{ "eventSites", TABLE_WIDTH, print_events },
};

static struct error *add_prose(struct view *view, const struct findings *findings,
			       const struct prose *prose)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	AUTO_FCLOSE FILE *out = open_memstream(&text, &size);
	if (out)
		prose->print(&(struct screen){ .out = out, .width = prose->width, .unicode = true },
			     view->profile, findings);
	if (!out || fflush(out) != 0)
		return error_errno(errno, "cannot make the page");
	bundle_set(view->bundle, prose->key, json_text(text));
	return NULL;
}

struct error *add_view_findings(struct view *view)
{
	AUTO(findings_deinit) struct findings findings;
	TRY(findings_init(&findings, view->profile, FINDINGS_OF_ALL));
	add_groups(view, &findings);
	add_rows(view, findings.panels);
	for (size_t i = 0; i < COUNT_OF(proses); i++)
		TRY(add_prose(view, &findings, &proses[i]));
	return NULL;
}
