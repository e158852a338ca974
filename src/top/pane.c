#include "top/pane.h"

#include <string.h>

#include "base/containers.h"

void pane_clear(struct pane *pane)
{
	array_each(entry, pane->entries) {
		for (int i = 0; i < entry->cell_count; i++)
			free(entry->cells[i].text);
		free(entry->key);
		free(entry->keywords);
		arrfree(entry->row.shares);
	}
	arrfree(pane->entries);
	arrfree(pane->shown);
}

void pane_deinit(struct pane *pane)
{
	pane_clear(pane);
	free(pane->cursor_key);
}

static bool matches(const struct pane *pane, const struct entry *entry, const char *search)
{
	for (int i = 0; i < entry->cell_count; i++)
		if (pane->fields[i].type != FIELD_AMOUNT &&
		    strcasestr(entry->cells[i].text, search))
			return true;
	return entry->keywords && strcasestr(entry->keywords, search);
}

static int compare_by_field(const struct field *field, const struct cell *a, const struct cell *b)
{
	if (field->type == FIELD_AMOUNT)
		return COMPARE(b->value, a->value);
	if (field->type == FIELD_ID)
		return COMPARE(a->value, b->value);
	return COMPARE(!*a->text, !*b->text) ?: strverscmp(a->text, b->text);
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct entry *a = *(const struct entry *const *)left;
	const struct entry *b = *(const struct entry *const *)right;
	const struct pane *pane = context;
	int order = 0;
	if (pane->order) {
		ptrdiff_t i = pane->order - pane->fields;
		order = compare_by_field(pane->order, &a->cells[i], &b->cells[i]);
	}
	order = order ?: COMPARE(a, b);
	return pane->is_reversed ? -order : order;
}

static int clamp_line(const struct pane *pane, long line)
{
	return MAX(MIN(line, arrlen(pane->shown) - 1), 0);
}

void pane_arrange(struct pane *pane, const char *search)
{
	array_clear(pane->shown);
	array_each(entry, pane->entries)
		if (matches(pane, entry, search))
			arrput(pane->shown, entry);
	if (pane->shown)
		qsort_r(pane->shown, arrlenu(pane->shown), sizeof(void *), compare_entries, pane);
	pane->cursor = pane->cursor_key ? clamp_line(pane, pane->cursor) : 0;
	array_each(entry, pane->shown)
		if (pane->cursor_key && strcmp((*entry)->key, pane->cursor_key) == 0)
			pane->cursor = entry - pane->shown;
}

const struct entry *pane_current(const struct pane *pane)
{
	return arrlen(pane->shown) ? pane->shown[pane->cursor] : NULL;
}

void pane_move(struct pane *pane, int lines)
{
	pane->cursor = clamp_line(pane, (long)pane->cursor + lines);
	free(pane->cursor_key);
	pane->cursor_key = pane->cursor ? xstrdup(pane->shown[pane->cursor]->key) : NULL;
}

void pane_next_order(struct pane *pane)
{
	const struct field *field = pane->order ? pane->order + 1 : pane->fields;
	while (field->title && (field->type == FIELD_BAR || !pane_shows(pane, field)))
		field++;
	pane->order = field->title ? field : NULL;
	pane->is_reversed = false;
	pane_move(pane, -pane->cursor);
}
