/* Completes the facts of a sighted wait with the file that it is for. */
#pragma once
#include "capture/polling/peers.h"
#include "capture/polling/poll_set.h"

/* Start with zeros. */
struct object_finder {
	struct peers peers;
	struct crowded_epolls crowded;
};

void object_finder_deinit(struct object_finder *finder);

/* `facts` is from observe_thread(), and `before` is what that was given. */
void find_waited_file(struct object_finder *finder, struct task *task,
		      const struct schedstat *before, struct wait_facts *facts);
