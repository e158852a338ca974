/*
 * servers [REQUESTS]: servers of each model with their clients, and then traffic that does not take
 * turns. Each case has an address of its own, printed as "address CASE ADDRESS". For each request
 * of a model, "times CASE ..." has the moments that the two sides measured, and the threads.
 */
#include "truth.h"
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/un.h>
#include <sys/wait.h>

enum {
	CLIENTS = 3,
	STALL_EVERY = 50,
	ALERT_BYTES = 24,
	FILE_BYTES = 2 << 20
};

struct door {
	const char *name;
	int listener;
	struct sockaddr_storage address;
	socklen_t size;
	long requests;	       /* of each client, or for each request */
	struct door *database; /* if each request makes queries */
	struct times {
		double asked, read, replying, replied;
		pid_t reader, sender;
	} * times;
	atomic_long asked;
	int jobs[2];
};

static struct door *open_door(const char *name, int family, long requests)
{
	struct door *door = calloc(1, sizeof *door);
	*door = (struct door){ name, socket(family, SOCK_STREAM, 0), .requests = requests };
	struct sockaddr_in *v4 = (void *)&door->address;
	struct sockaddr_un *local = (void *)&door->address;
	door->address.ss_family = family;
	door->size = sizeof door->address;
	if (family == AF_UNIX)
		door->size = offsetof(struct sockaddr_un, sun_path) + 1 +
			     sprintf(local->sun_path + 1, "%s-%d", name, getpid());
	else if (family == AF_INET)
		v4->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	else
		((struct sockaddr_in6 *)&door->address)->sin6_addr = in6addr_loopback;
	MUST(bind(door->listener, (void *)&door->address, door->size) == 0);
	MUST(listen(door->listener, CLIENTS) == 0);
	MUST(getsockname(door->listener, (void *)&door->address, &door->size) == 0);
	if (family == AF_UNIX)
		printf("address %s unix @%s\n", name, local->sun_path + 1);
	else
		printf("address %s tcp %s:%d\n", name, family == AF_INET ? "127.0.0.1" : "[::1]",
		       ntohs(v4->sin_port));
	door->times = mmap(NULL, (CLIENTS * requests + 1) * sizeof *door->times,
			   PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	return door;
}

static int without_delay(int connection)
{
	setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return connection;
}

static int dial(const struct door *door)
{
	int connection = socket(door->address.ss_family, SOCK_STREAM, 0);
	MUST(connect(connection, (const void *)&door->address, door->size) == 0);
	return without_delay(connection);
}

static int admit(const struct door *door)
{
	return without_delay(accept(door->listener, NULL, NULL));
}

static void say(int connection, size_t bytes)
{
	static const char zeros[256];
	MUST(write(connection, zeros, bytes) == (ssize_t)bytes);
}

static bool hear(int connection, size_t bytes)
{
	char heard[1 << 16];
	return recv(connection, heard, bytes, MSG_WAITALL) == (ssize_t)bytes;
}

/* The models. A request is its own index. */

struct job {
	struct door *door;
	int connection;
	long index;
};

FRAME static void stall(void)
{
	sleep_for(0.012);
}

FRAME static void query(const struct door *database)
{
	int connection = dial(database);
	for (long i = 0; i < database->requests; i++) {
		say(connection, 8);
		MUST(hear(connection, 8));
	}
	close(connection);
}

static bool read_request(struct job *job)
{
	if (read(job->connection, &job->index, sizeof job->index) != sizeof job->index)
		return false;
	job->door->times[job->index].read = now();
	job->door->times[job->index].reader = gettid();
	return true;
}

FRAME static void answer(const struct job *job)
{
	struct times *times = &job->door->times[job->index];
	if (job->index % STALL_EVERY == 1)
		stall();
	if (job->door->database)
		query(job->door->database);
	times->sender = gettid();
	times->replying = now();
	say(job->connection, 8);
	times->replied = now();
}

static void *serve_connection(void *door)
{
	struct job job = { door, admit(door), 0 };
	while (read_request(&job))
		answer(&job);
	close(job.connection);
	return NULL;
}

static void in_threads(const char *name, void *(*body)(void *), struct door *door)
{
	pthread_t threads[CLIENTS];
	for (int i = 0; i < CLIENTS; i++)
		threads[i] = start_thread(name, body, door);
	for (int i = 0; i < CLIENTS; i++)
		pthread_join(threads[i], NULL);
}

static void serve_by_threads(struct door *door)
{
	in_threads("handler", serve_connection, door);
}

static void serve_by_processes(struct door *door)
{
	for (int i = 0; i < CLIENTS; i++)
		if (fork() == 0)
			_exit(!!serve_connection(door));
	while (wait(NULL) > 0)
		;
}

static void serve_one_by_one(struct door *door)
{
	for (long i = 0; i < CLIENTS * door->requests; i++)
		serve_connection(door);
}

static void serve_events(struct door *door, void (*handle)(const struct job *))
{
	int events = epoll_create1(0);
	for (int i = 0; i < CLIENTS; i++) {
		struct epoll_event wanted = { .events = EPOLLIN, .data.fd = admit(door) };
		MUST(epoll_ctl(events, EPOLL_CTL_ADD, wanted.data.fd, &wanted) == 0);
	}
	for (int open = CLIENTS; open > 0;) {
		struct epoll_event ready;
		if (epoll_wait(events, &ready, 1, -1) != 1)
			continue;
		struct job job = { door, ready.data.fd, 0 };
		if (read_request(&job))
			handle(&job);
		else
			close(job.connection), open--;
	}
}

static void serve_by_loop(struct door *door)
{
	serve_events(door, answer);
}

static void enqueue(const struct job *job)
{
	MUST(write(job->door->jobs[1], job, sizeof *job) == sizeof *job);
}

static void *work(void *door)
{
	for (struct job job; read(((struct door *)door)->jobs[0], &job, sizeof job) > 0;)
		answer(&job);
	return NULL;
}

static void serve_by_pool(struct door *door)
{
	MUST(pipe(door->jobs) == 0);
	pthread_t workers[] = { start_thread("worker", work, door),
				start_thread("worker", work, door) };
	serve_events(door, enqueue);
	close(door->jobs[1]);
	pthread_join(workers[0], NULL);
	pthread_join(workers[1], NULL);
}

static void ask(struct door *door, long requests)
{
	int connection = dial(door);
	while (requests--) {
		long index = door->asked++;
		door->times[index].asked = now();
		MUST(write(connection, &index, sizeof index) == sizeof index &&
		     hear(connection, 8));
	}
	close(connection);
}

static void *keep_asking(void *door)
{
	ask(door, ((struct door *)door)->requests);
	return NULL;
}

static void *keep_dialling(void *door)
{
	for (long i = 0; i < ((struct door *)door)->requests; i++)
		ask(door, 1);
	return NULL;
}

static void run_model(struct door *door, void (*serve)(struct door *), void *(*client)(void *))
{
	fflush(stdout);
	pid_t server = fork();
	if (server == 0) {
		serve(door);
		_exit(0);
	}
	in_threads("client", client, door);
	waitpid(server, NULL, 0);
	for (const struct times *at = door->times; at < door->times + door->asked; at++)
		printf("times %s %.9f %.9f %.9f %.9f %d %d\n", door->name, at->asked, at->read,
		       at->replying, at->replied, at->reader, at->sender);
}

static void *be_database(void *door)
{
	for (;;) {
		int connection = admit(door);
		while (hear(connection, 8))
			say(connection, 8);
		close(connection);
	}
	return NULL;
}

/* The odd cases. One thread plays both sides, so their order is certain. */

struct pair {
	int client, server;
};

static void exchange(struct pair pair, size_t bytes)
{
	say(pair.client, bytes);
	MUST(hear(pair.server, bytes));
	say(pair.server, bytes);
	MUST(hear(pair.client, bytes));
}

static void expire(struct pair pair)
{
	exchange(pair, 100);
	truth("expiry_answered", now());
	sleep_for(0.03);
	say(pair.server, ALERT_BYTES);
	MUST(hear(pair.client, 5) && hear(pair.client, ALERT_BYTES - 5));
	say(pair.client, ALERT_BYTES);
	MUST(hear(pair.server, 5) && hear(pair.server, ALERT_BYTES - 5));
}

static void time_out(struct pair pair)
{
	say(pair.client, 100);
	MUST(hear(pair.server, 100));
	sleep_for(0.03);
}

static void greet(struct pair pair)
{
	say(pair.server, 50);
	MUST(hear(pair.client, 50));
	truth("greeted", now());
	exchange(pair, 100);
}

/* Only once, and then it takes turns as if nothing had been. */
static void pipeline(struct pair pair)
{
	for (int i = 0; i < 6; i++)
		exchange(pair, 100);
	say(pair.client, 200);
	for (int i = 0; i < 2; i++) {
		MUST(hear(pair.server, 100));
		say(pair.server, 100);
	}
	MUST(hear(pair.client, 200));
	for (int i = 0; i < 5; i++)
		exchange(pair, 100);
}

static void *download(void *pair)
{
	sleep_for(0.03);
	truth("download_began", now());
	for (int left = FILE_BYTES; left; left -= 1 << 16)
		MUST(hear(((struct pair *)pair)->client, 1 << 16));
	return NULL;
}

static void send_file(struct pair pair)
{
	int file = memfd_create("file", 0);
	MUST(ftruncate(file, FILE_BYTES) == 0);
	MUST(setsockopt(pair.server, SOL_SOCKET, SO_SNDBUF, &(int){ 1 << 17 }, sizeof(int)) == 0);
	MUST(setsockopt(pair.client, SOL_SOCKET, SO_RCVBUF, &(int){ 1 << 17 }, sizeof(int)) == 0);
	say(pair.client, 100);
	MUST(hear(pair.server, 100));
	pthread_t client = start_thread("client", download, &pair);
	for (off_t at = 0; at < FILE_BYTES;)
		MUST(sendfile(pair.server, file, &at, FILE_BYTES - at) > 0);
	pthread_join(client, NULL);
}

static void play(const char *name, int family, void (*script)(struct pair))
{
	struct door *door = open_door(name, family, 0);
	struct pair pair = { .client = dial(door) };
	pair.server = admit(door);
	script(pair);
	close(pair.client);
	close(pair.server);
	free(door);
}

static void run_with_queries(const char *name, void (*serve)(struct door *), struct door *database)
{
	struct door *door = open_door(name, AF_INET, 1);
	door->database = database;
	run_model(door, serve, keep_asking);
}

int main(int argc, char **argv)
{
	long requests = arg_or(argc, argv, 1, 100);
	run_model(open_door("threads", AF_INET, requests), serve_by_threads, keep_asking);
	run_model(open_door("pool", AF_INET, requests), serve_by_pool, keep_asking);
	run_model(open_door("loop", AF_INET, requests), serve_by_loop, keep_asking);
	run_model(open_door("ipv6", AF_INET6, requests), serve_by_loop, keep_asking);
	run_model(open_door("processes", AF_UNIX, requests), serve_by_processes, keep_asking);
	run_model(open_door("brief", AF_INET, requests / 4), serve_one_by_one, keep_dialling);
	run_model(open_door("brief_unix", AF_UNIX, requests / 4), serve_one_by_one, keep_dialling);

	play("expiry", AF_INET, expire);
	play("timeout", AF_INET, time_out);
	play("timeout_unix", AF_UNIX, time_out);
	play("greeting", AF_INET, greet);
	play("pipeline", AF_INET, pipeline);
	play("pipeline_unix", AF_UNIX, pipeline);
	play("sendfile", AF_INET, send_file);

	struct door *database = open_door("database", AF_INET, requests);
	truth("queries", requests);
	start_thread("database", be_database, database);
	run_with_queries("queries", serve_by_threads, database);
	run_with_queries("pooled_queries", serve_by_pool, database);
}
