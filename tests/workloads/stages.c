/*
 * stages LIBRARY PROGRAM...: sleeps in first_stage() until SIGUSR1. Then it runs LIBRARY's
 * library_stage(), and then becomes PROGRAM.
 */
#include "truth.h"
#include <dlfcn.h>
#include <signal.h>

FRAME static void first_stage(const sigset_t *signals)
{
	truth("pid", getpid());
	sigwaitinfo(signals, NULL);
}

int main(int argc, char **argv)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	MUST(argc > 2 && sigprocmask(SIG_BLOCK, &signals, NULL) == 0);
	first_stage(&signals);
	void *library = dlopen(argv[1], RTLD_NOW);
	void (*stage)(const sigset_t *) = library ? dlsym(library, "library_stage") : NULL;
	MUST(stage);
	stage(&signals);
	MUST(execv(argv[2], argv + 2) == 0);
}
