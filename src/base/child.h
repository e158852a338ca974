/* Starting and ending child processes. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

/*
 * As fork(). Each side gets its own end of a Unix socket of that type, which closes on exec, and
 * holds no other. After a failure, `socket` is untouched.
 */
pid_t fork_with_socket(int type, int *socket);

#define MAX_CHILD_FDS 8

struct child_program {
	char *const *arguments;	  /* up to a NULL. The first is looked up in PATH */
	char *const *environment; /* NULL for ours */
	const int *fds;		  /* they become its 0, 1, 2 and so on; -1 is /dev/null */
	int fd_count;		  /* it gets no others */
	bool is_detached;	  /* in a session of its own, with every signal at its default */
};

/* Returns 0 or an errno. */
int child_spawn(const struct child_program *program, pid_t *pid);
/* Kills and reaps it, unless it has been reaped. */
void child_kill(pid_t pid);
