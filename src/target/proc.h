/* What /proc says of a process. A tid serves as well as a pid, and works when the leader is gone.
 */
#pragma once
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/stack_copy.h"

/* Fails unless /proc shows pids as dwell itself sees them. */
MUST_CHECK struct error *proc_check_namespace(void);

/* Up to `most` bytes of /proc/PID/NAME, with a NUL after them; or NULL. `size` may be NULL. */
char *proc_read(pid_t pid, const char *name, size_t most, size_t *size);
/* Its arguments, each with a NUL after it, up to 32 KB of them; or none. Never NULL. */
char *proc_read_arguments(pid_t pid, size_t *size, bool *is_cut);
/* Where /proc/PID/NAME points, or NULL. */
char *proc_read_link(pid_t pid, const char *name);

struct proc_status {
	pid_t pid, ppid;
	char state; /* R, S, D, T, t, Z and so on */
	long threads;
	pid_t ns_pid, ns_tid; /* in its own pid namespace */
	uint64_t voluntary_switches, preemptions;
};

bool proc_read_status(pid_t tid, struct proc_status *status);

/* Fails, with the reason, if this user may not see what the process runs. */
MUST_CHECK struct error *proc_check_access(pid_t pid);

typedef void mapping_visitor(void *context, const struct mapping *mapping);
/* Visits the executable mappings. */
MUST_CHECK struct error *proc_each_mapping(pid_t pid, mapping_visitor *visit, void *context);

/* Returns how many bytes it read: those up to the first hole. */
size_t proc_read_memory(pid_t pid, uint64_t address, void *bytes, size_t size);
/*
 * A memfd with what the process has loaded of the mapping's ELF file, or -1. It has no section
 * headers, and its entry point is the address that it was loaded at.
 */
int proc_copy_binary(pid_t pid, const struct mapping *mapping);

/* The numbered entries of a folder such as /proc or /proc/PID/task, as an stb_ds array. */
pid_t *proc_list(const char *folder);
