#include "render/web/diff_page.h"

struct error *render_diff_page(FILE *out, const struct diff *diffs, const struct filter *filter)
{
	(void)out;
	(void)diffs;
	(void)filter;
	return error_new("not built yet");
}
