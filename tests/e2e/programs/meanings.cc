// Each thread is named after the wait that it stays in.
#include <arpa/inet.h>
#include <netdb.h>
#include <nss.h>
#include <pthread.h>
#include <resolv.h>
#include <unistd.h>

#include <future>
#include <latch>
#include <mutex>
#include <semaphore>
#include <thread>

static std::atomic<int> inside;

static int stay()
{
	inside++;
	for (;;)
		pause();
}

static void initialize()
{
	static volatile int value = stay();
	(void)value;
}

static void once()
{
	static std::once_flag flag;
	std::call_once(flag, stay);
}

// This thread asks a name server of its own, which never answers.
static sockaddr_in use_silent_server(int type)
{
	sockaddr_in server = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof server;
	int silent = socket(AF_INET, type, 0);
	if (bind(silent, (sockaddr *)&server, size) ||
	    getsockname(silent, (sockaddr *)&server, &size) ||
	    (type == SOCK_STREAM && listen(silent, 9)) || res_init())
		abort();
	_res.nsaddr_list[0] = server;
	_res.nscount = _res.retrans = _res.retry = 1;
	_res.options |= RES_NORELOAD | (type == SOCK_STREAM ? RES_USEVC : 0);
	return server;
}

static void look_up_name()
{
	use_silent_server(SOCK_DGRAM);
	for (addrinfo *found;; usleep(1000))
		getaddrinfo("shop.invalid.", nullptr, nullptr, &found);
}

static void look_up_address()
{
	sockaddr_in address = use_silent_server(SOCK_DGRAM);
	for (char name[99];; usleep(1000))
		getnameinfo((sockaddr *)&address, sizeof address, name, sizeof name, nullptr, 0, 0);
}

static void look_up_over_tcp()
{
	for (use_silent_server(SOCK_STREAM);; usleep(1000))
		gethostbyname("shop.invalid.");
}

static void start(const char *name, void (*function)())
{
	std::thread([=] {
		pthread_setname_np(pthread_self(), name);
		function();
	}).detach();
}

int main()
{
	__nss_configure_lookup("hosts", "dns");
	start("first", initialize);
	start("first", once);
	while (inside < 2)
		usleep(1000);
	start("static", initialize);
	start("once", once);
	start("name", look_up_name);
	start("address", look_up_address);
	start("tcp", look_up_over_tcp);
	start("latch", [] { std::latch(1).wait(); });
	start("semaphore", [] { std::binary_semaphore(0).acquire(); });
	start("future", [] { std::promise<int>().get_future().wait(); });
	stay();
}
