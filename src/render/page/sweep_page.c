#include "render/page/sweep_page.h"

#include "render/page/document.h"

void render_sweep_page(FILE *out, json_t *results)
{
	struct bundle bundle;
	bundle_init(&bundle);
	bundle_set(&bundle, "sweep", json_incref(results));
	render_document(out, "sweep/page.js", &bundle);
	bundle_deinit(&bundle);
}
