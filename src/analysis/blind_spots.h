/* Recognises programs whose real work a recording cannot show, and their runtimes. */
#pragma once
#include "analysis/profile/profile.h"

enum blind_spot {
	BLIND_INTERPRETER, /* Python's is read, or else the recorder leaves a note */
	BLIND_JAVA,
	BLIND_NODE,
	BLIND_CONTAINER_CLIENT,
	BLIND_SERVICE_CLIENT,
	BLIND_COUNT,
};

/* For each that matters in this profile, a process that shows it; else 0. */
void find_blind_spots(const struct profile *profile, process_id culprits[BLIND_COUNT]);

enum runtime {
	RUNTIME_NATIVE,
	RUNTIME_PYTHON,
	RUNTIME_JVM,
	RUNTIME_NODE,
	RUNTIME_GO,
	RUNTIME_COUNT,
};

/* Where most of the time lies that lacks a whole stack for one reason. */
struct shortfall {
	enum runtime runtime;
	bool is_running;
};

/* STACK_WHOLE stands for the time that has no sample. */
struct shortfall find_shortfall(const struct profile *profile, enum stack_end reason);
