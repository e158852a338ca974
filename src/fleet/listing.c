#include "fleet/listing.h"

#include <string.h>

#include "base/containers.h"
#include "render/table/json.h"
#include "render/table/table.h"
#include "render/text/figures.h"

#define FEW_HOSTS 5
#define FEW_LABELS 20

/* The holdings of one service, and what they come to. */
struct service {
	const struct holding *first, *end;
	uint64_t from_ns, to_ns;
};

static struct service *list_services(const struct holding *holdings)
{
	struct service *services = NULL;
	array_each(holding, holdings) {
		if (!services || strcmp(arrlast(services).first->service, holding->service) != 0)
			arrput(services,
			       ((struct service){ .first = holding, .from_ns = UINT64_MAX }));
		struct service *service = &arrlast(services);
		service->end = holding + 1;
		service->from_ns = MIN(service->from_ns, holding->from_ns);
		service->to_ns = MAX(service->to_ns, holding->to_ns);
	}
	return services;
}

/* As --from and --to take it. */
static struct figure to_the_second(uint64_t realtime_ns)
{
	return figure_of("%.19sZ", figure_timestamp(realtime_ns).text);
}

static void print_labels(const struct screen *screen, const struct service *service)
{
	struct {
		char *key;
	} *seen = NULL;
	sh_new_arena(seen);
	AUTO_FREE char *line = xstrdup("Labels:");
	for (const struct holding *holding = service->first; holding < service->end; holding++) {
		array_each(label, holding->labels) {
			AUTO_FREE char *pair = xasprintf("%s=%s", label->name, label->value);
			if (shgeti(seen, pair) >= 0 || shlen(seen) > FEW_LABELS)
				continue;
			AUTO_FREE char *before = line;
			line = xasprintf("%s %s", before, shlen(seen) < FEW_LABELS ? pair : "...");
			shputs(seen, (typeof(*seen)){ pair });
		}
	}
	if (shlen(seen))
		screen_indented(screen, INK_FAINT, 2, line);
	shfree(seen);
}

static void print_service(const struct screen *screen, const struct service *service,
			  bool shows_all)
{
	size_t count = service->end - service->first,
	       shown = shows_all ? count : MIN(count, FEW_HOSTS);
	screen_paragraph(screen, INK_BOLD, "%s: %s, %s to %s", service->first->service,
			 figure_count(count, "host", "hosts").text,
			 to_the_second(service->from_ns).text, to_the_second(service->to_ns).text);
	print_labels(screen, service);
	static const struct layout layout = {
		.columns = { WORD_COLUMN("from", "FROM"), WORD_COLUMN("to", "TO"),
			     NUMBER_COLUMN("recorded_s", "RECORDED"), NAME_COLUMN("host", "HOST") },
	};
	struct table table = table_begin(AS_TEXT, screen, &layout, SIZE_MAX);
	for (const struct holding *holding = service->first; holding < service->first + shown;
	     holding++) {
		table_row(&table);
		table_name(&table, "from", to_the_second(holding->from_ns).text);
		table_name(&table, "to", to_the_second(holding->to_ns).text);
		table_time(&table, "recorded_s", holding->covered_ns, 0);
		table_text(&table, "host", INK_BOLD, "%s", holding->host);
	}
	table_end(&table);
	if (shown < count)
		screen_paragraph(screen, INK_FAINT, "(%zu more; --service NAME shows all)",
				 count - shown);
}

void render_listing_text(const struct screen *screen, const struct holding *holdings,
			 bool shows_all)
{
	AUTO_ARRAY struct service *services = list_services(holdings);
	array_each(service, services) {
		fputs(service == services ? "" : "\n", screen->out);
		print_service(screen, service, shows_all);
	}
}

static json_t *json_holding(const struct holding *holding)
{
	json_t *labels = json_array();
	array_each(label, holding->labels)
		json_array_append_new(labels, json_pack("{so,so}", "name", json_text(label->name),
							"value", json_text(label->value)));
	return json_pack("{so,ss,ss,so,so,so,so}", "host", json_text(holding->host), "from",
			 figure_timestamp(holding->from_ns).text, "to",
			 figure_timestamp(holding->to_ns).text, "recorded_s",
			 json_seconds(holding->covered_ns), "recordings",
			 json_count(holding->recordings), "engine", json_text(holding->engine),
			 "labels", labels);
}

void render_listing_json(FILE *out, const struct holding *holdings)
{
	AUTO_ARRAY struct service *services = list_services(holdings);
	json_t *table = json_array();
	array_each(service, services) {
		json_t *hosts = json_array();
		for (const struct holding *holding = service->first; holding < service->end;
		     holding++)
			json_array_append_new(hosts, json_holding(holding));
		json_array_append_new(table, json_pack("{so,ss,ss,so}", "service",
						       json_text(service->first->service), "from",
						       figure_timestamp(service->from_ns).text,
						       "to", figure_timestamp(service->to_ns).text,
						       "hosts", hosts));
	}
	json_auto_t *listing = json_pack("{si,so}", "schema", 1, "services", table);
	json_print(out, listing);
}
