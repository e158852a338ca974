/* Fields of CSV files. */
#pragma once
#include <stdio.h>

/* One field, which a spreadsheet takes for text. */
void csv_write_text(FILE *out, const char *untrusted);
