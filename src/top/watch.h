/* The live view: reads keys and draws until the user has had enough. */
#pragma once
#include "render/text/screen.h"
#include "top/source.h"

/*
 * Also returns when `stop_fd` can be read, the terminal is gone, or the source's own recorder ended
 * before there was a picture. The terminal is as it was by then.
 */
MUST_CHECK struct error *watch(struct source *source, struct screen abilities, int stop_fd);
