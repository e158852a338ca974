#include "render/page/bundle.h"

#include <math.h>
#include <string.h>

#include "base/bytes.h"
#include "base/containers.h"
#include "render/gzip.h"
#include "render/table/json.h"

#define MOST_UNITS 9007199254740992.0 /* what a double in JavaScript counts exactly */

void bundle_init(struct bundle *bundle)
{
	*bundle = (struct bundle){ .object = json_object() };
}

void bundle_deinit(struct bundle *bundle)
{
	json_decref(bundle->object);
	array_each(column, bundle->columns) {
		arrfree((*column)->bytes);
		free(*column);
	}
	arrfree(bundle->columns);
}

void bundle_set(struct bundle *bundle, const char *key, json_t *value)
{
	json_object_set_new(bundle->object, key, value);
}

struct bundle_column *bundle_column(struct bundle *bundle, const char *name, double unit,
				    bool is_stepwise)
{
	struct bundle_column *column = xcalloc(1, sizeof *column);
	*column = (struct bundle_column){ .name = name, .unit = unit, .is_stepwise = is_stepwise };
	arrput(bundle->columns, column);
	return column;
}

void column_add(struct bundle_column *column, double value)
{
	int64_t units = llround(fmax(fmin(value / column->unit, MOST_UNITS), -MOST_UNITS));
	put_signed_varint(&column->bytes, units - (column->is_stepwise ? column->last : 0));
	column->last = units;
	column->count++;
}

/* A u32 length, JSON of that length, and the bytes of each column that it lists. */
static uint8_t *lay_out(const struct bundle *bundle)
{
	json_t *columns = json_array();
	array_each(each, bundle->columns)
		json_array_append_new(columns,
				      json_pack("{ss,sf,sb,sI}", "name", (*each)->name, "unit",
						(*each)->unit, "isStepwise", (*each)->is_stepwise,
						"count", (json_int_t)(*each)->count));
	json_t *header = json_pack("{sO,so}", "data", bundle->object, "columns", columns);
	AUTO_FREE char *text = json_dumps(header, JSON_COMPACT | JSON_DIGITS);
	json_decref(header);

	uint8_t *bytes = NULL;
	put_u32(&bytes, strlen(text));
	put_bytes(&bytes, text, strlen(text));
	array_each(column, bundle->columns)
		if ((*column)->bytes)
			put_bytes(&bytes, (*column)->bytes, arrlenu((*column)->bytes));
	return bytes;
}

uint8_t *bundle_pack(const struct bundle *bundle)
{
	AUTO_ARRAY uint8_t *bytes = lay_out(bundle);
	return gzip(bytes, arrlenu(bytes));
}
