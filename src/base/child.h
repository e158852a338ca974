/* Forks a child that keeps a line to its parent. */
#pragma once
#include <sys/types.h>

/*
 * As fork(). Each side gets its own end of a Unix socket of that type, which closes on exec, and
 * holds no other. After a failure, `socket` is untouched.
 */
pid_t fork_with_socket(int type, int *socket);
