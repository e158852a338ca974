/* mixed [SECONDS [UNIT_US]]: the main thread computes and waits in five ways, and times each
 * itself. */
#include "truth.h"
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/wait.h>

pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t want_lock_held, lock_is_held;
static int orders[2], goods[2];
static double unit;

static double about(double units)
{
	return units * unit * (0.5 + drand48());
}

FRAME static void think(double seconds)
{
	sleep_for(seconds);
}

FRAME static void serve(int listener)
{
	int peer = accept(listener, NULL, NULL);
	for (double seconds; recv(peer, &seconds, sizeof seconds, MSG_WAITALL) > 0;) {
		think(seconds);
		MUST(send(peer, "", 1, 0) == 1);
	}
}

FRAME static void *produce(void *unused)
{
	for (double seconds; read(orders[0], &seconds, sizeof seconds) > 0;) {
		spin_for(seconds);
		MUST(write(goods[1], "", 1) == 1);
	}
	return unused;
}

FRAME static void hold_ledger(void)
{
	pthread_mutex_lock(&ledger_lock);
	sem_post(&lock_is_held);
	sleep_for(2.5 * unit);
	pthread_mutex_unlock(&ledger_lock);
}

FRAME static void *keep_books(void *unused)
{
	while (sem_wait(&want_lock_held) == 0)
		hold_ledger();
	return unused;
}

FRAME static void compute(void)
{
	spin_for(about(3));
}
FRAME static void nap(void)
{
	sleep_for(about(2));
}

FRAME static void fetch_reply(int server)
{
	double seconds = about(4);
	char reply;
	MUST(send(server, &seconds, sizeof seconds, 0) > 0 && recv(server, &reply, 1, 0) == 1);
}

FRAME static void read_pipe(void)
{
	double seconds = about(1);
	char item;
	MUST(write(orders[1], &seconds, sizeof seconds) > 0 && read(goods[0], &item, 1) == 1);
}

FRAME static void hand_over(void)
{
	sem_post(&want_lock_held);
	sem_wait(&lock_is_held);
}

FRAME static void take_lock(void)
{
	pthread_mutex_lock(&ledger_lock);
	pthread_mutex_unlock(&ledger_lock);
}

FRAME static void sync_file(int file)
{
	MUST(pwrite(file, "entry\n", 6, 0) == 6 && fdatasync(file) == 0);
}

static int connect_to_new_server(void)
{
	struct sockaddr_in at = { .sin_family = AF_INET,
				  .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof at;
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	MUST(bind(listener, (void *)&at, size) == 0 && listen(listener, 1) == 0);
	MUST(getsockname(listener, (void *)&at, &size) == 0);
	if (fork() == 0) {
		prctl(PR_SET_NAME, "server");
		serve(listener);
		_exit(0);
	}
	int server = socket(AF_INET, SOCK_STREAM, 0);
	setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	MUST(connect(server, (void *)&at, size) == 0);
	truth("server_port", ntohs(at.sin_port));
	return server;
}

int main(int argc, char **argv)
{
	double seconds = arg_or(argc, argv, 1, 5);
	unit = arg_or(argc, argv, 2, 1000) / 1e6;
	prctl(PR_SET_TIMERSLACK, 1);

	int server = connect_to_new_server();
	int file = open("mixed.journal", O_WRONLY | O_CREAT, 0644);
	MUST(file >= 0 && pipe(orders) == 0 && pipe(goods) == 0);
	sem_init(&want_lock_held, 0, 0);
	sem_init(&lock_is_held, 0, 0);
	start_thread("producer", produce, NULL);
	start_thread("bookkeeper", keep_books, NULL);

	double in[7] = { 0 }, start = now();
	for (long round = 0; now() - start < seconds; round++) {
		TIMED(in[0], compute());
		TIMED(in[1], nap());
		TIMED(in[2], fetch_reply(server));
		TIMED(in[3], read_pipe());
		TIMED(in[4], hand_over());
		TIMED(in[5], take_lock());
		if (round % 16 == 0)
			TIMED(in[6], sync_file(file));
	}
	truth("wall", now() - start);
	const char *names[] = { "compute",   "nap",	  "fetch_reply", "read_pipe",
				"hand_over", "take_lock", "sync_file" };
	for (int i = 0; i < 7; i++)
		truth(names[i], in[i]);
	unlink("mixed.journal");
	close(server);
	wait(NULL);
}
