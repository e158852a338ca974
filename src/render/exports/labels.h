/* The words that the exported profiles share. All text that is returned is printable. */
#pragma once
#include <stdio.h>

#include "analysis/profile/profile.h"

/* Running, runnable, and then blocked with each kind of wait. */
enum {
	ACTIVITY_COUNT = STATE_BLOCKED + KIND_COUNT
};

static inline unsigned situation_activity(const struct situation *situation)
{
	return situation->state + (situation->state == STATE_BLOCKED ? situation->kind : 0);
}

/* "running", "network". */
const char *activity_label(unsigned activity);

/* The caller frees these. The caveats each start a line, and there may be none. */
char *function_label(const struct profile *profile, function_id function);
/* The name, and " on web1" if there are several hosts. It is as printable as the name. */
char *name_on_host(const struct profile *profile, thread_id thread, const char *name);
char *headline_label(const struct profile *profile);
char *caveats_label(const struct profile *profile, int width);
#define UNBROKEN 1000 /* a width */

/* Texts, each numbered once, from the empty one as 0. NULL is a new table. */
struct label {
	char *key;
};
uint32_t label_number(struct label **labels, const char *untrusted);
void labels_cleanup(struct label **labels);

/* As a JSON string. */
void print_json_label(FILE *out, const char *untrusted);
