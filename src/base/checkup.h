/* What `dwell doctor` finds. Each string is owned, unless it is const. */
#pragma once
#include "base/containers.h"

struct finding {
	const char *key;   /* for scripts: it stays as it is */
	const char *label; /* for people */
	enum verdict {
		VERDICT_OK,
		VERDICT_LIMITED,
		VERDICT_UNKNOWN, /* another limit keeps it from being tried */
	} verdict;
	char *value;
	/* These are for a limit, and else NULL. */
	char *cost;
	char *advice;  /* may be NULL if there is a command */
	char *command; /* for a shell; NULL if none would lift it */
};

struct checkup {
	const char *engine;  /* the one that `record` would take, or NULL */
	char *engine_remark; /* what it cannot do, to follow "It"; or why there is none; or NULL */
	struct finding *findings; /* stb_ds array */
};

static inline void checkup_deinit(struct checkup *checkup)
{
	array_each(finding, checkup->findings) {
		free(finding->value);
		free(finding->cost);
		free(finding->advice);
		free(finding->command);
	}
	arrfree(checkup->findings);
	free(checkup->engine_remark);
}
