/* Feeding the worker: each stack, after the snapshot and the modules that it needs. */
#pragma once
#include "symbols/tracker/backlog.h"
#include "symbols/tracker/worker_link.h"

/* Sends until the socket is full. */
void send_requests(struct worker_link *link, struct spaces *spaces, struct backlog *backlog);
