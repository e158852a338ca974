/* The names and line tables of the code that walks have met, by key. A zeroed one is empty. */
#pragma once
#include "runtimes/notes.h"

#include <stddef.h>

struct known_code {
	uint64_t key;
	char *function, *file; /* in UTF-8 */
	uint8_t *table;	       /* an array */
	uint32_t first_line;

	/* What was last worked out from it. */
	bool has_line, has_roles;
	int64_t position;
	uint32_t line;
	unsigned roles;
	const char *own_package; /* for which `roles` holds; only compared */
};

struct codes {
	struct known_code *by_key;
	size_t bytes;
};

/* To UTF-8, from at most `room` bytes. Free it. */
char *decode_text(const uint8_t *bytes, size_t room, struct code_text text);

/* Both results last until the next addition; their strings, until codes_clear(). */
struct known_code *codes_add(struct codes *codes, const struct runtime_code *code);
struct known_code *codes_find(struct codes *codes, uint64_t key);
void codes_clear(struct codes *codes);
