#include "analysis/metrics.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/containers.h"

/* Of the recipes for one key, which stand together, the first that has its inputs is used. */
static const struct recipe {
	const char *key, *label;
	enum metric_form form;
	const char *part, *whole; /* the names that each goes by */
} recipes[] = {
	{ "ipc", "IPC", METRIC_RATIO, "instructions|PAPI_TOT_INS",
	  "cycles|cpu-cycles|PAPI_TOT_CYC" },
	{ "cache_hit_rate", "cache hits", METRIC_COMPLEMENT, "cache-misses", "cache-references" },
	{ "l1d_hit_rate", "L1d hits", METRIC_COMPLEMENT, "L1-dcache-load-misses",
	  "L1-dcache-loads" },
	{ "l1d_hit_rate", "L1d hits", METRIC_COMPLEMENT, "PAPI_L1_DCM", "PAPI_L1_DCA" },
	{ "l1d_hit_rate", "L1d hits", METRIC_RATE, "PAPI_L1_DCH", "PAPI_L1_DCA" },
	{ "l1d_hit_rate", "L1d hits", METRIC_COMPLEMENT, "PAPI_L1_DCM", "PAPI_LST_INS" },
	{ "l1i_hit_rate", "L1i hits", METRIC_COMPLEMENT, "L1-icache-load-misses",
	  "L1-icache-loads" },
	{ "l1i_hit_rate", "L1i hits", METRIC_COMPLEMENT, "PAPI_L1_ICM", "PAPI_L1_ICA" },
	{ "l2_hit_rate", "L2 hits", METRIC_COMPLEMENT, "PAPI_L2_TCM", "PAPI_L2_TCA" },
	{ "l2d_hit_rate", "L2d hits", METRIC_COMPLEMENT, "PAPI_L2_DCM", "PAPI_L2_DCA" },
	{ "l2d_hit_rate", "L2d hits", METRIC_COMPLEMENT, "PAPI_L2_DCM", "PAPI_L1_DCM" },
	{ "l3_hit_rate", "L3 hits", METRIC_COMPLEMENT, "PAPI_L3_TCM", "PAPI_L3_TCA" },
	{ "llc_hit_rate", "LLC hits", METRIC_COMPLEMENT, "LLC-load-misses", "LLC-loads" },
	{ "dtlb_hit_rate", "dTLB hits", METRIC_COMPLEMENT, "dTLB-load-misses", "dTLB-loads" },
	{ "branch_miss_rate", "branch misses", METRIC_RATE, "branch-misses",
	  "branches|branch-instructions|PAPI_BR_INS" },
	/* PAPI's misses are of conditional branches. */
	{ "branch_miss_rate", "branch misses", METRIC_RATE, "PAPI_BR_MSP", "PAPI_BR_CN" },
	{ "branch_miss_rate", "branch misses", METRIC_RATE, "PAPI_BR_MSP",
	  "PAPI_BR_INS|branches|branch-instructions" },
};

static bool find_input(const struct recording *recording, const char *names,
		       enum count_domain domain, counter_id *result)
{
	AUTO_FREE char *pattern = xasprintf("@(%s)?(:+([uk]))", names);
	for (counter_id id = 0; id < arrlenu(recording->counters); id++) {
		const struct counter *counter = &recording->counters[id];
		if (!counter->unavailable && counter->domain == domain &&
		    fnmatch(pattern, counter_name(recording, id), FNM_EXTMATCH | FNM_CASEFOLD) ==
			    0) {
			*result = id;
			return true;
		}
	}
	return false;
}

/* The recipes from `first` up to `end` have one key. */
static void add_metrics(const struct recording *recording, const struct recipe *first,
			const struct recipe *end, struct metric **metrics)
{
	static const char *const suffixes[DOMAIN_COUNT] = { "", ":u", ":k" };
	size_t before = arrlenu(*metrics);
	for (int domain = 0; domain < DOMAIN_COUNT; domain++) {
		for (const struct recipe *recipe = first; recipe < end; recipe++) {
			struct metric metric = { .form = recipe->form, .domain = domain };
			if (find_input(recording, recipe->part, domain, &metric.part) &&
			    find_input(recording, recipe->whole, domain, &metric.whole)) {
				arrput(*metrics, metric);
				break;
			}
		}
	}
	for (size_t i = before; i < arrlenu(*metrics); i++) {
		struct metric *metric = &(*metrics)[i];
		const char *suffix = arrlenu(*metrics) - before > 1 ? suffixes[metric->domain] : "";
		snprintf(metric->key, sizeof metric->key, "%s%s", first->key, suffix);
		snprintf(metric->label, sizeof metric->label, "%s%s", first->label, suffix);
	}
}

struct metric *find_metrics(const struct recording *recording)
{
	struct metric *metrics = NULL;
	const struct recipe *last = recipes + COUNT_OF(recipes);
	for (const struct recipe *first = recipes, *end = first; first < last; first = end) {
		while (end < last && strcmp(end->key, first->key) == 0)
			end++;
		add_metrics(recording, first, end, &metrics);
	}
	return metrics;
}

struct metric_value metric_evaluate(const struct metric *metric, const struct counts *counts,
				    struct count_scope scope)
{
	struct amount part = counts_get(counts, scope, metric->part);
	struct amount whole = counts_get(counts, scope, metric->whole);
	const char *reason = counts_reason(counts, metric->part, part)
				     ?: counts_reason(counts, metric->whole, whole);
	if (reason)
		return (struct metric_value){ .reason = reason };
	if (whole.value <= 0)
		return (struct metric_value){ .reason = "there are no events to divide by" };
	double ratio = part.value / whole.value;
	if (ratio < 0 || (ratio > 1 && metric->form != METRIC_RATIO))
		return (struct metric_value){ .reason = "its counters contradict each other" };
	return (struct metric_value){ .value =
					      metric->form == METRIC_COMPLEMENT ? 1 - ratio : ratio,
				      .is_estimated = part.marks || whole.marks };
}
