#include "render/page/document.h"

#include <resolv.h>
#include <string.h>

#include "base/containers.h"
#include "render/page/assets.h"

/* Names from the target are only ever in the bundle, so nothing here needs escaping. */
static const char head[] =
	"<meta name=\"viewport\" content=\"width=device-width\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	"script-src 'nonce-dwell' data:; style-src 'unsafe-inline'; img-src data:\">\n"
	"<title>dwell</title>\n<link rel=\"icon\" href=\"data:,\">\n";

static void put_base64(FILE *out, const void *bytes, size_t size)
{
	enum {
		STEP = 3 << 10
	};
	char text[STEP / 3 * 4 + 1];
	for (size_t at = 0; at < size; at += STEP) {
		b64_ntop((const uint8_t *)bytes + at, MIN(size - at, STEP), text, sizeof text);
		fputs(text, out);
	}
}

static bool has_ending(const struct asset *asset, const char *ending)
{
	return strcmp(strrchr(asset->name, '.'), ending) == 0;
}

/* A module from a data: URL has no folder, so they import each other as "dwell/NAME". */
static void put_import_map(FILE *out)
{
	const char *comma = "";
	fputs("<script type=\"importmap\" nonce=\"dwell\">{\"imports\":{", out);
	for (const struct asset *asset = web_assets; asset->name; asset++) {
		if (!has_ending(asset, ".js"))
			continue;
		fprintf(out, "%s\n\"dwell/%s\":\"data:text/javascript;charset=utf-8;base64,", comma,
			asset->name);
		put_base64(out, asset->text, strlen(asset->text));
		fputc('"', out);
		comma = ",";
	}
	fputs("}}</script>\n", out);
}

char *document_opening(const char *entry)
{
	return xasprintf("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
			 "<meta name=\"generator\" content=\"dwell %s\">\n",
			 entry);
}

void render_document(FILE *out, const char *entry, const struct bundle *bundle)
{
	AUTO_FREE char *opening = document_opening(entry);
	fputs(opening, out);
	fputs(head, out);
	for (const struct asset *asset = web_assets; asset->name; asset++)
		if (has_ending(asset, ".css"))
			fprintf(out, "<style>\n%s</style>\n", asset->text);
	put_import_map(out);
	/* The script comes first, so that a file that is cut short can say so. */
	fprintf(out,
		"<script type=\"module\" nonce=\"dwell\">import { start } from \"dwell/start.js\"; "
		"start(\"dwell/%s\");</script>\n",
		entry);
	fputs("<body>\n<noscript>This page needs JavaScript.</noscript>\n", out);
	AUTO_ARRAY uint8_t *packed = bundle_pack(bundle);
	append_to_document(out, "bundle", packed);
}

void append_to_document(FILE *out, const char *id, const uint8_t *packed)
{
	fprintf(out, "<script type=\"text/plain\" id=\"%s\">", id);
	put_base64(out, packed, arrlenu(packed));
	fputs("</script>\n", out);
}
