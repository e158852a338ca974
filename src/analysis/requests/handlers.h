/* Tells kinds of request apart by the function that their stacks branch into. */
#pragma once
#include "analysis/requests/tracer.h"

/* Of the requests in which it was seen. Any that had no sample in a handler may be its too. */
struct handler {
	function_id key;
	double count; /* by their weights */
	double least_count, most_count;
	double ns, median_ns, longest_ns;
};

struct handlers {
	const struct profile *profile;
	struct handler *list;  /* stb_ds array, the most time first */
	double unknown_count;  /* of requests */
	function_id *of_calls; /* by call_id: the handler that a call is, or lies under; or 0 */
	struct handled {
		const struct request *key;
		function_id value;
	} * of_requests; /* stb_ds map */
};

void handlers_init(struct handlers *handlers, struct tracer *tracer, const struct service *service);
/* Accepts all zeros. */
void handlers_deinit(struct handlers *handlers);

/* These return 0 if the stacks do not tell. */
function_id handler_of_request(struct handlers *handlers, const struct request *request);
function_id handler_of_stack(const struct handlers *handlers, stack_id stack);
