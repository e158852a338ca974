/* A path as people read it: by what the serving thread did, and with who was behind that. */
#pragma once
#include "analysis/requests/handlers.h"
#include "analysis/requests/request_paths.h"

struct holdup {
	double ns, estimated_ns;
	bool is_queued, is_parked, is_unfollowed;
	/* Each of these is set only if it holds for most of the time. */
	function_id handler;
	function_id innermost; /* of the program's functions with a name */
	string_id object;
	struct doing
		doing; /* of the serving thread; the commonest, if it is queued behind a handler */
	struct doing behind;   /* of whoever ended its wait; no thread if that was not followed */
	bool is_behind_client; /* that thread was waiting for its own client */
	struct waker cpu_holder;
};

/* Of a path by stack. An stb_ds array for the caller to free, the longest first. */
struct holdup *list_holdups(const struct request_part *path, const struct handlers *handlers);
