#include "fleet/selection.h"

#include <string.h>

#include "base/containers.h"
#include "fleet/server.h"
#include "fleet/tables.h"

void selection_deinit(struct selection *selection)
{
	arrfree(selection->hosts);
	arrfree(selection->labels);
}

/* Of a glob, * and ? have a meaning. */
static char *like_pattern(const char *glob)
{
	AUTO_FREE char *pattern = xcalloc(2 * strlen(glob) + 1, 1);
	char *out = pattern;
	for (const char *at = glob; *at; at++) {
		if (strchr("%_\\", *at))
			*out++ = '\\';
		*out++ = *at == '*' ? '%' : *at == '?' ? '_' : *at;
	}
	return sql_text(pattern);
}

static void put_label(FILE *sql, const struct label *labels, const char *name)
{
	AUTO_FREE char *literal = sql_text(name);
	fprintf(sql, "has(labels.name, %s) AND labels.value[indexOf(labels.name, %s)] IN (",
		literal, literal);
	const char *comma = "";
	array_each(label, labels) {
		if (strcmp(label->name, name) != 0)
			continue;
		AUTO_FREE char *value = sql_text(label->value);
		fprintf(sql, "%s%s", comma, value);
		comma = ", ";
	}
	fputc(')', sql);
}

char *selection_sql(const struct selection *selection)
{
	char *text = NULL;
	size_t size;
	FILE *sql = open_memstream(&text, &size);
	/* The server skips by the sort key's QUARTER only if the condition names it. */
	fprintf(sql, "PREWHERE time >= toDateTime(%u) AND " QUARTER " >= toDateTime(%u)",
		selection->from_s, selection->from_s - selection->from_s % QUARTER_SECONDS);
	if (selection->service) {
		AUTO_FREE char *service = sql_text(selection->service);
		fprintf(sql, " AND service = %s", service);
	}
	if (selection->to_s)
		fprintf(sql, " AND time < toDateTime(%u) AND " QUARTER " < toDateTime(%u)",
			selection->to_s, selection->to_s);
	array_each(host, selection->hosts) {
		bool is_glob = strpbrk(*host, "*?"); /* LIKE refuses what is not UTF-8 */
		AUTO_FREE char *name = is_glob ? like_pattern(*host) : sql_text(*host);
		fprintf(sql, "%shost %s %s", host == selection->hosts ? " AND (" : " OR ",
			is_glob ? "LIKE" : "=", name);
	}
	fputs(selection->hosts ? ")" : "", sql);
	/* PREWHERE runs before FINAL, where a row that was replaced still has its old labels. */
	array_each(label, selection->labels) {
		fputs(label == selection->labels ? " WHERE " : " AND ", sql);
		put_label(sql, selection->labels, label->name);
	}
	fclose(sql);
	return text;
}
