#include "analysis/compare/addresses.h"

#include <string.h>

/* One address of one run. */
struct candidate {
	struct run *run;
	struct measurement *first; /* its measurements follow each other */
	char *form;
	bool is_matched;
};

/* "tcp 10.0.0.7:80" becomes "tcp *:80". A Unix socket has no host. */
static char *without_host(const char *address)
{
	const char *port = strrchr(address, ':');
	return strncmp(address, "tcp ", 4) == 0 && port ? xasprintf("tcp *%s", port)
							: xstrdup(address);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	return strcmp(a->form, b->form) ?: COMPARE((uintptr_t)a->run, (uintptr_t)b->run);
}

static void rename_candidate(struct candidate *candidate)
{
	for (int i = 0; i <= MEASURE_P99 - MEASURE_ANSWERED; i++)
		candidate->first[i].name = run_keep(candidate->run, candidate->form);
	candidate->is_matched = true;
}

/* Takes those that it matches out of the array. */
static void match_by(struct candidate *candidates, size_t runs, char *(*form_of)(const char *))
{
	array_each(candidate, candidates)
		candidate->form = form_of(candidate->first->name);
	array_sort(candidates, compare_candidates);
	size_t count = arrlenu(candidates), kept = 0;
	for (size_t first = 0, end; first < count; first = end) {
		bool is_repeated = false;
		for (end = first + 1;
		     end < count && strcmp(candidates[first].form, candidates[end].form) == 0;
		     end++)
			is_repeated |= candidates[end].run == candidates[end - 1].run;
		for (size_t i = first; !is_repeated && end - first == runs && i < end; i++)
			rename_candidate(&candidates[i]);
	}
	array_each(candidate, candidates) {
		free(candidate->form);
		if (!candidate->is_matched)
			candidates[kept++] = *candidate;
	}
	arrsetlen(candidates, kept);
}

/* An idle run has no say in the names. */
static void match_direction(struct comparison *comparison, bool is_call)
{
	static char *(*const forms[])(const char *) = { xstrdup, without_host, without_identities };
	AUTO_ARRAY struct candidate *candidates = NULL;
	size_t runs = 0;
	for (int side = 0; side < SIDE_COUNT; side++) {
		array_each(run, comparison->runs[side]) {
			size_t before = arrlenu(candidates);
			array_each(each, run->measurements)
				if (each->measure == MEASURE_ANSWERED && each->is_call == is_call)
					arrput(candidates,
					       ((struct candidate){ run, .first = each }));
			runs += arrlenu(candidates) > before;
		}
	}
	for (size_t i = 0; candidates && i < COUNT_OF(forms); i++)
		match_by(candidates, runs, forms[i]);
}

void match_addresses(struct comparison *comparison)
{
	match_direction(comparison, false);
	match_direction(comparison, true);
}
