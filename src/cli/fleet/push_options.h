/* What `push` and `record --push` have in common. */
#pragma once
#include "cli/fleet/server_options.h"
#include "fleet/pusher.h"

struct push_options {
	struct server_options server;
	struct origin_labels labels;
	const char *spool;
	uint64_t spool_bytes;
	uint64_t wait_ns;
	bool is_given; /* any of them */
};

/* An argp child. Its input is a struct push_options, whose labels are the caller's to free. */
extern const struct argp push_argp;

/* Contacts nobody. Borrows the options. Deinit even after a failure. */
MUST_CHECK struct error *open_pusher(struct pusher *pusher, const struct push_options *options);
/* Sends what is in the spool, for as long as the options allow. Fails if any is left, or was lost.
 */
MUST_CHECK struct error *finish_pushing(struct pusher *pusher, const struct push_options *options);
