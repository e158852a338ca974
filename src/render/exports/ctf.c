#include "render/exports/exports.h"

struct error *check_ctf(const struct profile *profile)
{
	(void)profile;
	return error_new("not built yet");
}

struct error *render_ctf(int folder, const struct profile *profile)
{
	(void)folder;
	return check_ctf(profile);
}
