/* Pairs a script's messages into requests and calls, and reports them as the bpf engine would. */
#pragma once
#include "capture/engine.h"
#include "scripted/script.h"

struct scripted_exchanges {
	struct observed_request *all; /* stb_ds arrays. These are by their end */
	struct endpoint *endpoints;
	size_t sent, introduced;
	uint64_t counted_ns;
};

void exchanges_init(struct scripted_exchanges *exchanges, const struct script *script);
void exchanges_deinit(struct scripted_exchanges *exchanges);
/* At a checkpoint: those that have ended, and their bars. */
void exchanges_send(struct scripted_exchanges *exchanges, const struct capture_sink *sink,
		    uint64_t time_ns, bool is_last);
