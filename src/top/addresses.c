#include "top/addresses.h"

#include "base/clock.h"
#include "base/containers.h"
#include "render/table/table.h"

static void put_count(struct table *table, const char *key, double count)
{
	if (count > 0)
		table_figure(table, key, INK_PLAIN, count, figure_events(count));
}

static void put_service(struct table *table, const struct profile *profile,
			const struct service *service)
{
	static const struct {
		const char *key;
		double part;
	} percentiles[] = { { "median", 0.5 }, { "p99", 0.99 }, { "longest", 1 } };
	const char *mark = service->is_estimated ? "~" : "";
	double rate = service->count * NS_PER_S / MAX(profile_duration_ns(profile), 1);
	table_text(table, "rate", INK_PLAIN, "%s%s", mark,
		   rate < 10 ? figure_of("%.2g", rate).text : figure_events(rate).text);
	for (size_t i = 0; service->count > 0 && i < COUNT_OF(percentiles); i++)
		table_text(table, percentiles[i].key, INK_PLAIN, "%s%s", i < 2 ? mark : "",
			   figure_time(service_percentile_ns(service, percentiles[i].part)).text);
	put_count(table, "unanswered", service->unanswered);
	put_count(table, "out_of_turn", service->out_of_turn);
	table_text(table, "address", INK_PLAIN, "%s %s",
		   service->type == SERVICE_CALLS ? "calls to" : "requests at",
		   dictionary_text(profile->dictionary, service->name));
}

void print_addresses(const struct screen *screen, const struct traffic *traffic)
{
	static const struct layout layout = {
		.columns = { NUMBER_COLUMN("rate", "A SECOND"), NUMBER_COLUMN("median", "MEDIAN"),
			     NUMBER_COLUMN("p99", "P99"), NUMBER_COLUMN("longest", "LONGEST"),
			     NUMBER_COLUMN("unanswered", "NO REPLY"),
			     NUMBER_COLUMN("out_of_turn", "OUT OF TURN"),
			     NAME_COLUMN("address", "ADDRESS") },
	};
	AUTO(table_deinit) struct table table = table_begin(AS_TEXT, screen, &layout, SIZE_MAX);
	array_each(service, traffic->services)
		if (service->type != SERVICE_STRETCHES && !service_is_empty(service) &&
		    table_row(&table))
			put_service(&table, traffic->profile, service);
	if (table.count)
		table_end(&table);
}
