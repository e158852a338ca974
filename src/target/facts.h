/* Named circumstances of a run, as text. docs/conditions.md lists them. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct fact {
	char *key;
	char *text; /* the value, or the reason why there is none */
	enum fact_type {
		FACT_PLAIN,
		FACT_IDENTITY, /* differs between runs that are alike */
		FACT_MEASURED,
		FACT_UNAVAILABLE,
	} type;
	double amount, step; /* of a measured one */
	bool is_news;	     /* its text has changed since somebody cleared this */
};

/* Zeros are an empty set. Each function replaces what the key had. */
struct facts {
	struct fact *by_key; /* stb_ds map */
};

void facts_deinit(struct facts *facts);

PRINTF_LIKE(4)
struct fact *facts_put(struct facts *facts, const char *key, enum fact_type type,
		       const char *format, ...);
#define facts_set(facts, key, ...) facts_put(facts, key, FACT_PLAIN, __VA_ARGS__)
#define facts_identify(facts, key, ...) facts_put(facts, key, FACT_IDENTITY, __VA_ARGS__)
#define facts_lack(facts, key, ...) facts_put(facts, key, FACT_UNAVAILABLE, __VA_ARGS__)
void facts_measure(struct facts *facts, const char *key, double amount, double step,
		   const char *text);

/* The start of a small file of the kernel's, without its last newline; or NULL. */
PRINTF_LIKE(1) char *read_setting(const char *path_format, ...);

void describe_machine(struct facts *facts);
/* With `is_launched`, a stream that closes on exec counts as closed. */
void describe_process(struct facts *facts, pid_t pid, bool is_launched);
void describe_user(struct facts *facts, uid_t uid);
