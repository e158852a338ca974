/* The files of web/, which the build puts into the program. */
#pragma once

struct asset {
	const char *name; /* within web/ */
	const char *text;
};

/* It ends with one that has no name. */
extern const struct asset web_assets[];
