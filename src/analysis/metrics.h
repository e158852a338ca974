/* Ratios of counters: instructions per cycle, cache hit rates and branch misses. */
#pragma once
#include "query/counts.h"

enum metric_form {
	METRIC_RATIO,	   /* part / whole */
	METRIC_RATE,	   /* the same, and it lies between 0 and 1 */
	METRIC_COMPLEMENT, /* 1 - that */
};

struct metric {
	char key[32],
		label[32]; /* with ":u" or ":k" if the metric is there for another domain too */
	enum metric_form form;
	enum count_domain domain;
	counter_id part, whole;
};

struct metric_value {
	double value;
	const char *reason; /* why there is no value; else NULL */
	bool is_estimated;  /* an input is scaled, short or estimated */
};

/* Those whose inputs were counted, in one domain. An stb_ds array for the caller to free. */
struct metric *find_metrics(const struct recording *recording);

struct metric_value metric_evaluate(const struct metric *metric, const struct counts *counts,
				    struct count_scope scope);
