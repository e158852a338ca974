/*
 * From a thread that outlives the main one: loads each library in turn, prints where it is, runs
 * its main() and unloads it. It waits for "start" to exist before it does, and for "go" after.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void await_file(const char *path)
{
	while (access(path, F_OK) != 0)
		usleep(10000);
}

static void *load_each(void *paths)
{
	await_file("start");
	for (char **path = paths; *path; path++) {
		void *library = dlopen(*path, RTLD_NOW);
		int (*run)(int, char **) = library ? dlsym(library, "main") : NULL;
		if (!run)
			exit(1);
		printf("at %p\n", (void *)run);
		run(1, NULL);
		dlclose(library);
	}
	await_file("go");
	exit(0);
}

int main(__attribute__((unused)) int argc, char **argv)
{
	pthread_t thread;
	pthread_create(&thread, NULL, load_each, argv + 1);
	pthread_exit(NULL);
}
