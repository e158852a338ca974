/* A small order pipeline that is slow in four ways, of which a CPU profiler would show one. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	ORDERS = 200
};

static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
static int bank[2];

static void *run_bank(void *unused)
{
	for (char request; recv(bank[1], &request, 1, 0) == 1;) {
		usleep(5000);
		send(bank[1], &request, 1, 0);
	}
	return unused;
}

static void *audit_stock(void *unused)
{
	for (;;) {
		pthread_mutex_lock(&stock_lock);
		usleep(9000);
		pthread_mutex_unlock(&stock_lock);
		usleep(3000);
	}
	return unused;
}

static unsigned price_order(unsigned order)
{
	for (int rule = 0; rule < 1000000; rule++)
		order = (order ^ order >> 7) * 31 + rule;
	return order % 100;
}

static void reserve_stock(void)
{
	pthread_mutex_lock(&stock_lock);
	pthread_mutex_unlock(&stock_lock);
}

static void charge_card(char amount)
{
	if (send(bank[0], &amount, 1, 0) != 1 || recv(bank[0], &amount, 1, 0) != 1)
		abort();
}

static void save_receipt(FILE *receipts, unsigned price)
{
	fprintf(receipts, "%u\n", price);
	fflush(receipts);
	fdatasync(fileno(receipts));
}

static void start(const char *name, void *(*body)(void *))
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, body, NULL) != 0)
		abort();
	pthread_setname_np(thread, name);
}

int main(void)
{
	FILE *receipts = fopen("receipts.txt", "w");
	if (!receipts || socketpair(AF_UNIX, SOCK_STREAM, 0, bank) != 0) {
		perror("shop");
		return 1;
	}
	start("bank", run_bank);
	start("auditor", audit_stock);
	for (unsigned order = 0; order < ORDERS; order++) {
		unsigned price = price_order(order);
		reserve_stock();
		charge_card((char)price);
		save_receipt(receipts, price);
	}
	unlink("receipts.txt");
	printf("Served %d orders.\n", ORDERS);
}
