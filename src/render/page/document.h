/* An HTML file that needs nothing else: the scripts and styles of web/, and a bundle of data. */
#pragma once
#include <stdio.h>

#include "render/page/bundle.h"

/* `entry` is the module of web/ that builds the page, such as "view.js". */
void render_document(FILE *out, const char *entry, const struct bundle *bundle);
/* Adds what bundle_pack() made of another bundle, for readBundle(id). The id is not escaped. */
void append_to_document(FILE *out, const char *id, const uint8_t *packed);
/* How every such page begins, by which to know one. The caller frees it. */
char *document_opening(const char *entry);
