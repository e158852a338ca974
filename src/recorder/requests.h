/* Writes requests, calls and their histograms. */
#pragma once
#include "base/containers.h"
#include "recorder/threads.h"

struct requests {
	struct threads *threads;
	char **addresses; /* stb_ds array, by the engine's number of the endpoint */
};

void requests_deinit(struct requests *requests);

/* NULL if the engine has not told of it. */
static inline const char *requests_address(const struct requests *requests, uint32_t endpoint)
{
	return endpoint && endpoint < arrlenu(requests->addresses) ? requests->addresses[endpoint]
								   : NULL;
}

/* As in struct capture_sink. */
void requests_add_endpoint(struct requests *requests, uint32_t number,
			   const struct endpoint *endpoint);
void requests_add(struct requests *requests, const struct observed_request *observed);
void requests_add_count(struct requests *requests, const struct observed_request_count *observed);
