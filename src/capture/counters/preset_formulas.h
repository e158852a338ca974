/* What PAPI's presets are made of. */
#pragma once
#include <stddef.h>

struct preset_formula {
	const char *preset; /* without PAPI_ */
	const char *pmus;   /* libpfm4's names, between spaces; NULL for every CPU */
	const char *sum;    /* as in "A + 2 B - C", of perf's or libpfm4's names */
};

extern const struct preset_formula preset_formulas[];
extern const size_t preset_formula_count;
