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
			uint32_t stack;	    /* private */
		} * sums;		    /* stb_ds array */
		struct request_count *bars; /* stb_ds array, in the time of day */
		uint64_t with_requests_ns;  /* how much of its time the server has them for */
	} * hosts;			    /* stb_ds map */
	double stackless_ns; /* whose stacks the server does not have. It counts as lost */
};

/* Deinit even after a failure. */
MUST_CHECK struct error *pulled_init(struct pulled *pulled, const struct server *server,
				     const struct selection *selection, uint32_t step_s);
/* Adds the bars of the hosts that it has. */
MUST_CHECK struct error *pulled_add_requests(struct pulled *pulled, const struct server *server,
					     const struct selection *selection, uint32_t step_s);
void pulled_deinit(struct pulled *pulled);
