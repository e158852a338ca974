/* The percentiles of the requests at each address, and of the calls to each peer. */
#pragma once
#include "analysis/requests/traffic.h"
#include "render/text/screen.h"

/* A line of titles and one for each address; or nothing. Those that are served come first. */
void print_addresses(const struct screen *screen, const struct traffic *traffic);
