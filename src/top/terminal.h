/* The whole terminal, through ncurses. Drawing outside it does nothing. */
#pragma once
#include "render/text/screen.h"

/* Beyond Unicode, so that a key is one of these or a character. */
enum key {
	PRESS_NONE = 0x110000,
	PRESS_UP,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_ENTER,
	PRESS_ESCAPE,
	PRESS_ERASE,
	PRESS_BACK_TAB,
	PRESS_HELP,
	PRESS_OTHER,
};

/* These combine with an enum ink. */
enum style {
	STYLE_INK = 0xff,
	STYLE_BOLD = 0x100,
	STYLE_REVERSE = 0x200,
	STYLE_UNDERLINE = 0x400,
};

struct area {
	int y, x, height, width;
};

struct terminal {
	struct screen screen; /* what it can show, and its width */
	int height;
	void *session;
};

/* Takes over stdin and stdout. Deinit even after a failure. */
MUST_CHECK struct error *terminal_init(struct terminal *terminal, struct screen abilities);
void terminal_deinit(struct terminal *terminal);

/* Does not wait. */
int terminal_key(void);

/* Starts a frame, and notes the size. */
void terminal_begin(struct terminal *terminal);
/* Returns the columns that it took, at most `room`. */
int terminal_put(const struct terminal *terminal, int y, int x, int room, unsigned style,
		 const char *untrusted);
/* Repeats a character that is one column wide. */
void terminal_fill(int y, int x, int count, unsigned style, const char *character);
void terminal_show(void);
