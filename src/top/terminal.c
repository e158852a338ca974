#include "top/terminal.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>

#include "base/containers.h"

#define ESCAPE_DELAY_MS 50
#define CONTROL(letter) ((letter) - '@')

static const short colours[] = {
	[INK_GREEN] = COLOR_GREEN, [INK_YELLOW] = COLOR_YELLOW, [INK_BLUE] = COLOR_CYAN
};

struct error *terminal_init(struct terminal *terminal, struct screen abilities)
{
	*terminal = (struct terminal){ .screen = abilities };
	/* Or else an exported LINES or COLUMNS would pin the size. */
	use_tioctl(TRUE);
	terminal->session = newterm(NULL, stdout, stdin);
	if (!terminal->session || !tigetstr("cup"))
		return error_new(
			"cannot draw on a terminal of type '%s'\nSet TERM, to xterm say, or "
			"use 'dwell report --last 5s'.",
			getenv("TERM") ?: "");
	cbreak();
	noecho();
	nonl();
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	terminal->screen.colour = abilities.colour && has_colors() && start_color() == OK &&
				  use_default_colors() == OK;
	for (short ink = INK_GREEN; terminal->screen.colour && ink <= INK_BLUE; ink++)
		init_pair(ink, colours[ink], -1);
	return NULL;
}

void terminal_deinit(struct terminal *terminal)
{
	if (!terminal->session)
		return;
	endwin();
	delscreen(terminal->session);
}

int terminal_key(void)
{
	static const struct {
		bool is_special;
		wint_t code;
		enum key key;
	} keys[] = {
		{ true, KEY_UP, PRESS_UP },	      { true, KEY_DOWN, PRESS_DOWN },
		{ true, KEY_LEFT, PRESS_LEFT },	      { true, KEY_RIGHT, PRESS_RIGHT },
		{ true, KEY_PPAGE, PRESS_PAGE_UP },   { true, KEY_NPAGE, PRESS_PAGE_DOWN },
		{ true, KEY_HOME, PRESS_HOME },	      { true, KEY_END, PRESS_END },
		{ true, KEY_ENTER, PRESS_ENTER },     { true, KEY_BTAB, PRESS_BACK_TAB },
		{ true, KEY_BACKSPACE, PRESS_ERASE }, { true, KEY_F(1), PRESS_HELP },
		{ false, '\r', PRESS_ENTER },	      { false, '\n', PRESS_ENTER },
		{ false, '\b', PRESS_ERASE },	      { false, 0x7f, PRESS_ERASE },
		{ false, 0x1b, PRESS_ESCAPE },
	};
	wint_t code;
	int sort = get_wch(&code);
	if (sort == ERR)
		return PRESS_NONE;
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (keys[i].is_special == (sort == KEY_CODE_YES) && keys[i].code == code)
			return keys[i].key;
	if (code == CONTROL('L'))
		clearok(curscr, TRUE);
	return sort == KEY_CODE_YES || code >= PRESS_NONE ? PRESS_OTHER : (int)code;
}

void terminal_begin(struct terminal *terminal)
{
	getmaxyx(stdscr, terminal->height, terminal->screen.width);
	erase();
}

static void set_style(unsigned style)
{
	int ink = style & STYLE_INK;
	attr_t attributes = (ink == INK_BOLD || style & STYLE_BOLD ? A_BOLD : 0) |
			    (ink == INK_FAINT ? A_DIM : 0) |
			    (style & STYLE_REVERSE ? A_REVERSE : 0) |
			    (style & STYLE_UNDERLINE ? A_UNDERLINE : 0);
	attr_set(attributes, ink >= INK_GREEN && ink < COLOR_PAIRS ? ink : 0, NULL);
}

int terminal_put(const struct terminal *terminal, int y, int x, int room, unsigned style,
		 const char *untrusted)
{
	room = MIN(room, terminal->screen.width - x);
	AUTO_FREE char *text = screen_fit(&terminal->screen, untrusted, MAX(room, 0), false);
	int columns = text_columns(text);
	if (columns > room)
		return 0;
	set_style(style);
	mvaddstr(y, x, text);
	return columns;
}

void terminal_fill(int y, int x, int count, unsigned style, const char *character)
{
	set_style(style);
	for (int i = 0; i < count; i++)
		mvaddstr(y, x + i, character);
}

void terminal_show(void)
{
	refresh();
}
