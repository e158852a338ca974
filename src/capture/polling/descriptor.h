/* What a descriptor of a thread refers to, as far as its link in /proc says. */
#pragma once
#include "capture/observations.h"
#include "target/task.h"

/* Fills in the type, inode and path of a zeroed `file`. It stays zeroed if there is none. */
void describe_descriptor(pid_t tid, int fd, struct waited_file *file);
