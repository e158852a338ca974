/*
 * One POST, by the curl program. Its library would bring some thirty others into each start of
 * dwell, and would freeze a TLS library into the static binary.
 */
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct http_request {
	const char *url;
	const char
		*credentials; /* or NULL. They reach curl by a descriptor, never as an argument */
	const uint8_t *gzipped_body;
	size_t size;
	unsigned timeout_s;
};

struct http_reply {
	int status;
	uint8_t *body; /* stb_ds array, for the caller to free even after a failure */
};

/* Verifies TLS, and follows no redirect. A status other than 200 is no failure here. */
MUST_CHECK struct error *http_post(const struct http_request *request, struct http_reply *reply);
