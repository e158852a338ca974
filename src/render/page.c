#include "render/page.h"

void print_section(const struct page *page, const char *title, struct grid *grid, size_t rows)
{
	fputc('\n', page->screen->out);
	if (rows > page->limit)
		screen_paragraph(page->screen, INK_BOLD, "%s (%zu of %zu; --limit 0 shows all)",
				 title, page->limit, rows);
	else
		screen_paragraph(page->screen, INK_BOLD, "%s%s", title, rows ? "" : ": none");
	grid_print(grid, page->screen);
	grid_deinit(grid);
}
