#include "render/reports/doctor.h"

#include <string.h>

#include "base/text.h"
#include "render/table/json.h"

#define SCHEMA 1
#define VERDICT_COLUMNS 9
#define LABEL_COLUMNS 21

static const struct {
	const char *name;
	enum ink ink;
} verdicts[] = {
	[VERDICT_OK] = { "ok", INK_GREEN },
	[VERDICT_LIMITED] = { "limited", INK_YELLOW },
	[VERDICT_UNKNOWN] = { "unknown", INK_FAINT },
};

/* It is never broken or cut, so that it can be pasted. */
static void print_command(const struct screen *screen, const char *command)
{
	AUTO_FREE char *copy = xstrdup(command);
	for (char *rest = copy; rest;) {
		AUTO_FREE char *line = text_printable(strsep(&rest, "\n"));
		fprintf(screen->out, "%*s", VERDICT_COLUMNS + 2, "");
		screen_write(screen, INK_BOLD, line);
		fputc('\n', screen->out);
	}
}

static void print_finding(const struct screen *screen, const struct finding *finding)
{
	const char *verdict = verdicts[finding->verdict].name;
	AUTO_FREE char *value = text_printable(finding->value);
	screen_write(screen, verdicts[finding->verdict].ink, verdict);
	fprintf(screen->out, "%*s", VERDICT_COLUMNS - text_columns(verdict), "");
	if (VERDICT_COLUMNS + LABEL_COLUMNS + text_columns(value) <= screen->width) {
		fprintf(screen->out, "%-*s%s\n", LABEL_COLUMNS, finding->label, value);
	} else {
		fprintf(screen->out, "%s\n", finding->label);
		screen_indented(screen, INK_PLAIN, VERDICT_COLUMNS, finding->value);
	}
	if (finding->cost)
		screen_indented(screen, INK_PLAIN, VERDICT_COLUMNS, finding->cost);
	if (finding->advice)
		screen_indented(screen, INK_PLAIN, VERDICT_COLUMNS, finding->advice);
	if (finding->command)
		print_command(screen, finding->command);
}

void render_checkup_text(const struct screen *screen, const struct checkup *checkup)
{
	if (!checkup->engine)
		screen_paragraph(screen, INK_BOLD, "'dwell record' would fail: %s.",
				 checkup->engine_remark);
	else
		screen_paragraph(screen, INK_BOLD, "'dwell record' would take the %s engine, %s%s.",
				 checkup->engine, checkup->engine_remark ? "which " : "the best",
				 checkup->engine_remark ?: "");
	for (int verdict = VERDICT_OK; verdict <= VERDICT_LIMITED; verdict++) {
		bool is_first = true;
		array_each(finding, checkup->findings) {
			if ((finding->verdict == VERDICT_LIMITED) != (verdict == VERDICT_LIMITED))
				continue;
			if (is_first || finding->verdict == VERDICT_LIMITED)
				fputc('\n', screen->out);
			is_first = false;
			print_finding(screen, finding);
		}
	}
}

void render_checkup_json(FILE *out, const struct checkup *checkup)
{
	json_t *checks = json_object();
	array_each(finding, checkup->findings)
		json_object_set_new(
			checks, finding->key,
			json_pack("{ss so so so so}", "status", verdicts[finding->verdict].name,
				  "value", json_text(finding->value), "cost",
				  json_text(finding->cost), "advice", json_text(finding->advice),
				  "command", json_text(finding->command)));
	json_auto_t *root =
		json_pack("{si so so so}", "schema", SCHEMA, "engine", json_text(checkup->engine),
			  "engine_remark", json_text(checkup->engine_remark), "checks", checks);
	json_print(out, root);
}
