/* What the forms of `dwell requests` share. */
#pragma once
#include "analysis/requests/holdups.h"
#include "render/reports/requests.h"
#include "render/reports/tables.h"

/* All that is found out about one service. */
struct service_study {
	struct tracer *tracer;
	const struct profile *profile;
	const struct service *service;
	struct latencies latencies; /* by stack */
	struct handlers handlers;
};

void service_study_init(struct service_study *study, struct tracer *tracer,
			const struct service *service);
void service_study_deinit(struct service_study *study);

/* Whether it has anything to show, on one of the ports, and one of the requests if any is named. */
bool is_chosen(const struct traffic *traffic, const struct service *service,
	       const struct requests_choice *choice);
/* Whether it belongs on the first screen. */
bool service_matters(const struct traffic *traffic, const struct service *service);
/* Its slowest, or those that the filter names: an stb_ds array for the caller to free. */
const struct request **list_slowest(const struct service_study *study, size_t limit);
/* The offset of its start. */
double request_start_ns(const struct profile *profile, const struct request *request);

/* "tcp 0.0.0.0:80: 120 requests; median...", and a line on those that have no latency. */
void print_service_line(const struct screen *screen, const struct profile *profile,
			const struct service *service);
/* A table of at most so many rows and the rest, and a line on the calls that they made. */
void print_group(const struct screen *screen, const struct handlers *handlers,
		 const struct request_group *group, size_t most_rows);
/* If the service's requests are served by goroutines, says what that means, and returns true. */
bool explain_goroutines(const struct screen *screen, const struct service *service);
/* "The 20 over 10 ms took 731 ms:", and their table. */
void print_slow(const struct screen *screen, const struct service_study *study, size_t most_rows);
/* "58% running in render, 31% network in load", in about so many columns. The caller frees it. */
char *describe_group(const struct handlers *handlers, const struct request_group *group,
		     int columns);
/* The same of one request. */
char *describe_request(const struct service_study *study, const struct request *request,
		       int columns);
/* "which was sleeping in compact" after the label "held by compactor,"; or NULL. Free both. */
char *describe_blocker(const struct profile *profile, const struct holdup *holdup, char **label);
struct figure figure_request(const struct request *request);
