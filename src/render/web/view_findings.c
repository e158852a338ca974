#include "render/web/view_parts.h"

struct error *add_view_findings(struct view *view)
{
	(void)view;
	return NULL;
}
