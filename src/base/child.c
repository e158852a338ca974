#include "base/child.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/cleanup.h"

pid_t fork_with_socket(int type, int *socket)
{
	int ends[2];
	if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	AUTO_CLOSE int parents = ends[0], childs = ends[1];
	pid_t pid = fork();
	if (pid >= 0)
		*socket = take_fd(pid ? &parents : &childs);
	return pid;
}
