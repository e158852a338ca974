/* What people are told of native code that has no symbols. Text is the caller's to free. */
#pragma once
#include "analysis/profile/profile.h"
#include "render/text/screen.h"

/* The one name by which all processes ran the file of that name; or else that name itself. */
char *name_as_run(const struct dictionary *dictionary, const char *file);
/* As function_name(), but "redis-check-rdb+0x64da0" is called after the name it was run by. */
char *function_as_run(const struct dictionary *dictionary, function_id function);

/* Whether the site is such code, so that its label starts with its anchor. */
bool anchor_leads(const struct dictionary *dictionary, struct site site);

/* If such code takes much of the time, the command that names it. `file` is its argument. */
void print_stripped(const struct screen *screen, const struct profile *profile, const char *file);
