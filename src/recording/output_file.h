/*
 * The file that a recorder writes to. It is made with no name, or a temporary one, and put in place
 * once the recording has begun, so a failed start leaves earlier recordings as they were.
 *
 * The recorder holds a POSIX lock on it. Closing any other descriptor of the file drops that lock.
 */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct output_file {
	int fd;
	bool is_device; /* such as /dev/null, which is written to as it is */
	int folder;
	const char *path, *name; /* borrowed */
	char *temporary;	 /* its name until it is in place, or NULL */
};

/* Refuses a symbolic link, and a file that is being recorded to. Deinit even after a failure. */
MUST_CHECK struct error *output_file_init(struct output_file *file, const char *path);
/* For a caller that renames it by itself. */
MUST_CHECK struct error *output_file_name_temporarily(struct output_file *file);
/* Gives it its name. What had that name becomes NAME.old. */
MUST_CHECK struct error *output_file_place(struct output_file *file);
/* Gives it its name, in one step. What had that name is gone. */
MUST_CHECK struct error *output_file_replace(struct output_file *file);
/* Writes it again if it has been deleted, as `make clean` may do. */
MUST_CHECK struct error *output_file_restore(const struct output_file *file);
void output_file_deinit(struct output_file *file);

/* Whether another process is recording to the file. */
bool output_file_is_held(int fd);
/* That process: 0 if there is none, and -1 if it is outside our pid namespace. */
pid_t output_file_holder(int fd);

/* Under sudo, hands a new file over to the user who typed it. */
void give_to_sudo_user(int fd);
