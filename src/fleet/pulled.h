/* The server's sums and stacks, in the terms of a recording. */
#pragma once
#include "fleet/selection.h"
#include "fleet/server.h"

struct pulled {
	struct dictionary dictionary; /* without processes and threads */
	struct pulled_host {
		uint64_t key; /* its host_id() */
		struct pulled_sum {
			/* With no thread. It reaches from its first bucket to its last, in the time
			 * of day. */
			struct sum sum;
			string_id program, thread;
			uint32_t stack; /* private */
		} * sums;		/* stb_ds array */
	} * hosts;			/* stb_ds map */
	double stackless_ns; /* whose stacks the server does not have. It counts as lost */
};

/* Deinit even after a failure. */
MUST_CHECK struct error *pulled_init(struct pulled *pulled, const struct server *server,
				     const struct selection *selection, uint32_t step_s);
void pulled_deinit(struct pulled *pulled);
