/* One thread's part of what place_shares() gives. */
#pragma once
#include "analysis/pieces.h"

struct thread_pieces {
	const struct piece *first, *end;
};

struct thread_pieces find_thread_pieces(const struct piece *pieces, thread_id thread);
