#include "fleet/census.h"

#include "base/containers.h"
#include "fleet/rows.h"

/* A label's name has no "=" in it. */
static const char query[] =
	"SELECT service, host, if(uniqExact(engine) = 1, any(engine), 'mixed'), "
	"min(toUInt64(toUInt32(time)) * 1000000000 + begin_ns), "
	"max(toUInt64(toUInt32(time)) * 1000000000 + begin_ns + covered_ns), sum(covered_ns), "
	"uniqExact(recording), "
	"arraySort(groupUniqArrayArray(arrayMap((name, value) -> concat(name, '=', value), "
	"labels.name, labels.value))) "
	"FROM `%s`.times FINAL %s GROUP BY service, host ORDER BY service, host FORMAT "
	"RowBinary";

static struct holding read_holding(struct byte_reader *row)
{
	struct holding holding = { 0 };
	holding.service = read_string(row);
	holding.host = read_string(row);
	holding.engine = read_string(row);
	holding.from_ns = read_u64(row);
	holding.to_ns = read_u64(row);
	holding.covered_ns = read_u64(row);
	holding.recordings = read_u64(row);
	for (size_t count = read_length(row); count--;) {
		AUTO_FREE char *pair = read_string(row);
		size_t name_size = strcspn(pair, "=");
		arrput(holding.labels,
		       ((struct held_label){ xstrndup(pair, name_size),
					     xstrdup(pair + name_size + !!pair[name_size]) }));
	}
	return holding;
}

struct error *take_census(const struct server *server, const struct selection *selection,
			  struct holding **result)
{
	AUTO_FREE char *condition = selection_sql(selection),
		       *sql = xasprintf(query, server->database, condition);
	AUTO_ARRAY uint8_t *answer = NULL;
	TRY(server_ask(server, sql, &answer));
	struct byte_reader rows = byte_reader_of(answer, arrlenu(answer));
	while (bytes_left(&rows) && !rows.failed)
		arrput(*result, read_holding(&rows));
	return rows.failed ? error_new("the answer of %s is malformed", server->address) : NULL;
}

void holdings_cleanup(struct holding **holdings)
{
	array_each(holding, *holdings) {
		free(holding->service);
		free(holding->host);
		free(holding->engine);
		array_each(label, holding->labels) {
			free(label->name);
			free(label->value);
		}
		arrfree(holding->labels);
	}
	arrfree(*holdings);
}
