/* Runs real stacks through a real worker, which is the test's own program. */
#pragma once
#include <string.h>
#include <ucontext.h>

#include "base/containers.h"
#include "symbols/symbolizer.h"
#include "unit.h"

#define NOT_INLINED __attribute__((noinline))
/* After a call, keeps it from becoming a jump. */
#define STAY_ON_STACK() __asm__ volatile("" ::: "memory")

#define SERVE_IF_WORKER(argc, argv)                                                                \
	do {                                                                                       \
		if ((argc) > 1 && strcmp((argv)[1], SYMBOLIZER_WORKER_ARGUMENT) == 0)              \
			return symbolizer_worker_main();                                           \
	} while (0)

struct answer {
	enum stack_end end;
	char *user, *kernel; /* root first: ";main;run;" */
	uint32_t *frames;    /* the user's, as indexes of harness.symbols */
};

struct harness {
	struct symbolizer *symbolizer;
	struct symbol *symbols;
	struct answer *answers;
	char *notes; /* one a line */
};

/* A test whose `h` is a running harness that knows this process's mappings. */
#define HARNESS_TEST(name)                                                                         \
	static void name##_body(struct harness *h);                                                \
	static void name(void **state)                                                             \
	{                                                                                          \
		name##_body(*state);                                                               \
	}                                                                                          \
	static void name##_body(struct harness *h)
#define harness_test(name) cmocka_unit_test_setup_teardown(name, harness_setup, harness_teardown)
int harness_setup(void **state);
int harness_teardown(void **state);
struct harness *harness_create(const char *program);

/* Reports the executable mappings of `pid`. */
void map_process(struct harness *harness, pid_t pid);
/* Reports that `pid` has just mapped the whole file at `address`. */
void map_file(struct harness *harness, pid_t pid, const char *path, uint64_t address);
pid_t worker_pid(void);

/* Copies the calling thread's stack as of `context`. Free it with free_stack(). */
struct stack_copy copy_stack(const ucontext_t *context);
/* The same as of now. Its leaf is this function. */
struct stack_copy capture_stack(void);
/* A stack of just a pc. */
struct stack_copy stack_at(uint64_t pc);
enum {
	RED_ZONE_BYTES = 128
};
struct stack_segment copy_segment(uint64_t start, uint64_t end);
void free_stack(struct stack_copy *stack);

/* Pumps until nothing is pending. Returns the last answer. */
struct answer drain(struct harness *harness);
/* Submits the stack, frees it, and waits. */
struct answer ask(struct harness *harness, pid_t pid, struct stack_copy stack);

#define assert_contains(text, part)                                                                \
	do {                                                                                       \
		const char *text_ = (text);                                                        \
		if (!strstr(text_, part))                                                          \
			fail_msg("'%s' is not in '%s'", part, text_);                              \
	} while (0)
