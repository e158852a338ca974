/* The user that a launched command is to run as. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct account {
	char *name, *home;
	uid_t uid;
	gid_t gid;
};

/* Takes a name or a uid. Fails unless this process may become that user. */
MUST_CHECK struct error *account_init(struct account *account, const char *name);
/* Accepts one that is all zeros. */
void account_deinit(struct account *account);

/* Takes on its ids, groups, HOME, USER and LOGNAME for good. False, with errno, if it cannot. */
bool account_assume(const struct account *account);
