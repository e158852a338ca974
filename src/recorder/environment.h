/* A target's environment as facts: every name, and few values. */
#pragma once
#include "target/facts.h"

#define ENVIRONMENT_PREFIX "env."

struct environment_policy {
	char **wanted;	      /* stb_ds array of globs, whose values are stored too */
	bool arguments;	      /* whether variables that hold a program's options may have values */
	bool whole_arguments; /* and whether those are stored as they are */
};

/* `entry` is NAME=VALUE. Anything else is passed over. */
void describe_variable(struct facts *facts, const struct environment_policy *policy,
		       const char *entry);
/* As it was at the process's last exec. */
void describe_environment(struct facts *facts, const struct environment_policy *policy, pid_t pid);
