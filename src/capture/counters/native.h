/* The CPU, as libpfm4 detects it or as LIBPFM_FORCE_PMU names it. */
#pragma once
#include <stdbool.h>

/* `pmu` is libpfm4's name for a kind of core, such as "skx". */
bool cpu_is(const char *pmu);
