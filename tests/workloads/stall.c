/*
 * stall run|sleep [REQUESTS]: a client asks a server as fast as it can, which is more switches than
 * the timeline's budget allows. One request, halfway, runs or sleeps for 50 ms in `stall`.
 */
#include "truth.h"
#include <arpa/inet.h>
#include <sys/wait.h>

FRAME static void stall(bool runs)
{
	if (runs)
		spin_for(0.050);
	else
		sleep_for(0.050);
}

FRAME static void serve(int connection, long stalled, bool runs)
{
	char byte;
	for (long i = 0; read(connection, &byte, 1) == 1; i++) {
		if (i == stalled)
			stall(runs);
		MUST(write(connection, &byte, 1) == 1);
	}
}

FRAME static void ask(const struct sockaddr_in *address, long requests)
{
	int connection = socket(AF_INET, SOCK_STREAM, 0);
	MUST(connect(connection, (const struct sockaddr *)address, sizeof *address) == 0);
	for (char byte = 0; requests-- > 0;)
		MUST(write(connection, &byte, 1) == 1 && read(connection, &byte, 1) == 1);
}

int main(int argc, char **argv)
{
	long requests = arg_or(argc, argv, 2, 100000);
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	MUST(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
	MUST(listen(listener, 1) == 0);
	MUST(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){ sizeof address }) ==
	     0);
	if (fork() == 0) {
		ask(&address, requests);
		return 0;
	}
	serve(accept(listener, NULL, NULL), requests / 2, argc > 1 && strcmp(argv[1], "run") == 0);
	wait(NULL);
}
