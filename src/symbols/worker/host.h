/* What the readers of files need from whoever runs them. */
#pragma once
#include "symbols/protocol.h"

struct binary_host {
	void *context;
	/* Returns a descriptor or -1. See enum wanted_file. */
	int (*open_file)(void *context, uint64_t module_id, enum wanted_file wanted,
			 const char *build_id, const char *name);
	struct worker_activity *activity;
	void (*note)(void *context, const char *text);
};
