/* Which single requests and calls an export has. */
#pragma once
#include "analysis/requests/selection.h"
#include "base/containers.h"

/*
 * By index, for the caller to free. A filter that names requests leaves out all but those and their
 * calls.
 */
static inline bool *find_left_out_requests(const struct traffic *traffic)
{
	const struct filter *filter = traffic->profile->filter;
	const struct request *all = traffic->requests;
	bool *is_left_out = xcalloc(arrlenu(all) + 1, sizeof(bool));
	if (!filter_names_requests(filter))
		return is_left_out;
	AUTO_FREE bool *is_named = xcalloc(arrlenu(all) + 1, sizeof(bool));
	AUTO_ARRAY const struct request **named = list_selected_requests(traffic);
	array_each(request, named)
		is_named[*request - all] = true;
	for (size_t i = 0; i < arrlenu(all); i++)
		is_left_out[i] = !is_named[i] && !(all[i].parent && is_named[all[i].parent - 1]);
	return is_left_out;
}
