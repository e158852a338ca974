// Built with -DLIBRARY, a library with a private mutex. Otherwise, a program that hangs in it.
#include <pthread.h>
#include <stdio.h>

void lock_twice();

#ifdef LIBRARY
namespace bank
{
static pthread_mutex_t vault_lock = PTHREAD_MUTEX_INITIALIZER;
}

void lock_twice()
{
	pthread_mutex_lock(&bank::vault_lock);
	pthread_mutex_lock(&bank::vault_lock);
}
#else
int main()
{
	puts("set");
	fflush(stdout);
	lock_twice();
}
#endif
