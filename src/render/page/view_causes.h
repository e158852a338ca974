/* What held requests up, in the page's words. web/requests/data.js describes a cause. */
#pragma once
#include "analysis/requests/holdups.h"
#include "render/page/view_parts.h"

/* Holdups that have one name are one cause, whichever requests they are of. */
struct causes {
	json_t *list; /* the bundle's */
	struct {
		char *key;
	} * places; /* stb_ds map */
};

struct cause {
	int32_t place; /* in data.causes */
	int32_t note;  /* in data.texts: what holds for this holdup, but maybe not for its like */
};

void causes_init(struct causes *causes, struct view *view);
void causes_deinit(struct causes *causes);
/* Finds or adds. */
struct cause causes_find(struct causes *causes, struct view *view, const struct holdup *holdup);
