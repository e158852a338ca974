#include "render/perfsuite.h"

#include <errno.h>
#include <math.h>
#include <mxml.h>
#include <string.h>

#include "analysis/profile/processes.h"
#include "base/containers.h"
#include "base/text.h"
#include "render/reports/counters.h"
#include "render/text/caveats.h"
#include "render/text/figures.h"

#define FORMAT_VERSION "1.0"

/* XML has no way to write most control characters, nor bytes that are not UTF-8. */
static void add_text(mxml_node_t *element, const char *untrusted)
{
	AUTO_FREE char *text = text_printable(untrusted);
	mxmlNewOpaque(element, text);
}

static mxml_node_t *add_element(mxml_node_t *parent, const char *name, const char *untrusted)
{
	mxml_node_t *element = mxmlNewElement(parent, name);
	add_text(element, untrusted);
	return element;
}

static mxml_node_t *add_versioned(mxml_node_t *parent, const char *name)
{
	mxml_node_t *element = mxmlNewElement(parent, name);
	mxmlElementSetAttr(element, "version", FORMAT_VERSION);
	mxmlElementSetAttr(element, "generator", "dwell " DWELL_VERSION);
	return element;
}

static const char *yes_or_no(bool truth)
{
	return truth ? "yes" : "no";
}

/* The format has one domain for all events. The annotation names those with a narrower one. */
static enum count_domain common_domain(const struct recording *recording)
{
	unsigned domains = 0;
	array_each(counter, recording->counters)
		domains |= counter->unavailable ? 0 : 1U << counter->domain;
	if (domains == 1U << DOMAIN_USER)
		return DOMAIN_USER;
	return domains == 1U << DOMAIN_KERNEL ? DOMAIN_KERNEL : DOMAIN_ALL;
}

static void add_events(mxml_node_t *report, const struct counts *counts, struct count_scope scope)
{
	mxml_node_t *data = mxmlNewElement(report, "hwpceventdata");
	bool is_multiplexed = false;
	for (counter_id id = 0; id < counts->counters; id++) {
		struct amount amount = counts_get(counts, scope, id);
		if (!amount_is_known(amount))
			continue;
		uint32_t flags = counts->recording->counters[id].flags;
		AUTO_FREE char *name = text_printable(counter_name(counts->recording, id));
		/* Adding 0 turns -0 into 0. */
		mxml_node_t *event = add_element(data, "hwpcevent",
						 figure_of("%.0f", round(amount.value) + 0.0).text);
		mxmlElementSetAttr(event, "type", flags & COUNTER_PRESET ? "preset" : "native");
		mxmlElementSetAttr(event, "name", name);
		mxmlElementSetAttr(event, "derived", yes_or_no(flags & COUNTER_DERIVED));
		is_multiplexed |= amount.marks & AMOUNT_SCALED;
	}
	mxmlElementSetAttr(data, "class", "PAPI");
	mxmlElementSetAttr(data, "domain", count_domain_name(common_domain(counts->recording)));
	mxmlElementSetAttr(data, "multiplexed", yes_or_no(is_multiplexed));
}

/* All that the format has no place for. */
static void add_annotation(mxml_node_t *report, const struct profile *profile,
			   const struct process_row *row)
{
	AUTO_FREE char *time = xasprintf("CPU time: %.6f s, not split into user and system time.",
					 row->times.state_ns[STATE_RUNNING] / 1e9);
	mxml_node_t *annotation = add_element(report, "annotation", time);
	AUTO_ARRAY char **notes = list_counter_notes(profile_counts(profile),
						     (struct count_scope){ .process = row->id });
	AUTO_FREE char *incomplete = describe_incomplete(profile->recording);
	if (!profile->recording->counters)
		arrput(notes, xstrdup("No events were counted."));
	if (profile->filter->threads)
		arrput(notes, xstrdup("Only the threads that a filter selects are included."));
	if (incomplete)
		arrput(notes, xasprintf("The recording %s.", incomplete));
	array_each(note, notes) {
		add_text(annotation, " ");
		add_text(annotation, *note);
		free(*note);
	}
}

/* Elements that the format requires, and a recording lacks, stay empty. */
static void add_report(mxml_node_t *root, const struct profile *profile,
		       const struct process_row *row)
{
	const struct dictionary *dictionary = profile->dictionary;
	const struct process *process = &dictionary->processes[row->id];
	mxml_node_t *report = add_versioned(root, "hwpcreport");
	mxmlElementSetAttr(report, "mode", "count");
	add_element(
		report, "date",
		figure_timestamp(recording_realtime_ns(profile->recording, row->first_ns)).text);
	add_element(
		report, "hostname",
		dictionary_text(dictionary, process->host ?: profile->recording->first_chunk.host));
	mxmlNewElement(report, "domainname");
	add_element(report, "pid", process->pid ? figure_of("%u", process->pid).text : "");
	AUTO_FREE char *command = join_words(dictionary, process->argv);
	if (*command)
		add_element(report, "command", command);
	add_annotation(report, profile, row);
	struct figure seconds = figure_of("%.6f", (row->last_ns - row->first_ns) / 1e9);
	mxmlElementSetAttr(add_element(report, "wallclock", seconds.text), "units", "seconds");
	mxml_node_t *cputime = mxmlNewElement(report, "cputime");
	mxmlElementSetAttr(cputime, "units", "seconds");
	mxmlNewElement(cputime, "usertime");
	mxmlNewElement(cputime, "systemtime");
	add_events(report, profile_counts(profile), (struct count_scope){ .process = row->id });
}

/* Each element starts a line. */
static const char *lay_out(mxml_node_t *element, int place)
{
	static const char *const indents[] = { "", "", "  ", "    ", "      " };
	size_t depth = 0;
	for (mxml_node_t *at = mxmlGetParent(element); at; at = mxmlGetParent(at))
		depth++;
	bool has_text = mxmlGetType(mxmlGetFirstChild(element)) == MXML_OPAQUE;
	if (place == MXML_WS_BEFORE_OPEN || (place == MXML_WS_BEFORE_CLOSE && !has_text))
		return indents[MIN(depth, COUNT_OF(indents) - 1)];
	return place == MXML_WS_AFTER_CLOSE || !has_text ? "\n" : NULL;
}

struct error *check_perfsuite(const struct profile *profile)
{
	if (filter_takes_all_states(profile->filter))
		return NULL;
	return error_new("counts cannot be split by state, wait or function\n"
			 "Filter this format only by thread, process and time.");
}

struct error *render_perfsuite(FILE *out, const struct profile *profile)
{
	TRY(check_perfsuite(profile));
	mxml_node_t *document = mxmlNewXML("1.0");
	mxml_node_t *root = add_versioned(document, "multihwpcreport");
	AUTO_ARRAY struct process_row *rows = profile_processes(profile);
	array_each(row, rows)
		add_report(root, profile, row);
	mxmlSetWrapMargin(0);
	int errnum = mxmlSaveFile(document, out, lay_out) < 0 ? (errno ?: EIO) : 0;
	mxmlDelete(document);
	return errnum ? error_errno(errnum, "cannot write the XML") : NULL;
}
