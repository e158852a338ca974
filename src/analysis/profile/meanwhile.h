/* What a waker was doing while others waited for it. */
#pragma once
#include "analysis/profile/rows.h"

struct meanwhile {
	/* The question: a row with its shares, and the name of the threads that woke it. */
	const struct row *row;
	string_id waker_name;

	/* The answer: what they did for most of those waits, if any one thing. */
	bool is_known;
	enum thread_state state;
	enum wait_kind kind;
	string_id function; /* 0 if no one function had most of the time */
};

/* Answers an stb_ds array of questions. Unless it is empty, this goes through the slices twice. */
MUST_CHECK struct error *find_meanwhile(const struct profile *profile, struct meanwhile *questions);
