/* Text for people. Whatever passes through here is made printable and kept within the width. */
#pragma once
#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

#define PLAIN_WIDTH 80

struct screen {
	FILE *out;
	int width;
	bool colour, unicode;
};

enum ink {
	INK_PLAIN,
	INK_BOLD,
	INK_FAINT,
	INK_GREEN,
	INK_YELLOW,
	INK_BLUE,
};

/* The columns that printable text takes up. */
int text_columns(const char *printable);

/* A printable copy of at most `columns`, for the caller to free. A mark shows what was cut. */
char *screen_fit(const struct screen *screen, const char *untrusted, int columns, bool keep_end);

/* Adds to text that the caller frees, or to NULL. */
PRINTF_LIKE(2) void phrase_add(char **text, const char *format, ...);

void screen_write(const struct screen *screen, enum ink ink, const char *printable);
/* A paragraph, broken at spaces. */
PRINTF_LIKE(3)
void screen_paragraph(const struct screen *screen, enum ink ink, const char *format, ...);
/* The same, with `indent` spaces before each line. */
void screen_indented(const struct screen *screen, enum ink ink, int indent, const char *untrusted);
