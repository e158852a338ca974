/*
 * The data of a page: a JSON object, and columns of numbers that would be too many for JSON.
 * web/bundle.js reads it, and gives the column "TABLE.NAME" as data.TABLE.NAME.
 */
#pragma once
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct bundle_column {
	const char *name;
	double unit;	  /* values are rounded to multiples of it */
	bool is_stepwise; /* each value is stored as its difference from the one before */
	int64_t last;
	size_t count;
	uint8_t *bytes; /* stb_ds array of zigzag varints */
};

struct bundle {
	json_t *object;
	struct bundle_column **columns; /* stb_ds array */
};

void bundle_init(struct bundle *bundle);
void bundle_deinit(struct bundle *bundle);

/* Takes over the value. */
void bundle_set(struct bundle *bundle, const char *key, json_t *value);
/* The column stays the bundle's, which borrows the name. */
struct bundle_column *bundle_column(struct bundle *bundle, const char *name, double unit,
				    bool is_stepwise);
void column_add(struct bundle_column *column, double value);

/* Gzipped, as an stb_ds array for the caller to free. */
uint8_t *bundle_pack(const struct bundle *bundle);
