/* Two threads that recurse and then contend for a lock, beside idle ones. */
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <unistd.h>

/* The test overwrites these names in the binary. */
#define descend recurse_until_the_test_renames_it_____
#define guard guard_until_the_test_renames_it_______

pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
sem_t never_posted;

static void contend(void)
{
	pthread_mutex_lock(&guard);
	usleep(20000);
	pthread_mutex_unlock(&guard);
	usleep(2000);
}

static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		contend();
}

static void *work(void *name)
{
	prctl(PR_SET_NAME, name);
	for (int round = 0; round < 5; round++)
		descend(60);
	return NULL;
}

static void *park(void *unused)
{
	sem_wait(&never_posted);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t other;
	sem_init(&never_posted, 0, 0);
	for (int i = 0; i < 4; i++)
		pthread_create(&other, NULL, park, NULL);
	if (argc != 2 || pthread_create(&other, NULL, work, argv[1]))
		return 1;
	work(argv[1]);
	return pthread_join(other, NULL);
}
