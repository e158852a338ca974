/*
 * Opening the target's files with our rights, safely: a path is first resolved to a handle that
 * opens nothing, and only a regular file is then opened. Descriptors are -1 on failure.
 */
#pragma once
#include <sys/stat.h>
#include <sys/types.h>

#include "base/stack_copy.h"

/* A process's root directory. It is shared, and stays usable after its processes have gone. */
struct root;

struct root_table {
	struct root **roots;
	size_t limit;
};

/* A new reference, or NULL if the process has gone or is not ours, or the table is full. */
struct root *root_of_process(struct root_table *table, pid_t pid);
/* Both accept NULL. */
struct root *root_retain(struct root *root);
void root_release(struct root_table *table, struct root *root);

/* An O_PATH handle on the regular file behind the mapping. `root` may be NULL. */
int locate_mapped_file(pid_t pid, const struct root *root, const struct mapping *mapping,
		       struct stat *status);
int open_located_file(int handle);

/* The same for a path whose last part is no symbolic link. Without a root, it is in ours. */
int locate_plain_file(const struct root *root, const char *path, struct stat *status);
/* Opens the file only if it is ELF. */
int open_elf_file(const struct root *root, const char *path);
bool is_elf_file(int fd);

enum likeness {
	LIKENESS_UNKNOWN, /* the memory is blank or cannot be read */
	LIKENESS_SAME,
	LIKENESS_DIFFERENT,
};

/* Whether the process has the file's bytes where the mapping says, judging by a few places. */
enum likeness compare_with_file(pid_t pid, const struct mapping *mapping, int fd);
