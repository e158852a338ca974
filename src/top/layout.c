#include "top/layout.h"

#include "base/containers.h"

#define SIDE_BY_SIDE_WIDTH 170
#define SMALLEST_PANE (PANE_HEADING_LINES + 1)

int share_out(int room, const int *wants, int *sizes, int count)
{
	for (int level = 0, takers = 1; takers; level++) {
		takers = 0;
		for (int i = 0; i < count && room > 0; i++) {
			if (wants[i] > level) {
				sizes[i]++;
				room--;
				takers++;
			}
		}
	}
	return room;
}

void lay_out(struct pane panes[PANE_COUNT], enum pane_id focus, struct area area)
{
	int wants[PANE_COUNT], heights[PANE_COUNT] = { 0 };
	bool is_wide = area.width >= SIDE_BY_SIDE_WIDTH;
	/* Functions and waits come and go. If their number set the heights, panes would jump. */
	for (int id = 0; id < PANE_COUNT; id++)
		wants[id] = area.height;
	if (is_wide)
		wants[PANE_FUNCTIONS] = 0;
	else
		wants[PANE_THREADS] =
			PANE_HEADING_LINES + MAX(arrlen(panes[PANE_THREADS].entries), 1);

	bool all_fit = area.height >= PANE_COUNT * SMALLEST_PANE;
	if (all_fit)
		share_out(area.height, wants, heights, PANE_COUNT);
	else
		heights[focus] = area.height;
	for (int id = 0, y = area.y; id < PANE_COUNT; y += heights[id++])
		panes[id].area = (struct area){ y, area.x, heights[id], area.width };
	if (is_wide && all_fit) {
		int left = area.width * 11 / 20;
		panes[PANE_THREADS].area.width = left - 2;
		panes[PANE_FUNCTIONS].area =
			(struct area){ area.y, area.x + left, heights[PANE_THREADS],
				       area.width - left };
	}
}
