/*
 * jit map|dump|none: puts two generated functions, "one" and "two", at the same address in turn.
 * They sleep in under_one() and under_two(). The first runs until "go" exists, and the second
 * for as long as "hold" does. It prints the address, and leaves its perf map behind.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
static const uint8_t body[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };

static __attribute__((noinline)) void under_one(void)
{
	usleep(30000);
	__asm__ volatile("");
}

static __attribute__((noinline)) void under_two(void)
{
	usleep(60000);
	__asm__ volatile("");
}

static void list_in_map(const void *code, const char *name)
{
	char path[64];
	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, strcmp(name, "one") == 0 ? "w" : "a");
	fprintf(map, "%lx %zx %s\n", (uintptr_t)code, sizeof body, name);
	fclose(map);
}

static FILE *start_dump(void)
{
	char path[64];
	snprintf(path, sizeof path, "jit-%d.dump", getpid());
	FILE *dump = fopen(path, "w+");
	const uint32_t header[10] = { 0x4a695444, 1, sizeof header, 62, 0, getpid() };
	fwrite(header, sizeof header, 1, dump);
	(void)!mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
	return dump;
}

/* It stays in stdio's buffer until the program exits, as V8's does. */
static void list_in_dump(FILE *dump, const void *code, const char *name)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	uint64_t size = 7 * sizeof(uint64_t) + strlen(name) + 1 + sizeof body;
	uint64_t time_ns = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
	const uint64_t record[7] = { size << 32,      time_ns,	   0,	   0,
				     (uintptr_t)code, sizeof body, time_ns };
	fwrite(record, sizeof record, 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(body, sizeof body, 1, dump);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	FILE *dump = strcmp(argv[1], "dump") == 0 ? start_dump() : NULL;
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void (*generated)(void (*)(void)) = memcpy(code, body, sizeof body);
	printf("%lx\n", (uintptr_t)code);
	fflush(stdout);
	for (int second = 0; second < 2; second++) {
		if (dump)
			list_in_dump(dump, code, second ? "two" : "one");
		else if (strcmp(argv[1], "map") == 0)
			list_in_map(code, second ? "two" : "one");
		do
			generated(second ? under_two : under_one);
		while (second ? access("hold", F_OK) == 0 : access("go", F_OK) != 0);
	}
	return 0;
}
