#include "render/table/csv.h"

#include <string.h>

#include "base/bytes.h"
#include "base/containers.h"
#include "base/text.h"
#include "render/json_counters.h"
#include "render/reports/report.h"

#define STATE_KEYS "running_s,runnable_s,blocked_s,estimated"
#define LENGTH_KEYS ",median_s,p99_s,longest_s,partial_count"

static const struct sheet {
	json_table *rows;
	const char *header;
	const char *separator; /* between the items of a list */
} sheets[REPORT_KEY_COUNT] = {
	[REPORT_BY_THREAD] = { json_threads,
			       "pid,tid,name,wall_s," STATE_KEYS
			       ",switches,preemptions,ns_pid,ns_tid",
			       "" },
	[REPORT_BY_PROCESS] = { json_processes,
				"pid,ppid,argv,start_s,end_s,threads,wall_s," STATE_KEYS ",ns_pid",
				" " },
	[REPORT_BY_FUNCTION] = { json_functions, "name,self_s,total_s," STATE_KEYS, "" },
	[REPORT_BY_STACK] = { json_paths,
			      "state,kind,threads,seconds,count,estimated,function,file,line,"
			      "stack" LENGTH_KEYS,
			      ";" },
	[REPORT_BY_KIND] = { json_kinds, "state,kind,threads,seconds,count,estimated" LENGTH_KEYS,
			     "" },
	[REPORT_BY_OBJECT] = { json_objects,
			       "kind,object,threads,seconds,count,estimated,operation,function,"
			       "file,line" LENGTH_KEYS,
			       "" },
};

static const struct sheet longest_sheet = {
	.rows = json_longest,
	.header =
		"seconds,estimated,partial,start_s,time,pid,tid,thread,state,kind,object,operation,"
		"function,file,line,stack,waker.type,waker.pid,waker.tid,waker.thread,waker.stack",
	.separator = ";",
};

void csv_write_text(FILE *out, const char *untrusted)
{
	AUTO_FREE char *text = text_printable(untrusted);
	/* A spreadsheet takes these for the start of a formula, unless an apostrophe leads. */
	bool is_formula = strspn(text + strspn(text, " "), "=+-@") > 0;
	const char *quote = strpbrk(text, ",\"") ? "\"" : "";
	fprintf(out, "%s%s", quote, is_formula ? "'" : "");
	for (const char *at = text; *at; at++) {
		if (*at == '"')
			fputc('"', out);
		fputc(*at, out);
	}
	fputs(quote, out);
}

static void write_list(FILE *out, const json_t *list, const char *separator)
{
	AUTO_ARRAY uint8_t *text = NULL;
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *item = json_array_get(list, i);
		put_bytes(&text, separator, i ? strlen(separator) : 0);
		put_bytes(&text, json_string_value(item), json_string_length(item));
	}
	arrput(text, '\0');
	csv_write_text(out, (char *)text);
}

/* A dot in the path leads into an object. */
static const json_t *find_value(const json_t *value, char *path)
{
	while (path)
		value = json_object_get(value, strsep(&path, "."));
	return value;
}

static void write_value(FILE *out, const json_t *value, const char *separator)
{
	if (json_is_string(value))
		csv_write_text(out, json_string_value(value));
	else if (json_is_array(value))
		write_list(out, value, separator);
	else if (json_is_real(value))
		fprintf(out, "%.9f", json_real_value(value));
	else if (value && !json_is_null(value))
		json_dumpf(value, out, JSON_ENCODE_ANY);
}

/* A column that the recording decides on: a key, which may have dots, of an object in the row. */
struct extra {
	const char *object; /* NULL for the row itself */
	char *key;
};

static void extras_cleanup(struct extra **extras)
{
	array_each(extra, *extras)
		free(extra->key);
	arrfree(*extras);
}

static void add_host_column(const struct profile *profile, struct extra **extras)
{
	if (profile->recording->first_chunk.member)
		arrput(*extras, ((struct extra){ NULL, xstrdup("host") }));
}

static struct extra *list_count_columns(const struct json_tables *tables)
{
	const struct recording *recording = tables->profile->recording;
	struct extra *extras = NULL;
	for (counter_id id = 0; id < arrlenu(recording->counters); id++)
		arrput(extras, ((struct extra){ "counters", counter_key(recording, id) }));
	array_each(metric, tables->metrics)
		arrput(extras, ((struct extra){ "metrics", xstrdup(metric->key) }));
	for (counter_id id = 0; id < arrlenu(recording->counters); id++)
		arrput(extras, ((struct extra){ "counter_marks", counter_key(recording, id) }));
	return extras;
}

struct writing {
	FILE *out;
	const struct sheet *sheet;
	const struct extra *extras;
};

static void write_row(void *context, const json_t *row)
{
	const struct writing *writing = context;
	FILE *out = writing->out;
	AUTO_FREE char *keys = xstrdup(writing->sheet->header);
	for (char *rest = keys; rest;) {
		write_value(out, find_value(row, strsep(&rest, ",")), writing->sheet->separator);
		fputs(rest ? "," : "", out);
	}
	array_each(extra, writing->extras) {
		fputc(',', out);
		const json_t *object = extra->object ? json_object_get(row, extra->object) : row;
		write_value(out, json_object_get(object, extra->key), " ");
	}
	fputs("\r\n", out);
}

static void write_header(const struct writing *writing)
{
	fputs(writing->sheet->header, writing->out);
	array_each(extra, writing->extras) {
		AUTO_FREE char *title = extra->object
						? xasprintf("%s.%s", extra->object, extra->key)
						: xstrdup(extra->key);
		fputc(',', writing->out);
		csv_write_text(writing->out, title);
	}
	fputs("\r\n", writing->out);
}

static void write_sheet(struct writing writing, struct json_tables *tables)
{
	write_header(&writing);
	writing.sheet->rows(tables, (struct row_sink){ write_row, &writing });
}

void render_longest_csv(FILE *out, const struct profile *profile, const struct longest *longest)
{
	AUTO(json_tables_deinit) struct json_tables tables;
	json_tables_init(&tables, profile, SIZE_MAX);
	tables.longest = longest;
	AUTO(extras_cleanup) struct extra *extras = NULL;
	add_host_column(profile, &extras);
	write_sheet((struct writing){ out, &longest_sheet, extras }, &tables);
}

void render_csv(FILE *out, const struct profile *profile, enum report_key key, size_t limit)
{
	const struct sheet *sheet = &sheets[key == REPORT_OVERVIEW ? REPORT_BY_FUNCTION : key];
	AUTO(json_tables_deinit) struct json_tables tables;
	json_tables_init(&tables, profile, limit);
	bool has_counts = key == REPORT_BY_THREAD || key == REPORT_BY_PROCESS;
	AUTO(extras_cleanup) struct extra *extras = has_counts ? list_count_columns(&tables) : NULL;
	if (has_counts)
		add_host_column(profile, &extras);
	write_sheet((struct writing){ out, sheet, extras }, &tables);
}

void render_event_csv(FILE *out, const struct attribution *attribution, enum report_key key,
		      size_t limit)
{
	static const struct sheet functions = { .header = "name,self,total,estimated",
						.separator = "" };
	static const struct sheet paths = {
		.header = "events,estimated,threads,function,file,line,stack", .separator = ";"
	};
	json_auto_t *event = json_event(attribution, limit);
	bool by_stack = key == REPORT_BY_STACK;
	const json_t *rows = json_object_get(event, by_stack ? "paths" : "functions");
	struct writing writing = { out, by_stack ? &paths : &functions, NULL };
	write_header(&writing);
	for (size_t i = 0; i < json_array_size(rows); i++)
		write_row(&writing, json_array_get(rows, i));
}
