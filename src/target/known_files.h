/*
 * Whether a word names a file, as far as the kernel's cache of names can tell. No disk or server is
 * asked, so a mount that hangs cannot hold dwell up, and a password is never sent out as a name.
 */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

/* Set `pid`, and leave the rest zero. */
struct known_files {
	pid_t pid; /* whose root and working folder count, besides dwell's own; or 0 */
	bool has_looked;
	int root;
	char *folder;
};

void known_files_deinit(struct known_files *files);
/* Always false before Linux 5.12. */
bool known_files_have(struct known_files *files, const char *word);
