/* Each CPU's own events, from libpfm4: [PMU::]EVENT[:MASK]...[:MODIFIER=VALUE]... */
#include "capture/counters/native.h"

#include <string.h>

#include "capture/counters/catalog.h"
#include "capture/counters/refusal.h"

/* After the kernel's header, so that it does not bring its own copy. */
#include <perfmon/pfmlib_perf_event.h>

#define SEPARATORS ":."

/* Steps to the next PMU that libpfm4 knows, present or not. Start from all zeros. */
static bool next_pmu(pfm_pmu_info_t *pmu)
{
	if (pfm_initialize() != PFM_SUCCESS)
		return false;
	for (int id = pmu->pmu + 1; id < PFM_PMU_MAX; id++) {
		*pmu = (pfm_pmu_info_t){ .size = sizeof *pmu };
		if (pfm_get_pmu_info(id, pmu) == PFM_SUCCESS)
			return true;
	}
	return false;
}

static bool get_event(int index, pfm_event_info_t *event)
{
	*event = (pfm_event_info_t){ .size = sizeof *event };
	return pfm_get_event_info(index, PFM_OS_PERF_EVENT, event) == PFM_SUCCESS;
}

/* Start from all zeros. */
static bool next_event(const pfm_pmu_info_t *pmu, pfm_event_info_t *event)
{
	return get_event(event->name ? pfm_get_event_next(event->idx) : pmu->first_event, event);
}

/* An event's attributes are its unit masks and its modifiers. */
static bool get_attribute(const pfm_event_info_t *event, int n, pfm_event_attr_info_t *attribute)
{
	*attribute = (pfm_event_attr_info_t){ .size = sizeof *attribute };
	return n < event->nattrs &&
	       pfm_get_event_attr_info(event->idx, n, PFM_OS_PERF_EVENT, attribute) == PFM_SUCCESS;
}

bool cpu_is(const char *name)
{
	for (pfm_pmu_info_t pmu = { 0 }; next_pmu(&pmu);)
		if (pmu.is_present && strcmp(pmu.name, name) == 0)
			return true;
	return false;
}

static bool is_word(const char *text, size_t length, const char *word)
{
	return strncasecmp(text, word, length) == 0 && !word[length];
}

/* Where EVENT begins. */
static const char *skip_pmu(const char *name)
{
	const char *colons = strstr(name, "::");
	return colons ? colons + 2 : name;
}

static const char *find_attribute(const pfm_event_info_t *event, const char *text, size_t length)
{
	pfm_event_attr_info_t attribute;
	bool has_value = text[length] == '=';
	for (int n = 0; get_attribute(event, n, &attribute); n++)
		if (is_word(text, length, attribute.name) &&
		    !(has_value && attribute.type == PFM_ATTR_UMASK))
			return attribute.name;
	return NULL;
}

/* The name as libpfm4 spells it; or NULL if it does not fit this event. */
static char *spell(const pfm_pmu_info_t *pmu, const pfm_event_info_t *event, const char *name)
{
	const char *part = skip_pmu(name);
	bool has_pmu = part != name;
	size_t length = strcspn(part, SEPARATORS);
	if (!is_word(part, length, event->name) ||
	    (has_pmu && !is_word(name, part - name - 2, pmu->name)))
		return NULL;
	char *spelt = has_pmu ? xasprintf("%s::%s", pmu->name, event->name) : xstrdup(event->name);
	while (part[length]) {
		part += length + 1;
		length = strcspn(part, SEPARATORS);
		bool is_number = strncasecmp(part, "0x", 2) == 0;
		size_t word = is_number ? 0 : strcspn(part, SEPARATORS "=");
		const char *attribute = is_number ? "" : find_attribute(event, part, word);
		AUTO_FREE char *before = spelt;
		if (!attribute)
			return NULL;
		spelt = xasprintf("%s:%s%.*s", before, attribute, (int)(length - word),
				  part + word);
	}
	return spelt;
}

/* Searches the PMUs that this machine has, or the others. */
static char *find_spelling(const char *name, bool is_present, pfm_pmu_info_t *pmu,
			   pfm_event_info_t *event)
{
	for (*pmu = (pfm_pmu_info_t){ 0 }; next_pmu(pmu);) {
		if (pmu->is_present != is_present)
			continue;
		for (*event = (pfm_event_info_t){ 0 }; next_event(pmu, event);) {
			char *spelt = spell(pmu, event, name);
			if (spelt)
				return spelt;
		}
	}
	return NULL;
}

static struct error *explain_bad_name(const char *name, const pfm_event_info_t *event, int status)
{
	if (status != PFM_ERR_UMASK)
		return error_new("event '%s': %s", name, pfm_strerror(status));
	pfm_event_attr_info_t first;
	return error_new("%s needs a unit mask, as in %s:%s\n'dwell events %s' lists them.", name,
			 event->name, get_attribute(event, 0, &first) ? first.name : "MASK",
			 event->name);
}

static int encode(const char *name, struct perf_event_attr *attr)
{
	struct perf_event_attr full = { .size = sizeof full };
	pfm_perf_encode_arg_t request = { .attr = &full, .size = sizeof request };
	int status =
		pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
	*attr = (struct perf_event_attr){ .size = sizeof *attr,
					  .type = full.type,
					  .config = full.config,
					  .config1 = full.config1,
					  .config2 = full.config2,
					  .exclude_user = full.exclude_user,
					  .exclude_kernel = full.exclude_kernel };
	return status;
}

struct error *define_native_event(const char *name, struct definition *definition)
{
	pfm_pmu_info_t pmu;
	pfm_event_info_t event;
	if (strchr(name, ',')) /* libpfm4 would drop what follows */
		return error_new("'%s' is more than one event", name);
	definition->name = find_spelling(name, true, &pmu, &event);
	if (!definition->name) {
		definition->name = find_spelling(name, false, &pmu, &event);
		if (definition->name)
			definition->absence = xstrdup("it is an event of another CPU");
		return NULL;
	}
	if (pmu.type == PFM_PMU_TYPE_UNCORE) {
		definition->absence = xstrdup("it counts for a whole socket, not for a thread");
		return NULL;
	}
	struct defined_term term = { .factor = 1 };
	AUTO_FREE char *qualified = xasprintf("%s::%s", pmu.name, skip_pmu(definition->name));
	int status = encode(qualified, &term.event.attr);
	if (status == PFM_ERR_NOTSUPP) {
		definition->absence = xstrdup(machine_has_pmu() ? "libpfm4 cannot encode it here"
								: NO_PMU_REASON);
		return NULL;
	}
	if (status != PFM_SUCCESS)
		return explain_bad_name(definition->name, &event, status);
	if (term.event.attr.exclude_user && term.event.attr.exclude_kernel)
		return error_new("event '%s' leaves out both user and kernel mode", name);
	term.event.name = xstrdup(definition->name);
	definition->terms[definition->term_count++] = term;
	return NULL;
}

static void add_entry(char *name, const char *description, struct catalog_entry **catalog)
{
	struct catalog_entry entry = { FAMILY_NATIVE, name, NULL,
				       description ? xstrdup(description) : NULL };
	arrput(*catalog, entry);
}

/* One entry for each unit mask, or one for the event if it has none. */
static void add_masks(const pfm_event_info_t *event, struct catalog_entry **catalog)
{
	size_t before = arrlenu(*catalog);
	pfm_event_attr_info_t mask;
	for (int n = 0; get_attribute(event, n, &mask); n++)
		if (mask.type == PFM_ATTR_UMASK)
			add_entry(xasprintf("%s:%s", event->name, mask.name), mask.desc, catalog);
	if (arrlenu(*catalog) == before)
		add_entry(xstrdup(event->name), event->desc, catalog);
}

void list_native_events(struct catalog_entry **catalog)
{
	for (pfm_pmu_info_t pmu = { 0 }; next_pmu(&pmu);)
		if (pmu.is_present && pmu.type == PFM_PMU_TYPE_CORE)
			for (pfm_event_info_t event = { 0 }; next_event(&pmu, &event);)
				add_masks(&event, catalog);
}

static void add_guesses(const char *misspelt, bool is_present, struct catalog_entry **catalog)
{
	const char *name = skip_pmu(misspelt);
	size_t length = strcspn(name, SEPARATORS);
	for (pfm_pmu_info_t pmu = { 0 }; next_pmu(&pmu);) {
		if (pmu.is_present != is_present || pmu.type == PFM_PMU_TYPE_UNCORE)
			continue;
		for (pfm_event_info_t event = { 0 }; next_event(&pmu, &event);) {
			if (is_word(name, length, event.name)) {
				add_masks(&event, catalog);
				continue;
			}
			AUTO_FREE char *guess = xasprintf("%s%s", event.name, name + length);
			add_entry(spell(&pmu, &event, guess) ?: xstrdup(event.name), NULL, catalog);
		}
	}
}

void list_native_guesses(const char *misspelt, struct catalog_entry **catalog)
{
	add_guesses(misspelt, true, catalog);
	add_guesses(misspelt, false, catalog);
}
