#include "render/exports/exports.h"

struct error *render_sqlite(FILE *out, const struct profile *profile)
{
	(void)out;
	(void)profile;
	return error_new("not built yet");
}
