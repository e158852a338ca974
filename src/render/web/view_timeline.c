#include "render/web/view_parts.h"

struct error *add_view_timeline(struct view *view)
{
	(void)view;
	return NULL;
}
