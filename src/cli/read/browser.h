/* Shows a page in the user's own browser. */
#pragma once
#include "base/error.h"

/*
 * Starts $BROWSER, or else xdg-open, and does not wait for it. Under sudo it runs as the user who
 * typed that. Does nothing without a display. The path must be absolute.
 */
MUST_CHECK struct error *open_in_browser(const char *path);
