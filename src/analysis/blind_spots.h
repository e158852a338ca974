/* Recognises programs whose real work a recording cannot show. */
#pragma once
#include "analysis/profile/profile.h"

enum blind_spot {
	BLIND_PYTHON,
	BLIND_INTERPRETER, /* of another language */
	BLIND_JAVA,
	BLIND_NODE,
	BLIND_GOROUTINES,
	BLIND_CONTAINER_CLIENT,
	BLIND_SERVICE_CLIENT,
	BLIND_COUNT,
};

/* For each that matters in this profile, a process that shows it; else 0. */
void find_blind_spots(const struct profile *profile, process_id culprits[BLIND_COUNT]);
