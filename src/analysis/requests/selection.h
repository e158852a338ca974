/* Turns the filter's requests, by id or by length, into the threads' time that they stand for. */
#pragma once
#include "analysis/requests/traffic.h"

/* Fails if the traffic's filter has an id that no request has. */
MUST_CHECK struct error *check_request_ids(const struct traffic *traffic);

/*
 * Those that the traffic's filter names, the longest first: an stb_ds array for the caller to free.
 * Calls count as slow requests only in a program that serves none.
 */
const struct request **list_selected_requests(const struct traffic *traffic);

/* Sets the filter's intervals to the paths of those requests. Nothing if it names none. */
MUST_CHECK struct error *select_requests(struct recording *recording, struct filter *filter);
