/* The one fault of a kernel that is told by its version, since a trial would be the harm. */
#pragma once
#include <stdbool.h>

#include "base/error.h"

struct kernel_names {
	const char *release;   /* uname -r */
	const char *build;     /* uname -v */
	const char *signature; /* Ubuntu's /proc/version_signature, or "" */
};

/*
 * With HARDENED_USERCOPY, bpf_probe_read_user() into the ring took vmap_area_lock. In an interrupt
 * of that lock's holder, it freezes the machine. Linux's commit d319f344561d ended that.
 */
bool may_deadlock_on_user_reads(const struct kernel_names *kernel);

/* Fails with EDEADLK if the running kernel may. */
MUST_CHECK struct error *check_kernel_version(void);
